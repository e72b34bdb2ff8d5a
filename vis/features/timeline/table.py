"""A table of the Timeline, which can be sorted by any of its columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from transcript.usage import Usage
from vis.features.timeline.line import TimelineLine, words_line
from vis.render import figures
from vis.render.charts import share_bar, table_row
from vis.render.row import Row, Span, muted

WHEN = "when".ljust(14)
SHARE = "share   "
SPLIT = ("new input", "cached", "output")
COST = ("not cached", SHARE, *SPLIT)
"""The names of the columns of `when`, `share`, `split` and `cost`."""


class Figure(NamedTuple):
    number: float
    shown: Span

    @property
    def bold(self) -> "Figure":
        return self._replace(shown=(self.shown, "bold")) if isinstance(self.shown, str) else self


@dataclass(slots=True, eq=False)
class TableRow:
    """Draws a line. A label that is a function is made only if the line comes into sight."""

    table: "Table"
    label: Sequence[Span] | Callable[[], Sequence[Span]]
    values: Sequence[Figure]

    def __call__(self, width: int) -> Row:
        label = self.label() if callable(self.label) else self.label
        return table_row(label, [each.shown for each in self.values], self.table.widths, width)


class Table:
    def __init__(self, title: str, columns: Sequence[str]) -> None:
        self.title, self.columns = title, columns
        self.widths = [max(len(name), 6) + 2 for name in columns]
        self.header = self._header(None)
        self.top_by: Callable[[int], list[TimelineLine]] | None = None
        """For a table that lists only the greatest few: its lines by the column of this index."""

    def row(self, label: Sequence[Span] | Callable[[], Sequence[Span]], values: Sequence[Figure]) -> TableRow:
        return TableRow(self, label, values)

    def with_lines(self, lines: Sequence[TimelineLine]) -> list[TimelineLine]:
        none = words_line(self.title, [(self.title, "bold"), muted(": none")])
        return [self.header, *lines] if lines else [none]

    def sorted_by(self, column: str, lines: Sequence[TimelineLine]) -> list[TimelineLine]:
        """What `with_lines` gave, with the greatest of a column first."""
        header, index = self._header(column), self.columns.index(column)
        body = self.top_by(index) if self.top_by else lines[1:]
        numbered = [
            (line.draw.values[index].number, line) for line in body if isinstance(line.draw, TableRow)
        ]
        numbered.sort(key=lambda pair: -pair[0])
        return [header, *(line._replace(header=header) for _, line in numbered)]

    def _header(self, sorted_by: str | None) -> TimelineLine:
        names = [(f"▾{name}", "bold") if name == sorted_by else muted(name) for name in self.columns]
        return TimelineLine(self.title, self.row([(self.title, "bold")], [Figure(0, name) for name in names]))


def table_of(line: TimelineLine) -> Table | None:
    return line.draw.table if isinstance(line.draw, TableRow) else None


def count(number: int, style: str = "") -> Figure:
    return Figure(number, (f"{number:,}" if number or not style else "", style))


def tokens(number: int) -> Figure:
    return Figure(number, figures.tokens(number) if number else "")


def spent(usage: Usage) -> Figure:
    return Figure(usage.total, figures.spent(usage))


def split(usage: Usage) -> list[Figure]:
    new, output = tokens(usage.new_input), tokens(usage.output)
    return [
        new._replace(shown=f"~{new.shown}") if usage.estimated_input else new,
        tokens(usage.cache_read),
        output._replace(shown=f"~{output.shown}") if usage.estimated_output else output,
    ]


def cost(usage: Usage, whole: Usage) -> list[Figure]:
    return [tokens(usage.uncached).bold, share(usage.uncached, whole.uncached), *split(usage)]


def share(part: float, whole: float) -> Figure:
    return Figure(part, share_bar(part / max(whole, 1)))


def time(ms: float) -> Figure:
    return Figure(ms, figures.duration(ms) if ms else "")


def when(moment: int) -> Figure:
    return Figure(moment, muted(figures.clock(moment, date=True)[5:]))
