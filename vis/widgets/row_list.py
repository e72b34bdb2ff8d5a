"""A list with a cursor, whose rows are asked for only as they come into view."""

from collections.abc import Callable
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.strip import Strip

from vis.render.keys import Key
from vis.render.row import NAME, Row, fit, muted
from vis.widgets.hints import OwnKeys
from vis.widgets.line_scroller import LineScroller

Draw = Callable[[int, int], Row]
"""Gives the row at an index, for a width."""
Pin = Callable[[int], Row | None]
"""Gives the row to pin at the top, over the row at an index."""

_MARGIN = 2
CURSOR_MARK = Segment("▌", Style.parse(NAME))


class RowList(LineScroller):
    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {"row-list--cursor", "row-list--pinned"}
    KEYS: ClassVar[OwnKeys] = [
        *LineScroller.KEYS,
        Key(
            "open",
            "enter",
            "Into a subagent, a branch or the place that a row points to",
            lambda self: self.action_choose(),
        ),
    ]

    def __init__(
        self, *, id: str, on_choose: Callable[[], object], on_move: Callable[[], object] = lambda: None
    ) -> None:
        """It takes callbacks, because a key that was typed ahead could overtake a message."""
        super().__init__(id=id)
        self._on_choice = on_choose
        self._on_movement = on_move
        self.arrow_clicked: Callable[[], object] = on_choose
        self._is_jumping = False
        self.cursor = 0
        self.count = 0
        self.aligns_to_bottom = False
        """Put a short list at the bottom, because earlier rows will be added above it."""
        self._draw: Draw = lambda index, width: Row([])
        self._pin: Pin = lambda index: None
        self._empty = ""
        self._drawn: dict[int, Strip] = {}
        self._drawn_for = 0
        self._revealed_for = Size()
        self._centres = False
        """Centre the cursor. Slow rows may come before or after the layout, and must look the same."""

    @property
    def top(self) -> int:
        return min(super().top, self.count - self.size.height) if self.aligns_to_bottom else super().top

    @property
    def is_at_end(self) -> bool:
        end_in_sight = self.top + self.size.height >= self.count or not self.size.height
        return self.cursor >= self.count - 1 and end_in_sight

    def show(
        self,
        count: int,
        draw: Draw,
        cursor: int,
        *,
        empty: str = "",
        pin: Pin | None = None,
        reveal: bool = True,
    ) -> None:
        """Show new rows. Without `reveal`, the cursor's row keeps its place on the screen."""
        top, old_cursor, old_empty = self.top, self.cursor, self._empty if not self.count else ""
        self.count, self._draw, self._pin, self._empty = count, draw, pin or (lambda index: None), empty
        self.cursor = max(min(cursor, count - 1), 0)
        self.set_height(count)
        self._centres = bool(count) and (bool(old_empty) or (self._centres and self.cursor == old_cursor))
        if reveal:
            self._reveal()
        else:
            self.jump(top + self.cursor - old_cursor)
        if (self.top, self.cursor) != (top, old_cursor) or old_empty or not count:
            self._drawn = {}
            self.refresh()
        else:
            self.redraw()

    def redraw(self) -> None:
        """Ask for the visible rows again, and paint those that have changed."""
        before, self._drawn = self._drawn, {}
        for index in range(self.top, self.top + self.size.height):
            if self._row(index) != before.get(index) or index == self.top:
                self.refresh_line(index)

    def line_at(self, y: int) -> Strip:
        index = self.top + y
        if not self.count:
            return Strip(fit(Row([muted(self._empty if y == 0 else "")], indent=1), self.width))
        if index < 0:
            return Strip([])
        if y == 0 and index != self.cursor and (pinned := self._pin(index)):
            line = Strip([Segment(" "), *fit(pinned, self.width - 1)])
            return line.apply_style(self.get_component_rich_style("row-list--pinned"))
        if index != self.cursor:
            return Strip([Segment(" "), *self._row(index)])
        return Strip([CURSOR_MARK, *self._row(index)]).apply_style(
            self.get_component_rich_style("row-list--cursor")
        )

    def refresh_line(self, y: int) -> None:
        super().refresh_line(y - min(self.top, 0))

    def move_to(self, index: int) -> None:
        old, self.cursor = self.cursor, max(min(index, self.count - 1), 0)
        self._centres = False
        self._reveal()
        self.refresh_line(old)
        self.refresh_line(self.cursor)
        self._on_movement()

    def action_move(self, lines: int) -> None:
        self.move_to(self.cursor + lines)

    def action_choose(self) -> None:
        if self.count:
            self._on_choice()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or not 0 <= (index := self.top + offset.y) < self.count:
            return
        if {"▸", "▾"} & {*self.line_at(offset.y).crop(max(offset.x - 1, 0), offset.x + 1).text}:
            self.move_to(index)
            self.arrow_clicked()
        elif index == self.cursor:
            self.action_choose()
        else:
            self.move_to(index)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._is_jumping:
            self._centres = False
            self._on_movement()  # by the wheel or the scrollbar

    def jump(self, top: int) -> None:
        self._is_jumping = True
        super().jump(top)
        self._is_jumping = False

    def render_lines(self, crop: Region) -> list[Strip]:
        """A `Resize` event would come only after a first frame with the cursor out of sight."""
        if self._revealed_for != self.size:
            self._revealed_for = self.size
            self._reveal()
        return super().render_lines(crop)

    def _row(self, index: int) -> Strip:
        if self._drawn_for != self.width or len(self._drawn) > 4 * self.size.height:
            self._drawn, self._drawn_for = {}, self.width
        if index not in self._drawn:
            width = self.width - 1
            is_row = 0 <= index < self.count
            self._drawn[index] = Strip(fit(self._draw(index, width), width) if is_row else [])
        return self._drawn[index]

    def _reveal(self) -> None:
        height = self.size.height
        margin = min(_MARGIN, (height - 1) // 2)
        if self._centres or not self.top - height < self.cursor < self.top + 2 * height:
            self.jump(self.cursor - height // 2)
        else:
            self.jump(min(max(self.top, self.cursor + margin + 1 - height), self.cursor - margin))
