"""A sortable table of the Timeline, and the kinds of columns that its tables use."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from heapq import nlargest
from typing import Generic, TypeVar

from transcript.usage import Usage
from vis.features.timeline.costliest import TOP
from vis.features.timeline.line import TimelineLine, words_line
from vis.render import figures
from vis.render.charts import share_bar
from vis.render.row import Row, Span, muted
from vis.render.table import Column, Content, Table
from vis.session.spending.money import Money

T = TypeVar("T")

_MIN_LABEL_WIDTH = 18


class TimelineTable(Generic[T]):
    def __init__(
        self,
        title: str,
        items: Sequence[T],
        label: Callable[[T], Content],
        columns: Sequence[Column[T]],
        line: Callable[[T], TimelineLine],
        candidates: Callable[[], Iterable[T]] | None = None,
    ) -> None:
        """`line` gives an item's key and where it leads. Sorting picks a new top ten from `candidates`."""
        self.title, self._items, self._columns = title, items, columns
        self._line, self._candidates = line, candidates
        self._layout = cache(
            partial(Table[T], [Column(title, _MIN_LABEL_WIDTH, label, grows=True), *columns])
        )

    def lines(self, sorted_by: str = "") -> list[TimelineLine]:
        """Return the header and a line for each item, with the largest of the named column first."""
        items = self._items
        if not items:
            return [words_line(self.title, [(self.title, "bold"), muted(": none")])]
        if key := next((each.sort_key for each in self._columns if each.name == sorted_by), None):
            candidates = self._candidates
            items = nlargest(TOP, candidates(), key) if candidates else sorted(items, key=key, reverse=True)
        names = [each.name for each in self._columns]
        cells = [(f"▾{name}", "bold") if name == sorted_by else muted(name) for name in names]
        header = TimelineLine(
            self.title,
            lambda width: self._layout(width).row_of([(self.title, "bold"), *cells]),
            columns=names,
        )
        return [
            header,
            *(
                line._replace(key=(self.title, line.key), draw=partial(self._draw, item), header=header)
                for item, line in zip(items, map(self._line, items), strict=True)
            ),
        ]

    def _draw(self, item: T, width: int) -> Row:
        return self._layout(width).row(item)


def number(
    name: str, value: Callable[[T], float], text: Callable[..., str] = "{:,}".format, style: str = ""
) -> Column[T]:
    """A column of numbers, in which a zero is left blank."""
    return figure(name, value, lambda item: (text(each) if (each := value(item)) else "", style))


def figure(name: str, value: Callable[[T], float], cell: Callable[[T], Span]) -> Column[T]:
    """A right-aligned column that sorts by `value`. It has room for the sort mark."""
    return Column(name, max(len(name), 6) + 1, cell, align_right=True, sort_key=value)


def count(name: str, value: Callable[[T], int]) -> Column[T]:
    return figure(name, value, lambda item: f"{value(item):,}")


def tokens(name: str, value: Callable[[T], int], style: str = "") -> Column[T]:
    return number(name, value, figures.tokens, style)


def duration(name: str, ms: Callable[[T], float], style: str = "") -> Column[T]:
    return number(name, ms, figures.duration, style)


def share(part: Callable[[T], int], whole: int) -> Column[T]:
    return figure("share", part, lambda item: share_bar(part(item) / max(whole, 1)))._replace(width=9)


def when(time: Callable[[T], int]) -> Column[T]:
    return figure("when", time, lambda item: muted(figures.clock(time(item), date=True)[5:]))._replace(
        width=15
    )


def token_kinds(usage: Callable[[T], Usage]) -> list[Column[T]]:
    """The columns for new input, cached input and output. ~ marks an estimate."""

    def column(name: str, value: Callable[[Usage], int], estimated: Callable[[Usage], int]) -> Column[T]:
        def cell(item: T) -> str:
            each = usage(item)
            return ("~" if estimated(each) else "") + (figures.tokens(value(each)) if value(each) else "")

        return figure(name, lambda item: value(usage(item)), cell)

    return [
        column("new input", lambda each: each.new_input, lambda each: each.estimated_input),
        column("cached", lambda each: each.cache_read, lambda each: 0),
        column("output", lambda each: each.output, lambda each: each.estimated_output),
    ]


def money_columns(money: Callable[[T], Money | None], whole: Money | None) -> list[Column[T]]:
    """A column for money, or none if the user has set no prices."""
    if whole is None:
        return []
    column: Column[T] = figure(
        "money",
        lambda item: (money(item) or whole).amount or 0,
        lambda item: ((money(item) or whole).figure, "bold"),
    )
    return [column._replace(width=max(column.width, len(whole.figure) + 2))]


def cost(usage: Callable[[T], Usage], whole: Usage) -> list[Column[T]]:
    """The columns for uncached tokens, their share of `whole`, and each kind of token."""

    def uncached(item: T) -> int:
        return usage(item).uncached

    return [tokens("not cached", uncached, "bold"), share(uncached, whole.uncached), *token_kinds(usage)]
