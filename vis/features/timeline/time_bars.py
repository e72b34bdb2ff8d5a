"""Bars of what an agent was waiting for, on a time axis."""

from itertools import pairwise

from transcript.history.outcomes.phases import KINDS, Kind
from vis.features.timeline.time_axis import TimeAxis
from vis.features.timeline.track import Lane
from vis.render.charts import BLANK, IDLE, INSTANT, SQUEEZED, Cell
from vis.render.row import GOOD, LIVE, NAME, WARN

KIND_CELLS: dict[Kind, Cell] = {
    "model": ("▇", NAME),
    "tool": ("▒", GOOD),
    "approval": ("?", f"bold {WARN}"),
    "subagents": ("─", LIVE),
}


def time_bar(lane: Lane, axis: TimeAxis, start: int, end: int, cells: int) -> list[Cell]:
    """Draw the lane from `start` to `end`.

    A cell with several kinds shows the one that is furthest below its share, so the bar stays in proportion.
    """
    if not start:
        return [BLANK] * cells
    edges = axis.edges(cells)
    inside = [min(max(edge, start), end) for edge in edges]
    reached = {kind: [lane[kind].until(edge) for edge in inside] for kind in KINDS if lane[kind].starts}
    owed = dict.fromkeys(reached, 0.0)
    bar: list[Cell] = []
    for index, (left, right) in enumerate(pairwise(edges)):
        spent = {kind: ms for kind, sums in reached.items() if (ms := sums[index + 1] - sums[index]) > 0}
        if spent:
            whole = sum(spent.values())
            for kind, ms in spent.items():
                owed[kind] += ms / whole
            shown = max(spent, key=owed.__getitem__)
            owed[shown] -= 1
            bar.append(KIND_CELLS[shown])
        elif inside[index] < inside[index + 1]:
            bar.append(SQUEEZED if axis.is_squeezed(left, right) else IDLE)
        else:
            is_here = left <= start < right or (start == right == axis.end)
            bar.append(INSTANT if start == end and is_here else BLANK)
    return bar
