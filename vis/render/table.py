"""A table: columns that know their name, width and cell, laid out for one width."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from vis.render.row import Row, Span, fitted_spans, muted, spans_width
from vis.render.sanitise import one_line

T = TypeVar("T")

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


def padded(spans: Sequence[Span], width: int, *, align_right: bool = False) -> list[Span]:
    """Return the spans, cut or padded to exactly this width."""
    clean: list[Span] = [
        one_line(each) if isinstance(each, str) else (one_line(each[0]), each[1]) for each in spans
    ]
    if (spare := width - spans_width(clean)) < 0:
        return fitted_spans(Row(clean), width)
    return [" " * spare, *clean] if align_right else [*clean, " " * spare]
