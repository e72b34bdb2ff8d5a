"""A text of any length with a cursor. It is laid out only around the cursor, so its height is never known."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile
from typing import Any, ClassVar, Protocol

from rich.segment import Segment
from textual import events
from textual.geometry import Region, Size
from textual.strip import Strip

from vis.render.layout import Chunk, DrawnLine, lines_of
from vis.render.row import Row, fit, muted
from vis.widgets.hints import OwnKeys
from vis.widgets.line_scroller import LineScroller
from vis.widgets.row_list import CURSOR_MARK, RowList

Spot = tuple[int, ...]
"""The indices of a section, its paragraph, that one's chunk, and its line. Later ones may be left out."""

_DEPTH = 4
_MARGIN = 3
_KEPT_NODES = 600
_LONG_TEXT = 500
_KEPT_TEXTS = 20
_SECTION_HEIGHT = 12
"""The height that the scrollbar assumes for a section."""


class ReaderSource(Protocol):
    def sections(self) -> int: ...
    def paragraphs(self, section: int) -> Sequence[Any]: ...
    def chunks(self, paragraph: Any, width: int) -> Sequence[Chunk]: ...
    def pinned(self, top_row: Any, width: int) -> Row | None: ...
    @property
    def on_error(self) -> Callable[[Exception], str]: ...


class Reader(LineScroller):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"row-list--pinned"}
    KEYS: ClassVar[OwnKeys] = RowList.KEYS

    def __init__(
        self, source: ReaderSource, *, id: str, on_choose: Callable[[], object], on_move: Callable[[], object]
    ) -> None:
        super().__init__(id=id)
        self._source, self._on_choice, self._on_movement = source, on_choose, on_move
        self.empty = ""
        self._spot: Spot = ()
        self._y = 0
        """How far below the top of the widget the cursor is."""
        self._visible: list[Spot] = []
        self._children: dict[Spot, Sequence[Any]] = {}
        self._long_texts: dict[tuple[Spot, int, str], list[DrawnLine]] = {}
        """The lines of long texts. They are kept across `show`, so that a live update is cheap."""
        self._laid_out_for = Size()
        self._is_jumping = False
        self.is_at_end = True

    @property
    def cursor(self) -> Spot:
        """The section and the paragraph that the cursor is in."""
        return self._spot[:2]

    @property
    def paragraph(self) -> Any | None:
        return self._below(self._spot[:1])[self._spot[1]] if self._spot else None

    def show(
        self, paragraph: Spot | None, *, keep_line: bool = False, y: int | None = None, is_move: bool = False
    ) -> None:
        """Show the source again, at a paragraph or else at its end. Without `y` the cursor keeps its row."""
        self._children = {}
        if paragraph is None:
            self._settle(next(self._walk((), -1), ()), self._height)
        else:
            spot = (*paragraph, *self._spot[2:]) if keep_line else self._first_useful_line(paragraph)
            self._settle(spot, self._y if y is None else y)
        if is_move:
            self._on_movement()

    def line_at(self, y: int) -> Strip:
        if not self._visible:
            return Strip(fit(Row([muted(self.empty if y == 0 else "")], indent=1), self.width))
        if not 0 <= y < len(self._visible):
            return Strip([])
        spot = self._visible[y]
        if y == 0 and self._y and (pinned := self._pinned(spot)):
            line = Strip([Segment(" "), *fit(pinned, self.width - 1)])
            return line.apply_style(self.get_component_rich_style("row-list--pinned"))
        return Strip([CURSOR_MARK if y == self._y else Segment(" "), *self._line(spot)])

    def render_lines(self, crop: Region) -> list[Strip]:
        """A `Resize` event would come only after a first frame at the old size."""
        if self._laid_out_for != self.size:
            self._laid_out_for = self.size
            self.show(None if self.is_at_end else self.cursor, keep_line=True)
        return super().render_lines(crop)

    def action_move(self, lines: int) -> None:
        """Near the edge that it is heading for, the cursor stays and the text moves."""
        low, high = min(_MARGIN, self._y), max(self._height - 1 - _MARGIN, self._y)
        self._go(self._away(self._spot, lines), max(min(self._y + lines, high), low))

    def action_page(self, direction: int) -> None:
        self._scroll(direction * max(self._height - 2, 1))

    def action_edge(self, direction: int) -> None:
        self._go(next(self._walk((), -direction), ()), self._height)

    def action_choose(self) -> None:
        if self._spot:
            self._on_choice()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y >= len(self._visible) or self.text_selection:
            return
        again = offset.y == self._y
        self._go(self._visible[offset.y], offset.y)
        if again or self._text(self._spot).lstrip().startswith(("▸", "▾")):
            self.action_choose()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.prevent_default().stop()
        self._scroll(int(self.app.scroll_sensitivity_y))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.prevent_default().stop()
        self._scroll(-int(self.app.scroll_sensitivity_y))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self._is_jumping:
            return
        if new_value >= self.max_scroll_y:  # by the scrollbar
            self.action_edge(1)
        else:
            self._go((int(new_value) // _SECTION_HEIGHT,), 0)

    @property
    def _height(self) -> int:
        return self.size.height or self.app.size.height

    def _scroll(self, lines: int) -> None:
        self._go(self._away(self._spot, lines), self._y)

    def _go(self, spot: Spot, y: int) -> None:
        self.screen.clear_selection()
        self._settle(spot, y)
        self._on_movement()

    def _settle(self, spot: Spot, y: int) -> None:
        """Put the cursor on the nearest line, and as near to row `y` as leaves no room unused."""
        if len(self._children) > _KEPT_NODES:
            self._children = {}
        height = self._height
        self._spot = spot = next(self._walk(spot, 1), ()) or next(self._walk((), -1), ())
        rest = list(islice(self._walk(spot, 1), max(height - y, 1) + 1))
        self.is_at_end, end_in_sight = len(rest) <= 1, len(rest) <= max(height - y, 1)
        above = list(islice(self._walk(spot, -1), 1, 1 + height - min(len(rest), max(height - y, 1))))
        self._y = len(above)
        self._visible = [*reversed(above), *islice(self._walk(spot, 1), height - self._y)]
        self._place_scrollbar(end_in_sight)
        self.refresh()

    def _place_scrollbar(self, end_in_sight: bool) -> None:
        first = self._visible[0] if self._visible else (0, 0)
        total = self._source.sections() * _SECTION_HEIGHT
        within = first[1] * _SECTION_HEIGHT // max(len(self._below(first[:1])), 1) if total else 0
        self._is_jumping = True
        self.set_height(self._height + (total if len(self._visible) == self._height else 0))
        self.jump(total if end_in_sight else first[0] * _SECTION_HEIGHT + within)
        self._is_jumping = False

    def _first_useful_line(self, paragraph: Spot) -> Spot:
        """A paragraph's first line with a search hit, or else with any text."""
        if not (nearest := next(self._walk(paragraph, 1), ())):
            return paragraph
        paragraph = nearest[:2]  # the one that was asked for need not exist
        for index, chunk in enumerate(self._below(paragraph) if (pattern := self.pattern) else ()):
            if pattern and pattern.search(chunk.text, chunk.start, chunk.stop):
                hits = (
                    each for each in self._within((*paragraph, index)) if pattern.search(self._text(each))
                )
                return next(hits, (*paragraph, index))
        return next((each for each in self._within(paragraph) if self._text(each).strip()), paragraph)

    def _within(self, node: Spot) -> Iterator[Spot]:
        return takewhile(lambda each: each[: len(node)] == node, self._walk(node, 1))

    def _away(self, spot: Spot, lines: int) -> Spot:
        return [spot, *islice(self._walk(spot, 1 if lines > 0 else -1), abs(lines) + 1)][-1]

    def _walk(self, start: Spot, step: int, node: Spot = ()) -> Iterator[Spot]:
        """Every line from `start` on, forwards or backwards."""
        if len(node) == _DEPTH:
            yield node
            return
        count = len(self._below(node)) if node else self._source.sections()
        first = min(start[0], count - 1) if start else 0 if step > 0 else count - 1
        for index in range(first, count if step > 0 else -1, step) if count else ():
            yield from self._walk(start[1:] if index == first else (), step, (*node, index))

    def _below(self, node: Spot) -> Sequence[Any]:
        """A section's paragraphs, a paragraph's chunks, or a chunk's lines."""
        if node not in self._children:
            width = max((self.width if self.size else self.app.size.width - 3) - 2, 8)
            if len(node) == 1:
                self._children[node] = self._source.paragraphs(node[0])
            elif len(node) == 2:
                self._children[node] = self._source.chunks(self._below(node[:1])[node[1]], width)
            else:
                self._children[node] = self._lines(node, width)
        return self._children[node]

    def _lines(self, node: Spot, width: int) -> list[DrawnLine]:
        chunk = self._below(node[:2])[node[2]]
        text = chunk.text[chunk.start : chunk.stop]
        lines = self._long_texts.pop((node, width, text), None)
        try:
            lines = lines or lines_of(chunk, self.app.console, width)
        except Exception as error:
            return [[Segment(self._source.on_error(error))]]
        if len(text) > _LONG_TEXT:
            self._long_texts = dict([*self._long_texts.items(), ((node, width, text), lines)][-_KEPT_TEXTS:])
        return lines

    def _line(self, spot: Spot) -> DrawnLine:
        line: DrawnLine = self._below(spot[:3])[spot[3]]
        return line

    def _text(self, spot: Spot) -> str:
        return "".join(segment.text for segment in self._line(spot))

    def _pinned(self, spot: Spot) -> Row | None:
        return self._source.pinned(self._below(spot[:1])[spot[1]], self.width - 1)
