"""Context size and cache share over time."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from transcript.history.nodes import Marker, Step, Turn
from transcript.usage import Usage, total_usage
from vis.entries.entry_details import entry_detail
from vis.features.timeline.line import TimelineLine
from vis.features.timeline.overview import AgentStats
from vis.features.timeline.time_axis import TimeAxis
from vis.kit.panel import Place
from vis.render import figures
from vis.render.charts import BLANK, Cell, chart_row, column_glyph
from vis.render.row import BAD, BRANCH, GOOD, LIVE, NAME, WARN, Row, Span, muted

MISS: Cell = ("✗", f"bold {BAD}")
MARKS: dict[str, Cell] = {
    "undo": ("↶", BRANCH),
    "compaction": ("≡", NAME),
    "clear": ("∅", NAME),
    "here": ("▲", "bold"),
}
"""If several marks fall on one cell, the one that is listed last here is shown."""
_SHORT_NAMES = {"compaction": "compact"}
_HEIGHT = 3
_line_of = attrgetter("line")


class _PlotCell(NamedTuple):
    """One cell of a plot: the steps that began in its time, or else the step that was still running."""

    mean: float
    peak: int
    usage: Usage
    has_miss: bool


class Plot:
    def __init__(
        self, agent: AgentStats, axis: TimeAxis, first: int, last: int, selected: int | None
    ) -> None:
        """Plot the steps from one line to another."""
        track, tree = agent.track, agent.scene.tree
        start = bisect_left(track.metered, first, key=_line_of)
        stop = bisect_right(track.metered, last, start, key=_line_of)
        self._agent, self._axis, self._usages = agent, axis, track.usages
        self._steps = track.metered
        self._part = range(start, stop)
        """The indexes of the steps that are plotted."""
        self._starts: Sequence[int] = track.metered_starts
        self._ends: Sequence[int] = track.metered_ends
        if not axis.start:  # with no times, each step gets the same room
            self._starts, self._ends = range(-start, stop - start), range(1 - start, 1 + stop - start)
            self._axis = TimeAxis(0, len(self._part), [(0, len(self._part))])
        self._drops = [drop for drop in agent.drops if first <= drop.step.line <= last]
        self._sizes = [usage.total for usage in track.usages]
        self._peak = max(self._sizes[start:stop], default=0)
        marked: list[tuple[Marker | Step | Turn, str]] = [(cut, cut.name) for cut in track.cuts]
        if selected and (node := tree.step_at(selected) or tree.turn_at(selected)):
            marked.append((node, "here"))
        self._marks = [
            (track.moved(node.line, node.time) if axis.start else self._index_from(node.line) - start, name)
            for node, name in marked
            if first <= node.line <= min(last, agent.scene.view.at)
        ]
        self._columns: dict[int, list[_PlotCell | None]] = {}

    def lines(self) -> list[TimelineLine]:
        """Return the plots. The context plot links to its peak, and the cache plot to the worst miss."""
        if not (part := self._part):
            return []
        first, last = self._steps[part[0]], self._steps[part[-1]]
        agent, peak = self._agent, self._steps[self._sizes.index(self._peak, part.start)]
        worst = max(self._drops, key=attrgetter("tokens")).step if self._drops else last
        step_name = agent.scene.view.step_name
        labels: list[list[Span]] = [
            [("context", "bold"), muted(f" of {agent.id}")],
            [muted(f"  {step_name(first)} to {step_name(last)}")],
            [muted(f"  peak at {step_name(peak)}")],
        ]
        scale = [figures.tokens(self._peak), "", "0"]
        lines = [
            self._line(row, labels[row], partial(self._context_cell, row), scale[row], peak)
            for row in range(_HEIGHT)
        ]
        label: list[Span] = [("cache share ", "bold"), *([MISS, muted(" stopped")] if self._drops else [])]
        usage = total_usage(self._usages[part.start : part.stop])
        share = figures.share(usage.cache_share) if usage.reported_input else ""
        lines.append(self._line("cache", label, _cache_cell, share, worst))
        if used := [name for name in MARKS if any(name == each for _, each in self._marks)]:
            lines.append(lines[-1]._replace(key=("plot", "marks"), draw=partial(self._marks_row, used)))
        return lines

    def _index_from(self, line: int) -> int:
        return bisect_left(self._steps, line, self._part.start, self._part.stop, key=_line_of)

    def _line(
        self, key: object, label: list[Span], cell: Callable[[_PlotCell], Cell], figure: str, step: Step
    ) -> TimelineLine:
        def chart(cells: int) -> list[Cell]:
            if cells not in self._columns:
                self._columns[cells] = list(self._make_columns(cells))
            return [cell(column) if column else BLANK for column in self._columns[cells]]

        draw = partial(chart_row, label, chart, [muted(figure)])
        detail = partial(entry_detail, self._agent.scene, step)
        return TimelineLine(("plot", key), draw, Place(self._agent.id, step.line), detail)

    def _make_columns(self, cells: int) -> Iterator[_PlotCell | None]:
        edges, start, end = self._axis.edges(cells), self._part.start, self._part.stop
        bounds = [start, *(bisect_left(self._starts, edge, start, end) for edge in edges[1:-1]), end]
        misses = [self._index_from(drop.step.line) for drop in self._drops]
        for edge, (first, stop) in zip(edges, pairwise(bounds), strict=False):
            has_miss = bisect_left(misses, first) < bisect_left(misses, stop)
            if start < first == stop and self._ends[first - 1] > edge:
                first -= 1
            if sizes := self._sizes[first:stop]:
                usage = total_usage(self._usages[first:stop])
                yield _PlotCell(sum(sizes) / len(sizes), max(sizes), usage, has_miss)
            else:
                yield None

    def _context_cell(self, row: int, column: _PlotCell) -> Cell:
        """A cell of the context plot: solid up to the mean of its steps, and shaded up to the largest."""
        solid, shaded = (
            column_glyph(size / max(self._peak, 1), row, _HEIGHT) for size in (column.mean, column.peak)
        )
        return "░" if solid == " " and shaded in "▆▇█" else solid, LIVE

    def _marks_row(self, used: list[str], width: int) -> Row:
        def chart(cells: int) -> list[Cell]:
            row, edges = [BLANK] * cells, self._axis.edges(cells)
            for time, name in sorted(self._marks, key=lambda mark: used.index(mark[1])):
                row[min(max(bisect_right(edges, time) - 1, 0), cells - 1)] = MARKS[name]
            return row

        legend = [span for name in used for span in (MARKS[name], muted(f" {_SHORT_NAMES.get(name, name)} "))]
        return chart_row(legend, chart, [], width)


def _cache_cell(column: _PlotCell) -> Cell:
    if column.has_miss:
        return MISS
    if not column.usage.reported_input:
        return BLANK
    share = column.usage.cache_share
    # Even 100% leaves a gap below the context plot.
    return column_glyph(share * 7 / 8, 0, 1).replace(" ", "_"), GOOD if share >= 0.5 else WARN
