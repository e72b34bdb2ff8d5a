"""The rule for a call that repeats with other calls in between, or across turns."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from transcript.history.nodes import DELEGATING_TOOLS, WRITING_TOOLS, Call, Step, Turn
from transcript.history.outcomes.phases import calls_in
from transcript.history.outcomes.recovery import is_look
from transcript.history.outline import call_name
from transcript.history.view import View
from transcript.shell.writes import surely_writes
from transcript.wire.messages import CRON_ORIGINS, TASK_ORIGINS
from vis.features.problems.model import Finding, Findings, without_numbers
from vis.features.problems.prices import UNPRICED, Price, price_of, total_price
from vis.features.problems.rules.loops import BOOKKEEPING_TOOLS, ENGINE_ORIGIN, result_of, untimed, waits
from vis.session.scene import Scene

LOOP_FAILURES = 5
LOOP_REPEATS = 6
LOOP_REPEATS_IN_DOUBT = 15
LOOP_STEPS_BETWEEN = 8

_CHANGING_TOOLS = (*WRITING_TOOLS, *DELEGATING_TOOLS)


@dataclass(slots=True, eq=False)
class _RepeatRun:
    """The same call, again and again. Its price is that of all but the first time."""

    first: Call
    last: Step
    times: int = 1
    price: Price = UNPRICED
    plain_times: int = 1
    """The repeats since the last one that may have had a good reason."""

    def add(self, step: Step, price: Price) -> None:
        self.last, self.times, self.price = step, self.times + 1, total_price([self.price, price])


class _LastSeen(NamedTuple):
    steps_read: int
    call: Call
    run: _RepeatRun | None


class Repeats:
    """Finds repeated calls. It reads each step once, after the step has ended."""

    def __init__(self) -> None:
        self._turn = self._step = self._steps_read = 0
        self._seen: dict[tuple[str, int], _LastSeen] = {}
        self._waited_line = self._asked_line = 0
        self._new_calls: list[Call] = []
        """The calls that do not repeat a recent call."""
        self._loops: dict[_RepeatRun, None] = {}

    def check(self, scene: Scene, view: View) -> Findings:
        for step in self._unread(view):
            self._read_step(scene, step)
        for run in self._loops:
            first, last = run.first, run.last
            if last.turn is first.step.turn and last.ordinal - first.step.ordinal < run.times:
                continue  # repeats in a row are reported by `loops.loop`
            reason = f"{run.times:,} times with the same result, up to {view.step_name(last)}"
            found = Finding(first.line, first.time, call_name(first), reason, known=last.line)
            yield found._replace(price=run.price, until=last.line)

    def _unread(self, view: View) -> Iterator[Step]:
        """The steps that have ended and have not been read yet."""
        turns = view.tree.turns
        for turn in turns.values[self._turn : turns.count(view.at)]:
            is_over = view.happened(turn.ending) or view.has(turn.superseded_line)
            for step in turn.steps[self._step :]:
                is_last = step is turn.steps[-1] or not view.has(turn.steps[self._step + 1].line)
                if not view.has(step.line) or (is_last and not is_over):
                    return
                if not self._step:
                    self._begin_turn(view, turn)
                self._step += 1
                yield step
            if not is_over:
                return
            self._turn, self._step = self._turn + 1, 0

    def _begin_turn(self, view: View, turn: Turn) -> None:
        before = view.tree.turns.values[self._turn - 1] if self._turn else turn
        if view.tree.branch.at(before.shown_line) is not view.tree.branch.at(turn.shown_line):
            self._seen = {}
        elif turn.origin in (*CRON_ORIGINS, *TASK_ORIGINS):
            self._waited_line = turn.line
        elif turn.origin != ENGINE_ORIGIN and without_numbers(turn.label) != without_numbers(before.label):
            self._asked_line = turn.line

    def _read_step(self, scene: Scene, step: Step) -> None:
        count = self._steps_read = self._steps_read + 1
        for call in step.frames:
            if type(call) is not Call or not scene.view.has(call.result_line):
                continue
            if not call.failure and waits(call):
                self._waited_line = call.line
                continue
            key, run = (call.name, call.signature), None
            seen = self._seen.get(key)
            if seen is None or count - seen.steps_read > LOOP_STEPS_BETWEEN + 1:
                self._new_calls.append(call)
            elif seen.steps_read == count:
                continue
            elif self._repeats(scene, seen.call, call):
                run = seen.run or _RepeatRun(seen.call, seen.call.step)
                run.add(step, price_of(scene.view, call if calls_in(scene.view, step)[1:] else step))
                run.plain_times = 1 if self._may_have_reason(seen.call, call) else run.plain_times + 1
                enough = LOOP_FAILURES if call.failure else LOOP_REPEATS
                if run.plain_times >= enough or run.times >= LOOP_REPEATS_IN_DOUBT:
                    self._loops[run] = None
            self._seen[key] = _LastSeen(count, call, run)
        if count % 1024 == 0:
            self._seen = {
                key: each for key, each in self._seen.items() if count - each.steps_read <= LOOP_STEPS_BETWEEN
            }

    def _repeats(self, scene: Scene, earlier: Call, call: Call) -> bool:
        """Whether a call repeats an earlier one with the same result, and nothing changed in between."""
        if earlier.line < max(self._waited_line, 0 if call.failure else self._asked_line):
            return False
        if not _is_reread(earlier, call) and any(map(_changes_files, self._new_since(earlier))):
            return False
        if earlier.failure and call.failure:
            return without_numbers(earlier.failure.reason) == without_numbers(call.failure.reason)
        if earlier.failure or call.failure:
            return False
        return result_of(scene, earlier) == result_of(scene, call)

    def _may_have_reason(self, earlier: Call, call: Call) -> bool:
        """Whether a repeat may have a good reason: something may have changed, or its error's numbers did."""
        if call.name == "Bash" and waits(call):
            return True
        reasons = {untimed(each.failure.reason) for each in (earlier, call) if each.failure}
        acted = (
            not is_look(each) and each.name not in BOOKKEEPING_TOOLS for each in self._new_since(earlier)
        )
        return len(reasons) > 1 or (not _is_reread(earlier, call) and any(acted))

    def _new_since(self, earlier: Call) -> Iterator[Call]:
        return takewhile(lambda call: call.line > earlier.line, reversed(self._new_calls))


def _is_reread(earlier: Call, call: Call) -> bool:
    """Whether a file is read again in the same turn, while the model still has its text."""
    return call.name == "Read" and earlier.step.turn is call.step.turn


def _changes_files(call: Call) -> bool:
    is_writer = surely_writes(call.label) if call.name == "Bash" else call.name in _CHANGING_TOOLS
    return is_writer and not call.failure
