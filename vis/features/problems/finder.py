"""The problems of every agent of a session, kept up to date as it grows."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import filterfalse
from typing import NamedTuple

from vis.features.problems.across import needs_others, with_others
from vis.features.problems.causes import one_for_each_cause
from vis.features.problems.model import SEVERITIES, Problem
from vis.features.problems.prices import Price, total_price
from vis.features.problems.scan import Scan
from vis.session import undone
from vis.session.scene import Scene, SessionFacts


class SessionProblems:
    """The problems of all loaded agents, for any thread. After the first answer it reads only what is new."""

    def __init__(self, session: SessionFacts, codes: Sequence[str] = ()) -> None:
        """With `codes`, only their rules are applied."""
        self._session, self._codes = session, codes
        self._agents: dict[str, Scan] = {}
        self._lock = threading.Lock()
        self._found: list[Problem] = []
        self._shared: list[Problem] = []
        """Those of `_found` that other agents' journals complete."""
        self._completed: list[Problem] = []
        self._revision: int | None = None
        self._listed: list[Problem] = []
        self._counted: Counter[str] = Counter()

    def at(self, scene: Scene) -> list[Problem]:
        """The problems known at the scene's position, in time order. Cached until they change."""
        with self._lock:
            self._catch_up()
            if scene.is_present:
                return self._listed
            found = self._found
        reached = {peer.agent_id: peer.view.at for peer in scene.peers()}
        known = [each.as_at(at) for each in found if each.was_known(at := reached.get(each.agent_id, -1))]
        return _settled(scene, known, _complete(scene, filter(needs_others, known)))

    def counts(self, scene: Scene) -> Counter[str]:
        """The number of problems by severity, with repeats counted once."""
        problems = self.at(scene)
        return self._counted if scene.is_present else _by_severity(problems)

    def _catch_up(self) -> None:
        changed, revision, now = False, self._session.revision, None
        for name, agent in self._session.agents.items():
            if (scene := agent.scene) is None:
                continue
            is_new = name not in self._agents or self._agents[name].view.tree is not scene.tree
            if is_new:
                self._agents[name] = Scan(scene, self._codes)
            changed, now = self._agents[name].advance(scene) or changed, scene
            if is_new:
                scene.bodies.forget()
        if now is None or not (changed or revision != self._revision):
            return
        if changed:
            self._found = [problem for each in self._agents.values() for problem in each]
            self._shared = list(filter(needs_others, self._found))
        completed, self._revision = _complete(now, self._shared), revision
        if changed or completed != self._completed:
            self._completed, self._listed = completed, _settled(now, self._found, completed)
            self._counted = _by_severity(self._listed)


def problems_of(session: SessionFacts) -> SessionProblems:
    return session.derived(SessionProblems)


def _complete(scene: Scene, shared: Iterable[Problem]) -> list[Problem]:
    return [each for problem in shared if (each := with_others(scene, problem))]


def _settled(scene: Scene, found: list[Problem], completed: list[Problem]) -> list[Problem]:
    problems = [*filterfalse(needs_others, found), *completed]
    return sorted(one_for_each_cause(scene, problems), key=lambda problem: (problem.moment, problem.code))


class ProblemGroup(NamedTuple):
    """A problem with its repeats."""

    problems: Sequence[Problem]
    undone: int
    agents: int
    price: Price
    head: Problem
    """The problem that is shown: the first, or the costliest if they differ only in cost."""

    @classmethod
    def of(cls, scene: Scene, problems: Sequence[Problem]) -> "ProblemGroup":
        count = sum(is_undone(scene, each) for each in problems)
        first = problems[0]
        differs_in_cost = not first.stake and len({each.finding.reason for each in problems}) > 1
        return cls(
            problems,
            count,
            len({each.agent_id for each in problems}),
            total_price(each.finding.price for each in problems),
            max(problems, key=lambda each: each.finding.price.weight) if differs_in_cost else first,
        )


def grouped(scene: Scene, problems: Iterable[Problem]) -> list[ProblemGroup]:
    """Group the repeats. Groups are sorted by severity, then by their impact and cost."""
    by_kind: dict[object, list[Problem]] = {}
    for problem in problems:
        by_kind.setdefault(problem.kind, []).append(problem)
    groups = (ProblemGroup.of(scene, repeats) for repeats in by_kind.values())
    return sorted(groups, key=_rank)


def _rank(group: ProblemGroup) -> tuple[int, float]:
    """The sort key. A problem that was recovered or undone has no impact left."""
    head = group.head
    is_open = head.severity == "warning" and group.undone < len(group.problems)
    return SEVERITIES.index(head.severity), -((head.stake if is_open else 0) + group.price.weight)


def is_undone(scene: Scene, problem: Problem) -> bool:
    return problem.undoable and undone.is_undone(scene, problem.agent_id, problem.line)


def step_name(scene: Scene, problem: Problem) -> str:
    """The step of a problem, such as `t4.2`; empty for a line outside any turn."""
    owner, line = scene.session.agents[problem.agent_id].scene, problem.line
    turn = owner.tree.turn_at(line) if owner else None
    if owner is None or turn is None or (turn.ending and turn.ending.line < line):
        return ""
    step = None if turn.ending and turn.ending.line == line else owner.tree.step_at(line)
    return owner.view.name(turn, step)


def _by_severity(problems: Iterable[Problem]) -> Counter[str]:
    return Counter(severity for severity, *_ in {problem.kind for problem in problems})
