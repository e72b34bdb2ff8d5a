"""Whether a failed call later succeeded in any agent, since one agent can fix another's command."""

import threading
from bisect import bisect_right, insort
from typing import NamedTuple

from transcript.history.nodes import Call
from transcript.history.outcomes.recovery import Recovery, recovery_of
from transcript.history.tree import Tree
from transcript.shell.proofs import Proof, keyword_of, keywords_in, proofs_of, what_it_proves
from transcript.wire.messages import LABEL_LENGTH
from vis.session.scene import Scene, SessionFacts


class _Pass(NamedTuple):
    agent_id: str
    tree: Tree
    call: Call


class _Passes:
    """The commands that succeeded in a session, in order of time."""

    def __init__(self, session: SessionFacts) -> None:
        self.lock = threading.Lock()
        self._session = session
        self._by_proof: dict[Proof, list[_Pass]] = {}
        self._by_keyword: dict[str, list[_Pass]] = {}
        """A command is parsed only when a failure asks for one of its keywords."""
        self._parsed: set[Call] = set()
        self._taken: dict[str, tuple[Tree, int]] = {}
        self._revision = -1

    def catch_up(self) -> None:
        session = self._session
        if self._revision == (revision := session.revision):
            return
        self._revision = revision
        for scene in filter(None, [agent.scene for agent in session.agents.values()]):
            tree, taken = self._taken.get(scene.agent_id, (None, 0))
            if tree is not scene.tree:
                taken = 0
            calls = scene.tree.passed[taken:]
            self._taken[scene.agent_id] = scene.tree, taken + len(calls)
            for call in calls:
                passed = _Pass(scene.agent_id, scene.tree, call)
                for keyword in keywords_in(call.label) if _is_whole(call.label) else ():
                    self._by_keyword.setdefault(keyword, []).append(passed)

    def proving(self, proof: Proof) -> list[_Pass]:
        for passed in self._by_keyword.pop(keyword_of(proof), ()):
            if passed.call not in self._parsed:
                self._parsed.add(passed.call)
                for given in what_it_proves(passed.call.label):
                    insort(self._by_proof.setdefault(given, []), passed, key=_time)
        return self._by_proof.get(proof, [])


def find_recovery(scene: Scene, failed: Call) -> Recovery | None:
    return recovery_of(scene.view, failed) or passed_elsewhere(scene, failed)


def passed_elsewhere(scene: Scene, failed: Call) -> Recovery | None:
    """Where another agent that is loaded later ran the same command with success."""
    if failed.name != "Bash" or not failed.failure or scene.session.loaded_count < 2:
        return None
    index = scene.session.derived(_Passes)
    with index.lock:
        index.catch_up()
        for proof in proofs_of(failed.label) if _is_whole(failed.label) else ():
            passes = index.proving(proof)
            for later in range(bisect_right(passes, failed.result_time, key=_time), len(passes)):
                agent_id, tree, call = passes[later]
                agent = scene.peer(agent_id) if agent_id != scene.agent_id else None
                if agent and agent.tree is tree and agent.view.has(call.result_line):
                    return Recovery(0, f"passed at {agent_id} {agent.view.step_name(call.step)}")
    return None


def _is_whole(label: str) -> bool:
    return 0 < len(label) < LABEL_LENGTH


def _time(each: _Pass) -> int:
    return each.call.time
