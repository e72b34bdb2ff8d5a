"""A usage report as a table with bars, for the command and the app."""

from collections.abc import Callable
from datetime import timedelta

from vis.disk.home import short_id
from vis.entries.totals import prediction_words
from vis.features.usage.report import Report, UsageGroup
from vis.render import figures
from vis.render.charts import share_bar
from vis.render.row import Row, Span, muted, shortened, spans_width
from vis.render.table import Column, Content, Table
from vis.render.unmarked import unmarked

_ESTIMATE_NOTE = "~ includes tokens that the provider did not report, which Kimi Code estimated"
_MIN_LABEL_WIDTH, _MIN_BAR_WIDTH = 18, 9
_LONG_LABEL_WIDTH = 36
"""A label keeps this much room even if columns of numbers must be dropped."""


class UsageTable(Table[UsageGroup]):
    """A report at one width. With no width, nothing is cut, numbers are exact and there are no bars."""

    def __init__(self, report: Report, width: int | None) -> None:
        self.report = report
        self._is_exact = width is None
        self._largest = max((group.usage.total for group in report.groups), default=0)
        numbers = [
            self._tokens("tokens", 8, lambda group: (group.usage.total, group.usage.is_estimate), "bold"),
            *self._money(),
            self._number("sessions", 8, lambda group: f"{group.sessions:,}"),
            self._number("requests", 9, lambda group: f"{group.requests:,}"),
            self._tokens("new input", 10, lambda group: (group.usage.new_input, group.usage.estimated_input)),
            self._tokens("cached", 7, lambda group: (group.usage.cache_read, False)),
            self._tokens("output", 7, lambda group: (group.usage.output, group.usage.estimated_output)),
        ]
        if report.by == "session":
            numbers = [each for each in numbers if each.name != "sessions"]
        label_width = max([_MIN_LABEL_WIDTH, *(spans_width(self._label(group)) for group in report.groups)])
        bars: list[Column[UsageGroup]] = []
        if width is not None:
            room = (width - sum(each.width + 1 for each in numbers)) * 3 // 4
            label_width = min(label_width, max(room, min(_LONG_LABEL_WIDTH, width // 2)))
            bars = [Column("", _MIN_BAR_WIDTH, self._bar, grows=True)]
        super().__init__([Column(report.by, label_width, self._label), *bars, *numbers], width)

    def notes(self) -> list[Row]:
        usage, money = self.report.total.usage, self.report.total.money
        unpriced = f"? {money.remark}" if money and money.unpriced else ""
        notes = (prediction_words(usage), _ESTIMATE_NOTE if usage.is_estimate else "", unpriced)
        return [Row([muted(note)]) for note in notes if note]

    def _money(self) -> list[Column[UsageGroup]]:
        if not (total := self.report.total.money):
            return []
        width = max(len(total.figure) + 1, 8)
        return [self._number("money", width, lambda group: (group.money or total).figure, "bold")]

    def _number(
        self, name: str, width: int, text: Callable[[UsageGroup], str], style: str = ""
    ) -> Column[UsageGroup]:
        total = self.report.total
        if self._is_exact:
            width = max(9, *(len(text(group)) for group in (total, *self.report.groups))) + 1
        return Column(
            name, width, lambda group: (text(group), "bold" if group is total else style), align_right=True
        )

    def _tokens(
        self, name: str, width: int, value: Callable[[UsageGroup], tuple[int, object]], style: str = ""
    ) -> Column[UsageGroup]:
        """`value` gives the number of tokens, and whether it includes an estimate."""

        def text(group: UsageGroup) -> str:
            count, is_estimate = value(group)
            return ("~" if is_estimate else "") + (f"{count:,}" if self._is_exact else figures.tokens(count))

        return self._number(name, width, text, style)

    def _bar(self, group: UsageGroup) -> Content:
        if group is self.report.total or self._largest <= 0:
            return ""
        return lambda width: [share_bar(group.usage.total / self._largest, width)]

    def _label(self, group: UsageGroup) -> list[Span]:
        if group is self.report.total:
            return [("total", "bold")]
        by, first = self.report.by, group.parts[0]
        if by == "session":
            name = group.key if self._is_exact else short_id(group.key)
            return [muted(f"{name}  "), shortened(unmarked(first.title or ""), 60).rstrip()]
        if first.day and by == "day":
            return [group.key, muted(f" {first.day:%a}")]
        if first.day and by == "week":
            return [group.key, muted(f" from {first.day - timedelta(first.day.weekday()):%b %d}")]
        return [group.key]
