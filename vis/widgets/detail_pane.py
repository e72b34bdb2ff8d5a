"""A detail of any length. Its chunks are laid out as they come into view."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from rich.segment import Segment
from textual.geometry import Size
from textual.strip import Strip

from vis.render.blocks import Detail
from vis.render.layout import Chunk, DrawnLine, chunks_of, lines_of
from vis.widgets.line_scroller import LineScroller, border_text

_KEPT_CHUNKS = 40


class DetailPane(LineScroller):
    def __init__(self, on_error: Callable[[Exception], str], *, id: str | None = None) -> None:
        """`on_error` is told of a chunk that cannot be drawn, and says what to show in its place."""
        super().__init__(id=id)
        self.detail: Detail | None = None
        self._on_error = on_error
        self._chunks: list[Chunk] = []
        self._heights: list[int] = []
        self._starts = [0]
        self._lines: dict[int, list[DrawnLine]] = {}
        self._laid_out_for = 0

    def show(self, detail: Detail | None, *, keep_place: bool = False) -> None:
        """Show a detail. `keep_place` keeps the scroll position, or stays at the end if it was there."""
        if keep_place and detail == self.detail:
            return
        top, at_end = self.top, self.top > 0 and self.top + self.size.height >= self._starts[-1]
        self.detail = detail
        self.border_title = border_text(detail.title if detail else "")
        self.border_subtitle = border_text(detail.where if detail else "")
        self._lay_out()
        self.refresh()
        if keep_place and at_end:
            self.action_edge(1)
        else:
            self.jump(top if keep_place else 0)
        if not keep_place:
            self._go_to_match()

    def line_at(self, y: int) -> Strip:
        if self.width != self._laid_out_for:
            self._lay_out()
        line = self.top + y
        while line < self._starts[-1]:
            index = bisect_right(self._starts, line) - 1
            lines, offset = self._chunk_lines(index), line - self._starts[index]
            if offset < len(lines):
                return Strip([Segment(" "), *lines[offset]])
        return Strip([])

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        """Asked only where the height is `auto`. What lies beyond the screen is not measured."""
        height = 0
        for chunk in chunks_of(self.detail.blocks if self.detail else (), room := _text_width(width - 1)):
            if (height := height + len(self._drawn(chunk, room))) >= viewport.height:
                break
        return height

    def action_page(self, direction: int) -> None:
        for y in range(self.size.height):
            self.line_at(y)  # a key that was typed ahead can come before the frame that measures these
        super().action_page(direction)

    def action_edge(self, direction: int) -> None:
        shown = 0
        for index in reversed(range(len(self._chunks) if direction > 0 else 0)):
            if (shown := shown + len(self._chunk_lines(index))) > self.size.height:
                break
        super().action_edge(direction)

    def _lay_out(self) -> None:
        self._laid_out_for = self.width
        self._chunks = chunks_of(self.detail.blocks, _text_width(self.width)) if self.detail else []
        self._heights = [chunk.height for chunk in self._chunks]
        self._lines = {}
        self._measure()

    def _measure(self) -> None:
        self._starts = [0, *accumulate(self._heights)]
        self.set_height(self._starts[-1])

    def _chunk_lines(self, index: int) -> list[DrawnLine]:
        if index not in self._lines:
            if len(self._lines) > _KEPT_CHUNKS + self.size.height:
                self._lines = {}
            self._lines[index] = lines = self._drawn(self._chunks[index], _text_width(self.width))
            if len(lines) != self._heights[index]:
                self._heights[index] = len(lines)
                self._measure()
        return self._lines[index]

    def _drawn(self, chunk: Chunk, width: int) -> list[DrawnLine]:
        try:
            return lines_of(chunk, self.app.console, width)
        except Exception as error:
            return [[Segment(self._on_error(error))]]

    def _go_to_match(self) -> None:
        if not (pattern := self.pattern):
            return
        for index, chunk in enumerate(self._chunks):
            if pattern.search(chunk.text, chunk.start, chunk.stop):
                for earlier in range(max(index - 8, 0), index):
                    self._chunk_lines(earlier)
                texts = (Strip(line).text for line in self._chunk_lines(index))
                line = (
                    next((i for i, text in enumerate(texts) if pattern.search(text)), 0) + self._starts[index]
                )
                self.jump(0 if line < self.size.height else line - self.size.height // 3)
                return


def _text_width(width: int) -> int:
    return max(width - 1, 8)
