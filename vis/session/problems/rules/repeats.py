"""Loops that no single step shows: with other calls in between, across turns, and of idle turns."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from transcript.history.nodes import DELEGATING_TOOLS, WRITING_TOOLS, Call, Reply, Step, Turn
from transcript.history.outline import call_name
from transcript.history.phases import calls_in
from transcript.history.view import View
from transcript.wire.messages import CRON_ORIGINS, TASK_ORIGINS
from vis.render.unmarked import unmarked
from vis.session.problems.model import Finding, Findings, without_numbers
from vis.session.problems.prices import UNPRICED, Price, price_of, total_price
from vis.session.problems.rules.loops import result_of, waits
from vis.session.scene import Scene

LOOP_FAILURES = 5
LOOP_REPEATS = 6
LOOP_STEPS_BETWEEN = 8
LOOP_IDLE_TURNS = 5

_CHANGING_TOOLS = (*WRITING_TOOLS, *DELEGATING_TOOLS)
_GOAL_ORIGIN = "system_trigger"


@dataclass(slots=True, eq=False)
class _Run:
    """The same thing, again and again. Its price is that of all but the first time."""

    first: Call | Turn
    last: Step
    times: int = 1
    price: Price = UNPRICED

    def add(self, step: Step, price: Price) -> None:
        self.last, self.times, self.price = step, self.times + 1, total_price([self.price, price])


class Repeats:
    """Reads each step once, when it is over."""

    def __init__(self) -> None:
        self._turn = self._step = self._steps_read = 0
        self._seen: dict[tuple[str, int], tuple[int, Call, _Run | None]] = {}
        """Each call's latest occurrence, with the number of steps that had been read."""
        self._changed_line = self._waited_line = self._asked_line = 0
        self._idle: tuple[Hashable, _Run | None] = (None, None)
        self._loops: list[_Run] = []

    def check(self, scene: Scene, view: View) -> Findings:
        for node in self._unread(view):
            if isinstance(node, Step):
                self._read_step(scene, node)
            else:
                self._read_turn(view, node)
        for run in self._loops:
            if reason := _reason(view, run):
                first, until = run.first, run.last.line
                subject = unmarked(first.label) if isinstance(first, Turn) else call_name(first)
                line = first.shown_line if isinstance(first, Turn) else first.line
                yield Finding(line, first.time, subject, reason, known=until, price=run.price, until=until)

    def _unread(self, view: View) -> Iterator[Step | Turn]:
        """The steps that are over, and each turn after its steps."""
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
            yield turn

    def _begin_turn(self, view: View, turn: Turn) -> None:
        before = view.tree.turns.values[self._turn - 1] if self._turn else turn
        if view.tree.branch.at(before.shown_line) is not view.tree.branch.at(turn.shown_line):
            self._seen, self._idle = {}, (None, None)
        elif turn.origin in (*CRON_ORIGINS, *TASK_ORIGINS):
            self._waited_line = turn.line
        elif turn.origin != _GOAL_ORIGIN and without_numbers(turn.label) != without_numbers(before.label):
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
            if seen is None or count - seen[0] > LOOP_STEPS_BETWEEN + 1:
                if call.name in _CHANGING_TOOLS and not call.failure:
                    self._changed_line = call.line
            elif seen[0] == count:
                continue
            elif self._repeats(scene, seen[1], call):
                run = seen[2] or _Run(seen[1], seen[1].step)
                run.add(step, price_of(scene.view, call if calls_in(scene.view, step)[1:] else step))
                if run.times == (LOOP_FAILURES if call.failure else LOOP_REPEATS):
                    self._loops.append(run)
            self._seen[key] = count, call, run
        if count % 1024 == 0:
            self._seen = {
                key: each for key, each in self._seen.items() if count - each[0] <= LOOP_STEPS_BETWEEN
            }

    def _repeats(self, scene: Scene, earlier: Call, call: Call) -> bool:
        """Whether nothing gave cause to ask again, and the answer is the same."""
        causes = (
            self._waited_line,
            self._changed_line * (call.name != "Read"),
            self._asked_line * (not call.failure),
        )
        if earlier.line < max(causes):
            return False
        if earlier.failure and call.failure:
            return without_numbers(earlier.failure.reason) == without_numbers(call.failure.reason)
        return (
            not earlier.failure and not call.failure and result_of(scene, earlier) == result_of(scene, call)
        )

    def _read_turn(self, view: View, turn: Turn) -> None:
        step = turn.steps[-1] if turn.steps else None
        calls = (call for each in turn.steps for call in calls_in(view, each))
        if (
            not step
            or any(not waits(call) and call.name != "GetGoal" for call in calls)
            or view.turn_state(turn) != "completed"
        ):
            self._idle = None, None
            return
        # Talk is no loop, so unless a goal drives them, the turns must say the same too.
        said = [frame.label for frame in step.frames if isinstance(frame, Reply) and not frame.thinking]
        key = (
            turn.origin
            if turn.origin == _GOAL_ORIGIN
            else (turn.origin, turn.label, *map(without_numbers, said))
        )
        known, run = self._idle
        if run is None or known != key:
            self._idle = key, _Run(turn, step)
            return
        run.add(step, price_of(view, turn))
        if run.times == LOOP_IDLE_TURNS:
            self._loops.append(run)


def _reason(view: View, run: _Run) -> str:
    """Empty for calls that came in a row, which the rule for rounds reports."""
    first, last = run.first, run.last
    if isinstance(first, Turn):
        return f"{run.times:,} turns in a row did nothing, up to {view.name(last.turn)}"
    if last.turn is first.step.turn and last.ordinal - first.step.ordinal < run.times:
        return ""
    return f"{run.times:,} times with the same result, up to {view.step_name(last)}"
