"""One agent's time, calls and steps, added up over all its branches."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property
from itertools import accumulate
from operator import sub

from transcript.history.delta import Delta
from transcript.history.nodes import DELEGATING_TOOLS, Call, Item, Marker, Step, Turn
from transcript.history.phases import (
    KINDS,
    Kind,
    Phase,
    call_phases,
    calls_in,
    step_end,
    step_phases,
    turn_end,
)
from transcript.history.view import View
from transcript.usage import Usage

LONG_WAIT_MS = 60_000
"""A wait for the user that is this long is squeezed like idle time."""


class Coverage:
    """Stretches of time, in order and without overlap. Add them all before asking about any."""

    def __init__(self, starts: Iterable[int] = (), ends: Iterable[int] = ()) -> None:
        self.starts = list(starts)
        self.ends = list(ends)

    @cached_property
    def _sums(self) -> list[int]:
        return list(accumulate(map(sub, self.ends, self.starts), initial=0))

    @property
    def total(self) -> int:
        return self._sums[-1]

    def until(self, time: float) -> float:
        count = bisect_right(self.starts, time)
        return self._sums[count] - max(self.ends[count - 1] - time, 0) if count else 0

    def add(self, start: int, end: int) -> None:
        self.starts.append(start)
        self.ends.append(end)


Lane = dict[Kind, Coverage]


def lane_of(phases: Iterable[Phase]) -> Lane:
    lane = {kind: Coverage() for kind in KINDS}
    for start, end, kind in phases:
        lane[kind].add(start, end)
    return lane


class ToolUse:
    __slots__ = ("calls", "errors", "longest", "longest_ms", "ms", "result_bytes", "timed")

    def __init__(self, first: Call) -> None:
        self.calls = self.errors = self.timed = self.ms = self.longest_ms = self.result_bytes = 0
        self.longest = first

    def absorb(self, other: "ToolUse") -> None:
        self.calls += other.calls
        self.errors += other.errors
        self.timed += other.timed
        self.ms += other.ms
        self.result_bytes += other.result_bytes
        if other.longest_ms > self.longest_ms:
            self.longest, self.longest_ms = other.longest, other.longest_ms


class Track:
    def __init__(self) -> None:
        self.lane = lane_of(())
        self.active = Coverage()
        """When a turn or a compaction was under way."""
        self.working: list[tuple[int, int]] = []
        """The same, less the waits for subagents and the long waits for the user."""
        self.turns: list[Turn] = []
        self.steps: list[Step] = []
        self.step_ms: list[int] = []
        self.metered: list[Step] = []
        """The steps whose request has a count of tokens, which is in `usages`."""
        self.usages: list[Usage] = []
        self.cuts: list[Marker] = []
        """Compactions, clears and undos."""
        self.tools: dict[str, ToolUse] = {}
        """The calls made since the last fork."""
        self.inherited_calls = 0
        self._reached = 0

    def copy(self) -> "Track":
        twin = Track()
        vars(twin).update({name: copy(value) for name, value in vars(self).items()})
        twin.lane = {kind: Coverage(each.starts, each.ends) for kind, each in self.lane.items()}
        twin.active = Coverage(self.active.starts, self.active.ends)
        twin.tools = {name: copy(use) for name, use in self.tools.items()}
        return twin

    def add(self, view: View, items: list[Item], now: int, line_size: Callable[[int], int]) -> None:
        for item in items:
            if type(item) is Turn:
                self._add_turn(view, item, now, line_size)
            elif type(item) is Marker and item.name == "fork":
                self.inherited_calls += sum(use.calls for use in self.tools.values())
                self.tools = {}
            elif type(item) is Marker and item.name in ("compaction", "clear", "undo"):
                self.cuts.append(item)
                if item.turn is None and (phase := _compaction(view, item)):
                    self._add_active(phase.start, phase.end, [])
                    self._add_phases([phase])

    def _add_turn(self, view: View, turn: Turn, now: int, line_size: Callable[[int], int]) -> None:
        """This runs for every step of a session, so plain steps do without `step_phases`."""
        at, model, tool = view.at, self.lane["model"], self.lane["tool"]
        compactions = [phase for aside in turn.asides if (phase := _compaction(view, aside))]
        pauses: list[Phase] = []
        self.turns.append(turn)
        for step in turn.steps:
            if step.line > at:
                break
            start = step.time
            ended = 0 < step.end_line <= at and step.finish != "error"
            end = step.end_time if ended else step_end(view, step, now)
            self.steps.append(step)
            self.step_ms.append(end - start if 0 < start < end else 0)
            spend = step.spend
            usage = spend.usage if spend and spend.line <= at and not spend.earlier else view.step_usage(step)
            if usage and any(usage):
                self.metered.append(step)
                self.usages.append(usage)
            while compactions and compactions[0].start < start:
                self._add_phases([compactions.pop(0)])
            calls = calls_in(view, step)
            if calls and not self._count(view, calls, end, line_size):
                phases = step_phases(view, step, end)
                self._add_phases(phases)
                pauses += filter(_is_pause, phases)
            elif start:
                self._add(model, start, calls[0].time if calls else end)
                for call in calls:
                    self._add(tool, call.time, call.result_time)
        self._add_phases(compactions)
        if turn.time:
            self._add_active(turn.time, turn_end(view, turn, now), pauses)

    def _count(self, view: View, calls: list[Call], step_end: int, line_size: Callable[[int], int]) -> bool:
        """Whether all are plain: answered, and with no wait for the user or a subagent."""
        plain = True
        for call in calls:
            use = self.tools.get(call.name) or self.tools.setdefault(call.name, ToolUse(call))
            use.calls += 1
            if not 0 < call.result_line <= view.at:
                plain = False
                continue
            start = call.time
            if call.interactions or call.name in DELEGATING_TOOLS:
                plain, start = False, call_phases(view, call, step_end)[-1].start
            use.errors += call.failure is not None
            use.result_bytes += line_size(call.result_line)
            if start and (ms := call.result_time - start) >= 0:
                use.timed += 1
                use.ms += ms
                if ms > use.longest_ms:
                    use.longest, use.longest_ms = call, ms
        return plain

    def _add(self, coverage: Coverage, start: int, end: int) -> None:
        if start < self._reached:
            start = self._reached
        if start < end:
            coverage.starts.append(start)
            coverage.ends.append(end)
            self._reached = end

    def _add_phases(self, phases: list[Phase]) -> None:
        for start, end, kind in phases:
            self._add(self.lane[kind], start, end)

    def _add_active(self, start: int, end: int, pauses: list[Phase]) -> None:
        if self.active.ends:
            start = max(start, self.active.ends[-1])
        if start > end:
            return
        self.active.add(start, end)
        for pause in pauses:
            if start <= pause.start and pause.end <= end:
                self.working.append((start, pause.start))
                start = pause.end
        self.working.append((start, end))


class Tracker:
    """Follows one journal. Only the newest turn is added up again as the journal grows."""

    def __init__(self) -> None:
        self._settled, self._settled_line = Track(), 0
        self._view: View | None = None

    def track(self, view: View, now: int, line_size: Callable[[int], int]) -> Track:
        """What is still going on lasts until `now`."""
        tree, old = view.tree, self._view or view
        grew = old.tree is tree and old.at <= view.at
        if not grew or any(turn.shown_line <= self._settled_line for turn in Delta(old, view).revised_turns):
            self._settled, self._settled_line = Track(), 0
        newest = tree.turns.latest(view.at)
        settled_line = max(newest.shown_line - 1 if newest else 0, self._settled_line)
        self._settled.add(view, tree.items.between(self._settled_line, settled_line), now, line_size)
        self._settled_line, self._view = settled_line, view
        track = self._settled.copy()
        track.add(view, tree.items.between(settled_line, view.at), now, line_size)
        return track


def _compaction(view: View, aside: Item) -> Phase | None:
    if type(aside) is not Marker or aside.name != "compaction" or aside.line > view.at:
        return None
    since = view.tree.compacting_since.at(aside.line)
    return Phase(since, aside.time, "model") if since else None


def _is_pause(phase: Phase) -> bool:
    return phase.kind == "subagents" or (phase.kind == "approval" and phase.end - phase.start >= LONG_WAIT_MS)
