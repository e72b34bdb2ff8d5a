"""A usage report as a table with bars, for the command and the app."""

from datetime import timedelta
from typing import TypeVar

from rich.cells import cell_len

from vis.disk.home import short_id
from vis.entries.totals import prediction_words
from vis.features.usage.report import Report, UsageGroup
from vis.render import figures
from vis.render.blocks import span_text
from vis.render.charts import padded, right_aligned, share_bar
from vis.render.row import Row, Span, muted, shortened
from vis.render.unmarked import unmarked

T = TypeVar("T")

_ESTIMATE_NOTE = "~ includes tokens that the provider did not report, which Kimi Code estimated"

_HEADINGS = ("tokens", "sessions", "new input", "cached", "output")
_WIDTHS = (9, 10, 11, 8, 8)
_SHORTEST_LABEL, _SHORTEST_BAR = 18, 10


class UsageTable:
    """The rows of a report at one width. With no width nothing is cut, counts are exact and bars left out."""

    def __init__(self, report: Report, width: int | None) -> None:
        self._report = report
        self._is_exact = width is None
        self._largest = max((group.usage.total for group in report.groups), default=0)
        labels = ("".join(map(span_text, self._label(group))) for group in report.groups)
        longest = max([_SHORTEST_LABEL, *map(cell_len, labels)])
        if width is None:
            self._widths = [max(len(figure), 9) + 2 for figure in self._figures(report.total)]
            self._label_width, self._bar = longest, 0
        else:
            self._widths = self._shown(list(_WIDTHS))
            while self._widths[1:] and width - sum(self._widths) < min(longest, 36) + _SHORTEST_BAR:
                self._widths.pop()
            room = max(width - sum(self._widths), 1)
            self._label_width = min(longest, room * 3 // 4 or 1)
            self._bar = room - self._label_width

    def heading(self) -> Row:
        return self._row([muted(self._report.by)], [muted(each) for each in self._shown(list(_HEADINGS))])

    def row(self, group: UsageGroup) -> Row:
        share = group.usage.total / self._largest if self._largest > 0 else 0
        tokens, *others = self._figures(group)
        return self._row(self._label(group), [(tokens, "bold"), *others], share)

    def total(self) -> Row:
        return self._row([("total", "bold")], [(each, "bold") for each in self._figures(self._report.total)])

    def notes(self) -> list[Row]:
        usage = self._report.total.usage
        notes = (prediction_words(usage), _ESTIMATE_NOTE if usage.is_estimate else "")
        return [Row([muted(note)]) for note in notes if note]

    def _row(self, label: list[Span], values: list[Span], share: float = 0) -> Row:
        named = padded(label, self._label_width)
        bar = [" ", share_bar(share, self._bar - 1)] if self._bar else []
        columns = zip(values, self._widths, strict=False)
        return Row([*named, *bar, *(right_aligned(value, width) for value, width in columns)])

    def _label(self, group: UsageGroup) -> list[Span]:
        by, first = self._report.by, group.parts[0]
        if by == "session":
            name = group.key if self._is_exact else short_id(group.key)
            return [muted(f"{name}  "), shortened(unmarked(first.title or ""), 60).rstrip()]
        if first.day and by == "day":
            return [group.key, muted(f" {first.day:%a}")]
        if first.day and by == "week":
            return [group.key, muted(f" from {first.day - timedelta(first.day.weekday()):%b %d}")]
        return [group.key]

    def _figures(self, group: UsageGroup) -> list[str]:
        usage, number = group.usage, "{:,}".format if self._is_exact else figures.tokens
        values = [
            "~" * usage.is_estimate + number(usage.total),
            f"{group.sessions:,}",
            "~" * bool(usage.estimated_input) + number(usage.new_input),
            number(usage.cache_read),
            "~" * bool(usage.estimated_output) + number(usage.output),
        ]
        return self._shown(values)

    def _shown(self, columns: list[T]) -> list[T]:
        """By session, the column that counts sessions would say nothing."""
        return [columns[0], *columns[2:]] if self._report.by == "session" else columns
