"""Applying rules to a journal as it grows. Only what is new or may have changed is looked at again."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from transcript.history.delta import Delta
from transcript.history.nodes import Call, Marker, Step, Turn
from transcript.history.outline import place_line
from transcript.history.view import View
from transcript.wire.catalogue import is_known
from vis.features.problems.model import UNKNOWN_TYPES, Evidence, Finding, Problem, Rule

Sieve = Callable[[Collection[bytes], int, int], Iterable[tuple[bytes, int]]]
"""Gives each needle with each line that holds it, above one line and up to another."""

_UNSETTLED_STEPS = 2
"""The newest step can still change, and with it whether the one before it ended a loop."""


class Scan:
    """The problems of one tree, on all its branches."""

    def __init__(self, agent_id: str, rules: Iterable[Rule], sieve: Sieve) -> None:
        self.revision = 0
        """Grows whenever the problems change."""
        self.kinds: Counter[tuple[str, ...]] = Counter()
        self._agent_id = agent_id
        self._sieve = sieve
        self._rules: defaultdict[object, list[Rule]] = defaultdict(list)
        for rule in rules:
            self._rules[rule.on].append(rule)
        self._found: dict[object, list[Problem]] = {}
        self._view: View | None = None

    def __iter__(self) -> Iterator[Problem]:
        return (problem for problems in self._found.values() for problem in problems)

    def advance(self, evidence: Evidence) -> None:
        """Move on to a later view of the same tree."""
        view, tree = evidence.view, evidence.view.tree
        old = self._view or View(tree, 0, running=False)
        delta = Delta(old, view)
        turns = delta.turns
        turns.update((turn, []) for turn in delta.added if isinstance(turn, Turn))
        for step in _unsettled_steps(delta, turns):
            problems = self._apply(evidence, Step, step)
            for frame in step.frames:
                if isinstance(frame, Call) and frame.line <= view.at:
                    problems += self._apply(evidence, Call, frame)
            self._keep(step, problems)
        for task in set(old.surroundings.unrecorded_tasks).difference(view.surroundings.unrecorded_tasks):
            self._keep(task, [])
        for node in (*turns, *delta.tasks, *(item for item in delta.added if isinstance(item, Marker))):
            self._keep(node, self._apply(evidence, type(node), node))
        for on, line in self._new_lines(old.at, view):
            self._keep((on, line, getattr(line, "index", 0)), self._apply(evidence, on, line))
        for line, code, message, severity, _ in tree.flaws.between(old.at, view.at):
            found = Finding(line, evidence.bodies.time_at(line), reason=message)
            title = "damage" if severity == "error" else "odd journal"
            self._keep((line, message), [Problem(self._agent_id, code, severity, title, False, found)])
        self._keep(View, self._apply(evidence, View, view))
        self._view = view

    def _new_lines(self, after: int, view: View) -> Iterator[tuple[str | bytes, int]]:
        for name in view.tree.lines_of.copy():
            if (on := name if is_known(name) else UNKNOWN_TYPES) in self._rules:
                yield from ((on, line) for line in view.tree.lines_between(name, after, view.at))
        yield from self._sieve([on for on in self._rules if isinstance(on, bytes)], after, view.at)

    def _apply(self, evidence: Evidence, on: object, subject: object) -> list[Problem]:
        problems = []
        for rule in self._rules[on]:
            for found in rule.check(evidence, subject):
                timed = found if found.time else found._replace(time=evidence.bodies.time_at(found.line))
                problems.append(
                    Problem(self._agent_id, rule.code, rule.severity, rule.title, rule.undoable, timed)
                )
        return problems

    def _keep(self, key: object, problems: list[Problem]) -> None:
        before = self._found.get(key, [])
        if problems == before:
            return
        self._found[key] = problems
        self.revision += 1
        self.kinds.update(each.kind for each in problems)
        for kind in (each.kind for each in before):
            self.kinds[kind] -= 1
            if not self.kinds[kind]:
                del self.kinds[kind]


def _unsettled_steps(delta: Delta, turns: dict[Turn, list[Step]]) -> Iterator[Step]:
    for turn, revised in turns.items():
        seen, last = (bisect_right(turn.steps, view.at, key=place_line) for view in (delta.old, delta.new))
        yield from dict.fromkeys([*revised, *turn.steps[max(seen - _UNSETTLED_STEPS, 0) : last]])
