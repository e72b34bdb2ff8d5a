"""One agent's time, calls and steps, added up over all its branches."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cached_property
from itertools import accumulate
from operator import sub

from transcript.history.delta import Delta
from transcript.history.nodes import Call, Item, Marker, Step, Turn
from transcript.history.phases import KINDS, Kind, Phase, calls_in, run_time, step_end, step_phases, turn_end
from transcript.history.view import View
from transcript.usage import Usage

LONG_WAIT_MS = 60_000
"""A wait for the user that is this long is squeezed like idle time."""


class Coverage:
    """Stretches of time, in order and without overlap. Add them all before asking about any."""

    def __init__(self, starts: Iterable[int] = (), ends: Iterable[int] = ()) -> None:
        self.starts = list(starts)
        self.ends = list(ends)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts, self.ends, strict=True)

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
                    self._add_active(phase[0], phase[1], [])
                    self._add_phases([phase])

    def _add_turn(self, view: View, turn: Turn, now: int, line_size: Callable[[int], int]) -> None:
        at = view.at
        compactions = [phase for aside in turn.asides if (phase := _compaction(view, aside))]
        phases: list[Phase] = []
        self.turns.append(turn)
        for step in turn.steps:
            if step.line > at:
                break
            start, end = step.time, step_end(view, step, now)
            self.steps.append(step)
            self.step_ms.append(end - start if 0 < start < end else 0)
            if (usage := view.step_usage(step)) and any(usage):
                self.metered.append(step)
                self.usages.append(usage)
            while compactions and compactions[0][0] < start:
                phases.append(compactions.pop(0))
            self._count(view, calls_in(view, step), line_size)
            phases += step_phases(view, step, end)
        self._add_phases(phases + compactions)
        if turn.time:
            self._add_active(turn.time, turn_end(view, turn, now), phases)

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
    return (since, aside.time, "model") if since else None
