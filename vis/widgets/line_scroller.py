"""The scrolling widget under every long list and text. It draws only the lines that are visible."""

from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from vis.render.keys import Key
from vis.render.row import Highlight
from vis.render.sanitise import one_line
from vis.widgets.hints import HasKeys, OwnKeys

_MAX_BORDER_TEXT = 200
_FOUND = Style(color="yellow", reverse=True, underline=True)
"""Reversed, because yellow is a dark colour in the light theme."""


class LineScroller(ScrollView, HasKeys, can_focus=True, inherit_bindings=False):
    KEYS: ClassVar[OwnKeys] = [
        Key("down", "down j", "Down", lambda self: self.action_move(1)),
        Key("up", "up k", "Up", lambda self: self.action_move(-1)),
        Key("page_down", "pagedown ctrl+d", "A page down", lambda self: self.action_page(1)),
        Key("page_up", "pageup ctrl+u", "A page up", lambda self: self.action_page(-1)),
        Key("start", "home g", "To the start", lambda self: self.action_edge(-1)),
        Key("end", "end G", "To the end", lambda self: self.action_edge(1)),
    ]

    pattern: Highlight | None = None
    _frame_width, _frame_style = 0, Style()

    @property
    def width(self) -> int:
        """The width without the scrollbar's column, which is always kept free so that lines never reflow."""
        return max(self.size.width - 1, 1)

    @property
    def top(self) -> int:
        return int(self.scroll_y)

    def line_at(self, y: int) -> Strip:
        """The line that is `y` below the top of the widget."""
        raise NotImplementedError

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual computes a widget's size and style at each use, so read them once a frame."""
        self._frame_width, self._frame_style = self.size.width, self.rich_style
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        line = self.line_at(y)
        if self.pattern:
            matches = self.pattern.finditer(line.text)
            line = _styled(line, [end for match in matches if match[0] for end in match.span()], _FOUND)
        if (selection := self.text_selection) and (span := selection.get_span(self.top + y)):
            style = self.screen.get_component_rich_style("screen--selection").background_style
            line = _styled(line, [span[0], len(line.text) if span[1] < 0 else span[1]], style)
        line = line.adjust_cell_length(self._frame_width).apply_style(self._frame_style)
        return line.apply_offsets(0, self.top + y) if self.ALLOW_SELECT else line

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        """The selected text as it is shown, without the margin that starts each line."""
        start, end = selection
        pieces = []
        for y in range(start.y if start else self.top, end.y + 1 if end else self.top + self.size.height):
            first, stop = selection.get_span(y) or (0, 0)
            pieces.append(
                self.line_at(y - self.top).text[max(first, 1) : None if stop < 0 else stop].rstrip()
            )
        return "\n".join(pieces), "\n"

    def highlight(self, pattern: Highlight | None) -> None:
        self.pattern = pattern
        self.refresh()

    def set_height(self, lines: int) -> None:
        """Set the number of lines. Assigning `virtual_size` would lay out and repaint the whole screen."""
        self.set_reactive(ScrollView.virtual_size, Size(1, lines))
        if self.is_mounted:
            self.vertical_scrollbar.window_virtual_size = lines

    def jump(self, top: int) -> None:
        top = max(min(top, self.virtual_size.height - self.size.height), 0)
        self.scroll_target_y = self.scroll_y = top

    def action_move(self, lines: int) -> None:
        self.jump(self.top + lines)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(self.size.height - 2, 1))

    def action_edge(self, direction: int) -> None:
        self.action_move(direction * self.virtual_size.height)


def border_text(text: str) -> Text | None:
    """Text for a border, where Textual would read a plain string as markup."""
    return Text(one_line(text[:_MAX_BORDER_TEXT])) if text else None


def _styled(line: Strip, bounds: list[int], style: Style) -> Strip:
    """Style parts of a line. `bounds` are text indices: start, end, start, end and so on."""
    text = line.text
    cuts = [cell_len(text[:end]) for end in bounds]
    if not cuts:
        return line
    pieces = Segment.divide(line, [*cuts, line.cell_length])
    styled = (
        Segment.apply_style(piece, post_style=style if i % 2 else None) for i, piece in enumerate(pieces)
    )
    return Strip([segment for piece in styled for segment in piece])
