"""Context size and cache share by step."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

from transcript.history.nodes import Step
from vis.entries.entry_details import entry_detail
from vis.features.timeline.line import Line
from vis.features.timeline.overview import Measured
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
"""Where several fall on one cell, the later one here is shown."""
_SHORT_NAMES = {"compaction": "compact"}
_HEIGHT = 3
_MAX_BUCKETS = 500
_WIDEST_STEP = 6
_line_of = attrgetter("line")


class _Bucket(NamedTuple):
    """Steps that follow each other, so that drawing costs the same however many there are."""

    steps: int
    peak: int
    tokens: int
    reported_input: int
    cache_read: int
    marks: set[str]


class Plot:
    def __init__(self, agent: Measured, first: int, last: int, selected: int | None) -> None:
        """Plot the steps from one line to another."""
        track, tree = agent.track, agent.scene.tree
        start = bisect_left(track.metered, first, key=_line_of)
        stop = bisect_right(track.metered, last, key=_line_of)
        self._agent, self._steps, usages = agent, track.metered[start:stop], track.usages[start:stop]
        self._drops = [drop for drop in agent.drops if first <= drop.step.line <= last]
        sizes = self._sizes = [a + b + c + d for a, b, c, d, _, _ in usages]
        inputs = [other + read + creation - estimated for other, _, read, creation, estimated, _ in usages]
        reads = list(map(itemgetter(2), usages))
        self._peak = max(sizes, default=0)
        count = min(len(sizes), _MAX_BUCKETS)
        self._bounds = [index * len(sizes) // max(count, 1) for index in range(count + 1)]
        self._buckets = [
            _Bucket(b - a, max(sizes[a:b]), sum(sizes[a:b]), sum(inputs[a:b]), sum(reads[a:b]), set())
            for a, b in pairwise(self._bounds)
        ]
        marks = [(cut.line, cut.name) for cut in track.cuts]
        marks += [(drop.step.line, "miss") for drop in self._drops]
        if selected and (node := tree.step_at(selected) or tree.turn_at(selected)):
            marks.append((node.line, "here"))
        for line, name in marks:
            if sizes and first <= line <= min(last, agent.scene.view.at):
                self._bucket_from(line).marks.add(name)

    def lines(self) -> list[Line]:
        """The context leads to its peak, and the cache to its worst miss."""
        if not (steps := self._steps):
            return []
        agent, peak = self._agent, steps[self._sizes.index(self._peak)]
        worst = max(self._drops, key=attrgetter("tokens")).step if self._drops else steps[-1]
        step_name = agent.scene.view.step_name
        labels: list[list[Span]] = [
            [("context", "bold"), muted(f" by step of {agent.id}")],
            [muted(f"  {step_name(steps[0])} to {step_name(steps[-1])}")],
            [muted(f"  peak at {step_name(peak)}")],
        ]
        scale = [figures.tokens(self._peak), "", "0"]
        lines = [
            self._line(row, labels[row], partial(self._context_cell, row), scale[row], peak)
            for row in range(_HEIGHT)
        ]
        label: list[Span] = [("cache share ", "bold"), *([MISS, muted(" stopped")] if self._drops else [])]
        reported = any(bucket.reported_input for bucket in self._buckets)
        share = figures.share(_cache_share(self._buckets)) if reported else ""
        lines.append(self._line("cache", label, _cache_cell, share, worst))
        if used := _marks_in(self._buckets):
            lines.append(lines[-1]._replace(key=("plot", "marks"), draw=partial(self._marks_row, used)))
        return lines

    def _bucket_from(self, line: int) -> _Bucket:
        index = min(bisect_left(self._steps, line, key=_line_of), len(self._steps) - 1)
        return self._buckets[bisect_right(self._bounds, index) - 1]

    def _line(
        self, key: object, label: list[Span], cell: Callable[[list[_Bucket]], Cell], figure: str, step: Step
    ) -> Line:
        def chart(cells: int) -> list[Cell]:
            return [cell(buckets) if buckets else BLANK for buckets in self._columns(cells)]

        draw = partial(chart_row, label, chart, [muted(figure)])
        detail = partial(entry_detail, self._agent.scene, step)
        return Line(("plot", key), draw, Place(self._agent.id, step.line), detail)

    def _columns(self, cells: int) -> list[list[_Bucket]]:
        count = len(self._buckets)
        used = min(cells, count * _WIDEST_STEP)
        bounds = pairwise(index * count // used for index in range(used + 1))
        return [self._buckets[a : max(b, a + 1)] for a, b in bounds] + [[]] * (cells - used)

    def _context_cell(self, row: int, buckets: list[_Bucket]) -> Cell:
        """A cell of the context plot: solid up to the mean of its steps, and shaded up to the largest."""
        mean = sum(each.tokens for each in buckets) / sum(each.steps for each in buckets)
        solid, shaded = (
            column_glyph(size / max(self._peak, 1), row, _HEIGHT)
            for size in (mean, max(each.peak for each in buckets))
        )
        return "░" if solid == " " and shaded in "▆▇█" else solid, LIVE

    def _marks_row(self, used: list[str], width: int) -> Row:
        def chart(cells: int) -> list[Cell]:
            row: list[Cell] = []
            waiting: list[str] = []
            for before, buckets in pairwise([[], *self._columns(cells)]):
                if not buckets or not before or buckets[0] is not before[0]:
                    waiting = _marks_in(buckets)
                row.append(MARKS[waiting.pop()] if waiting else BLANK)
            return row

        legend = [span for name in used for span in (MARKS[name], muted(f" {_SHORT_NAMES.get(name, name)} "))]
        return chart_row(legend, chart, [], width)


def _marks_in(buckets: list[_Bucket]) -> list[str]:
    return [name for name in MARKS if any(name in bucket.marks for bucket in buckets)]


def _cache_share(buckets: list[_Bucket]) -> float:
    sent = sum(each.reported_input for each in buckets)
    return sum(each.cache_read for each in buckets) / max(sent, 1)


def _cache_cell(buckets: list[_Bucket]) -> Cell:
    if any("miss" in bucket.marks for bucket in buckets):
        return MISS
    if not any(bucket.reported_input for bucket in buckets):
        return BLANK
    share = _cache_share(buckets)
    # A full share stops short of the plot above.
    return column_glyph(share * 7 / 8, 0, 1).replace(" ", "_"), GOOD if share >= 0.5 else WARN
