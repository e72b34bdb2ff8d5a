"""Applying rules to a journal as it grows. Only what is new or may have changed is looked at again."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from transcript.differences import differing_keys
from transcript.history.nodes import Call, Marker, Step, Task, Turn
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
        """To a later view of the same tree."""
        view, tree = evidence.view, evidence.view.tree
        old = self._view or View(tree, 0, running=False)
        for step in _changed_steps(old, view):
            problems = self._apply(evidence, Step, step)
            for frame in step.frames:
                if isinstance(frame, Call) and frame.line <= view.at:
                    problems += self._apply(evidence, Call, frame)
            self._keep(step, problems)
        markers = (item for item in tree.items.between(old.at, view.at) if isinstance(item, Marker))
        for node in (*_changed_turns(old, view), *_changed_tasks(old, view), *markers):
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


def _changed_turns(old: View, new: View) -> list[Turn]:
    turns = new.tree.turns
    revised = [each for each in new.tree.revised.between(old.at, new.at) if isinstance(each, Turn)]
    newest = turns.values[max(turns.count(old.at) - 1, 0) : turns.count(new.at)]
    failed = filter(None, map(new.tree.turn_at, _newly_failed(old, new)))
    return list(dict.fromkeys([*revised, *failed, *newest]))


def _newly_failed(old: View, new: View) -> list[int]:
    return differing_keys(old.surroundings.failures, new.surroundings.failures)


def _changed_steps(old: View, new: View) -> Iterable[Step]:
    steps = [each for each in new.tree.revised.between(old.at, new.at) if isinstance(each, Step)]
    for turn in _changed_turns(old, new):
        seen, last = (bisect_right(turn.steps, view.at, key=lambda step: step.line) for view in (old, new))
        steps += turn.steps[max(seen - _UNSETTLED_STEPS, 0) : last]
    retried = differing_keys(old.surroundings.retries, new.surroundings.retries)
    steps += filter(None, map(new.tree.step_at, [*retried, *_newly_failed(old, new)]))
    return dict.fromkeys(steps)


def _changed_tasks(old: View, new: View) -> Iterable[Task]:
    if old.surroundings.task_fields != new.surroundings.task_fields:
        return new.tasks
    revised = [each for each in new.tree.revised.between(old.at, new.at) if isinstance(each, Task)]
    return dict.fromkeys([*revised, *new.tree.unfinished.at(new.at), *new.surroundings.unrecorded_tasks])
