"""The commands that succeeded in any agent, as one agent's fix can make good another's failure."""

from bisect import bisect_right, insort
from typing import NamedTuple

from transcript.history.nodes import Call
from transcript.history.recovery import Relief
from transcript.history.tree import Tree
from transcript.wire.commands import Proof, proofs_of, what_it_proves
from transcript.wire.messages import LABEL_LENGTH
from vis.session.problems.model import Problem
from vis.session.problems.rules.calls import LONG_FAILURE_MIN
from vis.session.scene import Scene

_BASH = "Bash "


class _Pass(NamedTuple):
    agent_id: str
    tree: Tree
    call: Call


def is_open_failure(problem: Problem) -> bool:
    """Whether it is a failed command that a later success would make a note."""
    finding = problem.finding
    is_command = problem.code == "tool_error" and finding.subject.startswith(_BASH)
    return is_command and not finding.relief and finding.price.ms < LONG_FAILURE_MIN * 60_000


class Passes:
    def __init__(self) -> None:
        self._by_proof: dict[Proof, list[_Pass]] = {}

    def add(self, scene: Scene, call: Call) -> None:
        if 0 < len(call.label) < LABEL_LENGTH:
            for proof in what_it_proves(call.label):
                insort(
                    self._by_proof.setdefault(proof, []), _Pass(scene.agent_id, scene.tree, call), key=_time
                )

    def relief(self, scene: Scene, failure: Problem) -> Relief | None:
        for proof in proofs_of(failure.finding.subject.removeprefix(_BASH)):
            passes = self._by_proof.get(proof, [])
            for index in range(bisect_right(passes, failure.finding.time, key=_time), len(passes)):
                agent_id, tree, call = passes[index]
                agent = scene.peer(agent_id) if agent_id != failure.agent_id else None
                if agent and agent.tree is tree and agent.view.has(call.result_line):
                    return Relief(0, f"passed at {agent_id} {agent.view.step_name(call.step)}")
        return None


def _time(each: _Pass) -> int:
    return each.call.time
