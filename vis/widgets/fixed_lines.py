"""A few fixed lines, such as the header."""

from collections.abc import Callable, Sequence

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from vis.render.row import Row, fit


class Lines(Widget):
    ALLOW_SELECT = False

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.clicked: Callable[[str], object] = lambda word: None
        """Is given the text of the span under the pointer."""
        self._make: Callable[[int], Sequence[Row]] = lambda width: ()
        self._strips: list[Strip] = []

    def show(self, make: Callable[[int], Sequence[Row]]) -> None:
        """Show the rows that `make` gives for a width. Nothing is painted if they are as before."""
        self._make = make
        width = max((self.size.width or self.app.size.width) - 2, 1)
        strips = [Strip(fit(row._replace(indent=row.indent + 1), width + 1)) for row in make(width)]
        if strips != self._strips:
            resized = len(strips) != len(self._strips)
            self._strips = strips
            self.refresh(layout=resized)

    @property
    def line_count(self) -> int:
        return len(self._strips)

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._strips)

    def render_line(self, y: int) -> Strip:
        line = self._strips[y] if y < len(self._strips) else Strip([])
        return line.adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def on_resize(self) -> None:
        self.show(self._make)

    def on_click(self, event: events.Click) -> None:
        x = 0
        for segment in self._strips[event.y] if event.y < len(self._strips) else []:
            if event.x < (x := x + segment.cell_length):
                self.clicked(segment.text)
                return
