"""The problems of every agent of a session, kept up to date as it grows."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vis.session import undone
from vis.session.problems.model import SEVERITIES, Problem
from vis.session.problems.scan import Scan
from vis.session.scene import Scene, SessionFacts


class SessionProblems:
    """The problems of all loaded agents, for any thread. After the first answer it reads only what is new."""

    def __init__(self, session: SessionFacts) -> None:
        self._session = session
        self._agents: dict[str, Scan] = {}
        self._lock = threading.Lock()
        self._listed: list[Problem] | None = None
        self._counted: Counter[str] | None = None

    def at(self, scene: Scene) -> list[Problem]:
        """The problems known at the scene's position, in time order. The same list until they change."""
        with self._lock:
            self._catch_up()
            if self._listed is None:
                every = (problem for each in self._agents.values() for problem in each)
                self._listed = sorted(every, key=lambda problem: problem.moment)
            listed = self._listed
        if scene.is_present:
            return listed
        reached = {peer.agent_id: peer.view.at for peer in scene.peers()}
        return [each for each in listed if each.was_known(reached.get(each.agent_id, -1))]

    def counts(self, scene: Scene) -> Counter[str]:
        """The number of problems by severity, with repeats counted once."""
        if not scene.is_present:
            return _by_severity(problem.kind for problem in self.at(scene))
        with self._lock:
            self._catch_up()
            if self._counted is None:
                self._counted = _by_severity(kind for each in self._agents.values() for kind in +each.kinds)
            return self._counted

    def _catch_up(self) -> None:
        for name, agent in self._session.agents.items():
            if (scene := agent.scene) is None:
                continue
            if name not in self._agents or self._agents[name].view.tree is not scene.tree:
                self._agents[name] = Scan(scene)
            if self._agents[name].advance(scene):
                self._listed = self._counted = None


class Group(NamedTuple):
    """A problem with its repeats."""

    problems: Sequence[Problem]
    undone: int
    agents: int

    @property
    def first(self) -> Problem:
        return self.problems[0]

    @classmethod
    def of(cls, scene: Scene, problems: Sequence[Problem]) -> "Group":
        count = sum(is_undone(scene, each) for each in problems)
        return cls(problems, count, len({each.agent_id for each in problems}))


def grouped(scene: Scene, problems: Iterable[Problem]) -> list[Group]:
    """The problems with their repeats, the worst first and otherwise as they first happened."""
    by_kind: dict[object, list[Problem]] = {}
    for problem in problems:
        by_kind.setdefault(problem.kind, []).append(problem)
    groups = (Group.of(scene, repeats) for repeats in by_kind.values())
    return sorted(groups, key=lambda group: SEVERITIES.index(group.first.severity))


def is_undone(scene: Scene, problem: Problem) -> bool:
    return problem.undoable and undone.is_undone(scene, problem.agent_id, problem.line)


def step_name(scene: Scene, problem: Problem) -> str:
    """The step of a problem, such as `t4.2`; nothing for a line outside any turn."""
    owner, line = scene.session.agents[problem.agent_id].scene, problem.line
    turn = owner.tree.turn_at(line) if owner else None
    if owner is None or turn is None or (turn.ending and turn.ending.line < line):
        return ""
    step = None if turn.ending and turn.ending.line == line else owner.tree.step_at(line)
    return owner.view.name(turn, step)


def _by_severity(kinds: Iterable[tuple[str, ...]]) -> Counter[str]:
    return Counter(kind[0] for kind in set(kinds))
