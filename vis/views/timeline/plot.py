"""Context size and cache share by step."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from transcript.history.nodes import Step
from transcript.usage import Usage, total_usage
from vis.render import figures
from vis.render.charts import BLANK, Cell, chart_row, column_glyph
from vis.render.details import entry_detail
from vis.render.row import BAD, BRANCH, GOOD, LIVE, NAME, WARN, Row, Span, muted
from vis.session.overview import Measured
from vis.views.listing import Place
from vis.views.timeline.line import Line, step_name

_HEIGHT = 3
_MAX_BUCKETS = 1000
_WIDEST_STEP = 6
MARKS: dict[str, Cell] = {
    "undo": ("↶", BRANCH),
    "cache miss": ("✗", BAD),
    "compaction": ("≡", NAME),
    "clear": ("∅", NAME),
    "selected": ("▲", "bold"),
}
"""Where several fall on one cell, the later one here is shown."""
_line_of = attrgetter("line")


class _Bucket(NamedTuple):
    """Steps that follow each other, so that drawing costs the same however many there are."""

    peak: int
    usage: Usage
    marks: set[str]


class Plot:
    def __init__(self, agent: Measured, first: int, last: int, selected: int | None) -> None:
        """Of the steps from one line to another."""
        track = agent.track
        start, stop = (
            bisect_left(track.metered, first, key=_line_of),
            bisect_right(track.metered, last, key=_line_of),
        )
        self._agent, self._steps = agent, track.metered[start:stop]
        usages = track.usages[start:stop]
        self._sizes = list(map(sum, usages))
        count = min(len(usages), _MAX_BUCKETS)
        self._bounds = [index * len(usages) // max(count, 1) for index in range(count + 1)]
        self._buckets = [
            _Bucket(max(self._sizes[a:b]), total_usage(usages[a:b]), set()) for a, b in pairwise(self._bounds)
        ]
        self._peak = max(self._sizes, default=0)
        marks = [(cut.line, cut.name) for cut in track.cuts] + [
            (d.step.line, "cache miss") for d in agent.drops
        ]
        if selected and (step := agent.scene.tree.step_at(selected) or agent.scene.tree.turn_at(selected)):
            marks.append((step.line, "selected"))
        self._mark(mark for mark in marks if first <= mark[0] <= last and usages)

    def lines(self) -> list[Line]:
        if not (steps := self._steps):
            return []
        agent, peak = self._agent, steps[self._sizes.index(self._peak)]
        drops = [drop for drop in agent.drops if steps[0].line <= drop.step.line <= steps[-1].line]
        worst = max(drops, key=attrgetter("tokens")).step if drops else steps[-1]
        share = figures.share(total_usage(bucket.usage for bucket in self._buckets).cache_share)
        span = f"{step_name(agent, steps[0])} to {step_name(agent, steps[-1])}"
        labels: list[list[Span]] = [
            [("context", "bold"), muted(f" of {agent.id}")],
            [muted(f"by step, {span}")],
            [muted(f"peak {figures.tokens(self._peak)} at {step_name(agent, peak)}")],
        ]
        scale = [figures.tokens(self._peak), "", "0"]
        lines = [
            self._line(row, labels[row], partial(self._context_cell, row), scale[row], peak)
            for row in range(_HEIGHT)
        ]
        lines.append(self._line("cache", [("cache share", "bold")], _cache_cell, share, worst))
        if used := [name for name in MARKS if any(name in bucket.marks for bucket in self._buckets)]:
            lines.append(
                Line(("plot", "marks"), partial(self._marks_row, used), lines[-1].place, lines[-1].detail)
            )
        return lines

    def _mark(self, marks: Iterable[tuple[int, str]]) -> None:
        """Each on the first step that it bears on."""
        for line, name in marks:
            index = min(bisect_left(self._steps, line, key=_line_of), len(self._steps) - 1)
            self._buckets[bisect_right(self._bounds, index) - 1].marks.add(name)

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
        return column_glyph(max(bucket.peak for bucket in buckets) / max(self._peak, 1), row, _HEIGHT), LIVE

    def _marks_row(self, used: list[str], width: int) -> Row:
        def chart(cells: int) -> list[Cell]:
            row: list[Cell] = []
            waiting: list[str] = []
            for before, buckets in pairwise([[], *self._columns(cells)]):
                if not buckets or not before or buckets[0] is not before[0]:
                    waiting = [name for name in MARKS if any(name in bucket.marks for bucket in buckets)]
                row.append(MARKS[waiting.pop()] if waiting else BLANK)
            return row

        short = {"cache miss": "miss", "compaction": "compact", "selected": "here"}
        legend = [span for name in used for span in (MARKS[name], muted(f" {short.get(name, name)} "))]
        return chart_row(legend, chart, [], width)


def _cache_cell(buckets: list[_Bucket]) -> Cell:
    share = total_usage(bucket.usage for bucket in buckets).cache_share
    return column_glyph(share, 0, 1).replace(" ", "_"), GOOD if share >= 0.5 else WARN
