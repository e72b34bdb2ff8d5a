"""A table: columns that know their name, width and cell, laid out for one width."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from vis.render.blocks import span_text
from vis.render.row import LineCounts, Row, Span, fitted_spans, muted, spans_width
from vis.render.sanitise import one_line

T = TypeVar("T")
LINES_WIDTH = 10

Content = Span | list[Span] | Callable[[int], list[Span]]
"""What a cell shows. A function is called with the width of the cell."""


class Column(NamedTuple, Generic[T]):
    name: str
    width: int
    cell: Callable[[T], Content]
    align_right: bool = False
    grows: bool = False
    """Whether it shares the spare room. `width` is then its minimum."""
    shown_from: int = 0
    """The column is hidden in a table that is narrower than this."""
    sort_key: Callable[[T], float] | None = None


class Table(Generic[T]):
    """Columns with one space between them. If they do not fit, the last ones are dropped."""

    def __init__(self, columns: Iterable[Column[T]], width: int | None) -> None:
        """With no width, every column is shown at its own width."""
        self.columns = [each for each in columns if width is None or width >= each.shown_from]
        self._widths = [each.width for each in self.columns]
        if width is None:
            return
        while (spare := width + 1 - sum(self._widths) - len(self._widths)) < 0 and self.columns[1:]:
            del self.columns[-1], self._widths[-1]
        growing = [index for index, each in enumerate(self.columns) if each.grows]
        for place, index in enumerate(growing):
            self._widths[index] += (spare + place) // len(growing)

    def heading(self) -> Row:
        return self.row_of(muted(each.name) for each in self.columns)

    def row(self, item: T) -> Row:
        return self.row_of(each.cell(item) for each in self.columns)

    def row_of(self, cells: Iterable[Content]) -> Row:
        """Return a row of the given cells, one for each column."""
        spans: list[Span] = []
        for column, width, cell in zip(self.columns, self._widths, cells, strict=False):
            content = cell(width) if callable(cell) else cell if isinstance(cell, list) else [cell]
            spans += [*padded(content, width, align_right=column.align_right), " "]
        return Row(spans[:-1])


class FigureColumn(NamedTuple):
    name: str
    width: int
    shown_from: int = 0


LINES_COLUMN = [FigureColumn("lines", LINES_WIDTH)]


def figure_row(columns: Sequence[FigureColumn], text: Row, cells: Sequence[Content], width: int) -> Row:
    """Return a row of text, followed by one cell for each column, aligned right."""
    shown = [(each, cell) for each, cell in zip(columns, cells, strict=True) if width >= each.shown_from]
    first: Column[None] = Column("", 20, lambda _: "", grows=True)
    rest = (Column(each.name, each.width, first.cell, align_right=True) for each, _ in shown)
    return Table([first, *rest], width).row_of([partial(fitted_spans, text), *(cell for _, cell in shown)])


def figure_heading(columns: Sequence[FigureColumn], width: int, text: Row | None = None) -> Row:
    return figure_row(columns, text or Row([]), [muted(each.name) for each in columns], width)


def aligned_counts(counts: Span) -> list[Span]:
    """`+3 -1` with each number in its own place, and thousands as `k`."""
    added, _, removed = re.sub(r",\d{3}\b(?!,)", "k", span_text(counts)).partition(" ")
    return fitted_spans(Row([LineCounts(f"{added:>5} {removed:>4}")]), LINES_WIDTH) if added else []


def with_lines_column(row: Row, width: int) -> Row:
    """Return the row with its line counts, if it has any, in the last column."""
    counts = next((each for each in row.right if isinstance(each, LineCounts)), "")
    notes = [each for each in row.right if not isinstance(each, LineCounts)]
    return figure_row(LINES_COLUMN, row._replace(right=notes), [aligned_counts(counts)], width)


def padded(spans: Sequence[Span], width: int, *, align_right: bool = False) -> list[Span]:
    """Return the spans, cut or padded to exactly this width."""
    clean: list[Span] = [
        one_line(each) if isinstance(each, str) else (one_line(each[0]), each[1]) for each in spans
    ]
    if (spare := width - spans_width(clean)) < 0:
        return fitted_spans(Row(clean), width)
    return [" " * spare, *clean] if align_right else [*clean, " " * spare]
