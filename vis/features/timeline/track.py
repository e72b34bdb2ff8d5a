"""One agent's time, calls and steps, added up over all its branches."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from operator import sub
from typing import NamedTuple

from transcript.history.nodes import Call, Marker, Step, Turn
from transcript.history.outcomes.phases import (
    KINDS,
    Kind,
    Phase,
    calls_in,
    compaction_phase,
    run_time,
    step_end,
    step_phases,
    turn_end,
)
from transcript.history.view import View
from transcript.stamped import Fact
from transcript.usage import Usage

LONG_WAIT_MS = 60_000
"""A wait for the user that is this long is squeezed like idle time."""
_CLOCK_JITTER_MS = 1000


class Coverage:
    """Ranges of time, in order and without overlap."""

    def __init__(self, starts: Iterable[int] = (), ends: Iterable[int] = ()) -> None:
        self.starts = list(starts)
        self.ends = list(ends)
        self._sums = list(accumulate(map(sub, self.ends, self.starts), initial=0))
        """For each range, the total length of the ranges before it."""

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts, self.ends, strict=True)

    @property
    def total(self) -> int:
        return self._sums[-1]

    @property
    def bounds(self) -> tuple[int, int]:
        return (self.starts[0], self.ends[-1]) if self.starts else (0, 0)

    @property
    def length(self) -> int:
        """The time from the first start to the last end, including gaps."""
        return self.bounds[1] - self.bounds[0]

    def until(self, time: float) -> float:
        count = bisect_right(self.starts, time)
        return self._sums[count] - max(self.ends[count - 1] - time, 0) if count else 0

    def after(self, time: int) -> "Coverage":
        """Return the ranges that end after this time."""
        first = bisect_right(self.ends, time)
        return Coverage(self.starts[first:], self.ends[first:]) if first else self

    def add(self, start: int, end: int) -> None:
        self.starts.append(start)
        self.ends.append(end)
        self._sums.append(self._sums[-1] + end - start)


Lane = dict[Kind, Coverage]


def lane_of(phases: Iterable[Phase]) -> Lane:
    lane = {kind: Coverage() for kind in KINDS}
    for start, end, kind in phases:
        lane[kind].add(start, end)
    return lane


def shifted(phases: list[Phase], shift: int) -> list[Phase]:
    return [(start + shift, end + shift, kind) for start, end, kind in phases] if shift else phases


class ToolUse:
    __slots__ = ("calls", "errors", "longest", "longest_ms", "ms", "result_bytes", "timed")

    def __init__(self, first: Call) -> None:
        self.calls = self.errors = self.timed = self.ms = self.longest_ms = self.result_bytes = 0
        self.longest = first

    def add(self, other: "ToolUse") -> None:
        self.calls += other.calls
        self.errors += other.errors
        self.timed += other.timed
        self.ms += other.ms
        self.result_bytes += other.result_bytes
        if other.longest_ms > self.longest_ms:
            self.longest, self.longest_ms = other.longest, other.longest_ms


class InheritedWork(NamedTuple):
    """The work from before the last fork, and the time at which it ended."""

    turns: int = 0
    steps: int = 0
    calls: int = 0
    until: int = 0


class Track:
    """One agent's work over time. If the clock went back, later times are shifted to stay in order."""

    def __init__(self, view: View, now: int, line_size: Callable[[int], int], shift: int = 0) -> None:
        """Open turns last until `now`. `shift` is how far the clock had gone back before the agent began."""
        self.lane = lane_of(())
        self.active = Coverage()
        """When a turn or a compaction was under way."""
        self.working: list[tuple[int, int]] = []
        """Like `active`, without the waits for subagents and the long waits for the user."""
        self.turns: list[Turn] = []
        self.turn_times: list[tuple[int, int]] = []
        self.steps: list[Step] = []
        self.step_ms: list[int] = []
        self.metered: list[Step] = []
        """The steps whose request has a count of tokens, which is in `usages`."""
        self.usages: list[Usage] = []
        self.metered_starts: list[int] = []
        self.metered_ends: list[int] = []
        self.cuts: list[Marker] = []
        """Compactions, clears and undos."""
        self.tools: dict[str, ToolUse] = {}
        """The calls made since the last fork."""
        self.inherited = InheritedWork()
        self._reached = self._last_time = 0
        self._shift_by_line, self._shift_by_time = Fact(shift), Fact(shift)
        self._add_items(view, now, line_size)

    def shift_at(self, line: int) -> int:
        return self._shift_by_line.at(line)

    def moved(self, line: int, time: int) -> int:
        """Convert a time that this line records to a time on the track."""
        return time and time + self.shift_at(line)

    def recorded(self, time: int) -> int:
        """Convert a time on the track to the time that the journal recorded."""
        return time and time - self._shift_by_time.at(time)

    def _add_items(self, view: View, now: int, line_size: Callable[[int], int]) -> None:
        for item in view.tree.items.until(view.at):
            if type(item) is Turn:
                self._add_turn(view, item, now, line_size)
            elif type(item) is Marker and item.name == "fork":
                calls = self.inherited.calls + sum(use.calls for use in self.tools.values())
                until = max([self._reached, *self.active.ends[-1:]])
                self.inherited = InheritedWork(len(self.turns), len(self.steps), calls, until)
                self.tools = {}
            elif type(item) is Marker:
                if item.name in ("compaction", "clear", "undo"):
                    self.cuts.append(item)
                if item.turn is None and (phase := compaction_phase(view, item)):
                    [phase] = shifted([phase], self._shift_by_line.now)
                    self._add_active(phase[0], phase[1], [])
                    self._add_phases([phase])

    def _add_turn(self, view: View, turn: Turn, now: int, line_size: Callable[[int], int]) -> None:
        compactions = [(each.line, phase) for each in turn.asides if (phase := compaction_phase(view, each))]
        phases: list[Phase] = []
        for step in turn.steps:
            if step.line > view.at:
                break
            if step.time < self._last_time - _CLOCK_JITTER_MS and step.time:
                self._shift_clock(step)
            while compactions and compactions[0][0] < step.line:
                phases += self._add_compaction(*compactions.pop(0))
            phases += self._add_step(view, step, now)
            self._count(view, calls_in(view, step), line_size)
        for line, phase in compactions:
            phases += self._add_compaction(line, phase)
        start = self.moved(turn.line, turn.time)
        went_back = self.shift_at(turn.line) != self._shift_by_line.now
        end = start if went_back else self.moved(turn.line, turn_end(view, turn, now))
        if start:
            self._add_active(start, end := max(end, self._reached), phases)
        self.turns.append(turn)
        self.turn_times.append((start, end))

    def _add_step(self, view: View, step: Step, now: int) -> list[Phase]:
        start, end, shift = step.time, step_end(view, step, now), self._shift_by_line.now
        phases = step_phases(view, step, end)
        if end < start:  # the clock went back during it
            end = phases[-1][1] if phases else start
        self._last_time = end if view.has(step.end_line) else start
        self.steps.append(step)
        self.step_ms.append(end - start if start else 0)
        if (usage := view.step_usage(step)) and any(usage):
            self.metered.append(step)
            self.usages.append(usage)
            starts = self.metered_starts
            starts.append(starts[-1] if starts and starts[-1] > start + shift else start + shift)
            self.metered_ends.append(end + shift)
        self._add_phases(phases := shifted(phases, shift))
        return phases

    def _add_compaction(self, line: int, phase: Phase) -> list[Phase]:
        self._add_phases(phases := shifted([phase], self.shift_at(line)))
        return phases

    def _shift_clock(self, step: Step) -> None:
        """Shift later times so that this step, before which the clock went back, follows the last one."""
        turn = step.turn
        first = turn if step is turn.steps[0] and 0 < turn.time <= step.time else step
        reached = self._last_time + self._shift_by_line.now
        self._shift_by_line.add(first.line, reached - first.time)
        self._shift_by_time.add(reached, reached - first.time)

    def _count(self, view: View, calls: list[Call], line_size: Callable[[int], int]) -> None:
        for call in calls:
            use = self.tools.get(call.name) or self.tools.setdefault(call.name, ToolUse(call))
            use.calls += 1
            if 0 < call.result_line <= view.at:
                use.errors += call.failure is not None
                use.result_bytes += line_size(call.result_line)
            if (ms := run_time(view, call)) is not None:
                use.timed += 1
                use.ms += ms
                if ms > use.longest_ms:
                    use.longest, use.longest_ms = call, ms

    def _add_phases(self, phases: list[Phase]) -> None:
        for start, end, kind in phases:
            if start < end and self._reached < end:
                self.lane[kind].add(start if start > self._reached else self._reached, end)
                self._reached = end

    def _add_active(self, start: int, end: int, phases: list[Phase]) -> None:
        if self.active.ends:
            start = max(start, self.active.ends[-1])
        if start > end:
            return
        self.active.add(start, end)
        for since, until, kind in phases:
            is_pause = kind == "subagents" or (kind == "approval" and until - since >= LONG_WAIT_MS)
            if is_pause and start <= since and until <= end:
                self.working.append((start, since))
                start = until
        self.working.append((start, end))
