"""The scrolling widget under every long list and text. It draws only the lines that are visible."""

from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from vis.render.row import Highlight
from vis.render.sanitise import one_line

_MAX_BORDER_TEXT = 200
_FOUND = Style(color="black", bgcolor="yellow", underline=True)


class LineScroller(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", priority=True),
        Binding("up,k", "move(-1)", priority=True),
        Binding("pagedown,ctrl+d", "page(1)", priority=True),
        Binding("pageup,ctrl+u", "page(-1)", priority=True),
        Binding("home,g", "edge(-1)", priority=True),
        Binding("end,G", "edge(1)", priority=True),
    ]

    _pattern: Highlight | None = None

    @property
    def width(self) -> int:
        """The width less the scrollbar's column, which is always kept free so that lines never reflow."""
        return max(self.size.width - 1, 1)

    @property
    def top(self) -> int:
        return int(self.scroll_y)

    def line_at(self, y: int) -> Strip:
        """The line that is `y` below the top of the widget."""
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        line = self.line_at(y)
        if self._pattern:
            line = _highlighted(line, self._pattern)
        return line.adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def highlight(self, pattern: Highlight | None) -> None:
        self._pattern = pattern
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


def _highlighted(line: Strip, pattern: Highlight) -> Strip:
    text = line.text
    cuts = [cell_len(text[:end]) for match in pattern.finditer(text) if match[0] for end in match.span()]
    if not cuts:
        return line
    pieces = Segment.divide(line, [*cuts, line.cell_length])
    styled = (
        Segment.apply_style(piece, post_style=_FOUND if i % 2 else None) for i, piece in enumerate(pieces)
    )
    return Strip([segment for piece in styled for segment in piece])
