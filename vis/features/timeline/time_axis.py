"""A time axis on which the gaps between periods of work are squeezed."""

from bisect import bisect_right
from collections.abc import Iterable
from heapq import nlargest

from vis.features.timeline.track import Coverage

MIN_GAP_MS = 3000
"""Shorter gaps count as part of the work around them."""
_LONG_GAPS = 6
_LONG_GAP_SHARE = 0.05
_OTHER_GAPS_SHARE = 0.1
"""The room on the axis for each long gap, and for all other gaps together, as shares of the work time."""


def union(ranges: Iterable[tuple[int, int]], bridged: int = 0) -> Coverage:
    """Return the time that the ranges cover. Gaps shorter than `bridged` are closed."""
    starts: list[int] = []
    ends: list[int] = []
    for start, end in sorted(ranges):
        if not ends or start - ends[-1] >= bridged:
            starts.append(start)
            ends.append(end)
        elif end > ends[-1]:
            ends[-1] = end
    return Coverage(starts, ends)


class TimeAxis:
    def __init__(self, start: int, end: int, work: Iterable[tuple[int, int]]) -> None:
        self.start, self.end = start, max(end, start + 1)
        inside = [
            (a if a > start else start, b if b < end else end) for a, b in work if a <= end and b >= start
        ]
        runs = union([(start, start), *inside, (self.end, self.end)], MIN_GAP_MS)
        gaps = list(zip(runs.ends, runs.starts[1:], strict=False))
        self.longest_gaps = nlargest(_LONG_GAPS, gaps, key=lambda gap: gap[1] - gap[0])
        other_share = min(_LONG_GAP_SHARE / 2, _OTHER_GAPS_SHARE / max(len(gaps) - _LONG_GAPS, 1))
        work_ms = max(runs.total, 1)
        self._times, self._places = [start], [0.0]
        """The start and end of each run, and where they lie on the axis."""
        for index, (run_start, run_end) in enumerate(runs):
            if index:
                share = _LONG_GAP_SHARE if gaps[index - 1] in self.longest_gaps else other_share
                self._extend(run_start, min(run_start - self._times[-1], share * work_ms))
            self._extend(run_end, run_end - run_start)
        self._edges: dict[int, list[float]] = {}

    def edges(self, cells: int) -> list[float]:
        """Split the axis into equal cells. Return each cell's start time, and the end of the last."""
        if cells not in self._edges:
            places = (self._places[-1] * n / cells for n in range(cells))
            self._edges[cells] = [*(_interpolate(at, self._places, self._times) for at in places), self.end]
        return self._edges[cells]

    def is_squeezed(self, start: float, end: float) -> bool:
        """Whether gaps fill most of this time."""
        left, right = (_interpolate(time, self._times, self._places) for time in (start, end))
        return right - left < (end - start) / 2

    def _extend(self, time: int, length: float) -> None:
        self._times.append(time)
        self._places.append(self._places[-1] + length)


def _interpolate(value: float, known: list[int] | list[float], wanted: list[int] | list[float]) -> float:
    index = max(bisect_right(known, value) - 1, 0)
    if index == len(known) - 1 or value <= known[index]:
        return wanted[index]
    part = (value - known[index]) / (known[index + 1] - known[index])
    return wanted[index] + part * (wanted[index + 1] - wanted[index])
