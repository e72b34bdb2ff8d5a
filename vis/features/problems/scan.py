"""Applies the rules to a journal as it grows. Only what is new or may have changed is checked again."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator

from transcript.history.bodies import Bodies
from transcript.history.delta import Delta
from transcript.history.lookups import checkpoint_lines
from transcript.history.nodes import Call, Marker, Step, Turn
from transcript.history.outline import place_line
from transcript.history.view import View
from transcript.wire.catalogue import is_known
from vis.disk.locate import MAIN
from vis.features.problems.model import CHECKPOINTS, UNKNOWN_TYPES, Finding, Problem, Rule
from vis.features.problems.prices import UNPRICED, price_of
from vis.features.problems.rules.files import file_rules
from vis.features.problems.rules.steps import is_failed_attempt
from vis.features.problems.rules.table import journal_rules
from vis.session.scene import Scene

_SEARCHED_AT_ONCE = 1 << 20
_UNSETTLED_STEPS = 2
"""The newest step can still change, and with it whether the one before it ended a loop."""


class Scan:
    """The problems of one tree, on all its branches."""

    def __init__(self, scene: Scene, codes: Collection[str] = ()) -> None:
        self.view = View(scene.tree, 0, running=False)
        self._version: object = None
        self._changed = True
        self._checkpoint = 0
        self._rules: defaultdict[object, list[Rule]] = defaultdict(list)
        for rule in (*journal_rules(), *file_rules()):
            if not codes or rule.code in codes:
                self._rules[rule.on].append(rule)
        self._found: dict[object, list[Problem]] = {}

    def __iter__(self) -> Iterator[Problem]:
        return (problem for problems in self._found.values() for problem in problems)

    def advance(self, scene: Scene) -> bool:
        """Move on to the same or a later view of the tree, and say whether the problems have changed."""
        session, trouble = scene.session, scene.session.agents[scene.agent_id].trouble
        is_whole = session.loaded_count == len(session.agents)
        version = (
            scene,
            trouble,
            session.state.readable,
            session.liveness.running,
            session.revision if is_whole and scene.agent_id == MAIN else None,  # its rules see all agents
        )
        if version != self._version:
            self._scan(scene, Delta(self.view, scene.view))
            if is_whole:
                self._scan_checkpoints(scene)
        changed, self._changed, self._version, self.view = self._changed, False, version, scene.view
        return changed

    def _scan(self, scene: Scene, delta: Delta) -> None:
        old, view = delta.old, delta.new
        turns = delta.turns
        turns.update((turn, []) for turn in delta.added if isinstance(turn, Turn))
        for step in _unsettled_steps(delta, turns) if self._rules[Step] or self._rules[Call] else ():
            problems = self._apply(scene, Step, step)
            for frame in step.frames:
                if isinstance(frame, Call) and frame.line <= view.at:
                    problems += self._apply(scene, Call, frame)
            self._keep(step, problems)
        for task in set(old.surroundings.unrecorded_tasks).difference(view.surroundings.unrecorded_tasks):
            self._keep(task, [])
        for node in (*turns, *delta.tasks, *(item for item in delta.added if isinstance(item, Marker))):
            self._keep(node, self._apply(scene, type(node), node))
        for on, line in self._new_lines(scene, old.at):
            self._keep((on, line, getattr(line, "index", 0)), self._apply(scene, on, line))
        for line, code, message, severity, _ in view.tree.flaws.between(old.at, view.at):
            found = Finding(line, scene.bodies.time_at(line), reason=message)
            title = "damage" if severity == "error" else "odd journal"
            self._keep((line, message), [Problem(scene.agent_id, code, severity, title, False, found)])
        self._keep(View, self._apply(scene, View, view))

    def _scan_checkpoints(self, scene: Scene) -> None:
        """Check the file checkpoints. They cover the calls of all agents, so all must be loaded first."""
        for line in checkpoint_lines(scene.view, self._checkpoint):
            self._keep((CHECKPOINTS, line), self._apply(scene, CHECKPOINTS, line))
        self._checkpoint = scene.view.at

    def _new_lines(self, scene: Scene, after: int) -> Iterator[tuple[str | bytes, int]]:
        view = scene.view
        for name in view.tree.lines_of.copy():
            if (on := name if is_known(name) else UNKNOWN_TYPES) in self._rules:
                yield from ((on, line) for line in view.tree.lines_between(name, after, view.at))
        yield from _lines_containing(
            scene.bodies, [on for on in self._rules if isinstance(on, bytes)], after, view.at
        )

    def _apply(self, scene: Scene, on: object, subject: object) -> list[Problem]:
        problems = []
        for rule in self._rules[on]:
            for found in rule.check(scene, subject):
                time = found.time or scene.bodies.time_at(found.line)
                price = price_of(scene.view, subject) if found.price is UNPRICED else found.price
                problems.append(
                    rule.problem(found.agent_id or scene.agent_id, found._replace(time=time, price=price))
                )
        return problems

    def _keep(self, key: object, problems: list[Problem]) -> None:
        if problems != self._found.get(key, []):
            self._found[key], self._changed = problems, True


def _unsettled_steps(delta: Delta, turns: dict[Turn, list[Step]]) -> Iterator[Step]:
    for turn, revised in turns.items():
        seen, last = (bisect_right(turn.steps, view.at, key=place_line) for view in (delta.old, delta.new))
        first = max(seen - _UNSETTLED_STEPS, 0)
        while first and is_failed_attempt(turn.steps[first - 1]):  # a later step decides their outcome
            first -= 1
        yield from dict.fromkeys([*revised, *turn.steps[first:last]])


def _lines_containing(
    bodies: Bodies, needles: Collection[bytes], after: int, last: int
) -> Iterator[tuple[bytes, int]]:
    """The lines that hold each needle. Searching the bytes is many times faster than parsing each record."""
    reader = bodies.reader
    ends = reader.ends
    while needles and after < last:
        stop = max(min(last, bisect_right(ends, ends[after] + _SEARCHED_AT_ONCE) - 1), after + 1)
        start = ends[after]
        data = b"" if stop == after + 1 and stop in reader.oversized else bodies.read_range(start, ends[stop])
        for needle in needles:
            position = 0
            while (position := data.find(needle, position)) >= 0:
                line = bisect_left(ends, start + position + 1)
                position = ends[line] - start
                yield needle, line
        after = stop
