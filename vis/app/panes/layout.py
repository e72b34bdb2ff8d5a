"""The widgets of the session screen, which of them are shown, and which has the focus."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widget import Widget

from vis.widgets.detail_pane import DetailPane
from vis.widgets.fixed_lines import Lines
from vis.widgets.hints import Footer
from vis.widgets.line_scroller import border_text
from vis.widgets.titled_box import TitledBox

WIDE = 130
"""From this width, the detail stands beside the list."""
_LEAST_ROWS = 5


class PaneLayout:
    """It sets classes on the screen, and `app.tcss` does the rest."""

    def __init__(
        self, screen: Screen[None], rows: Widget, reader: Widget, agents: Widget, detail: DetailPane
    ) -> None:
        self._screen, self._rows, self._reader = screen, rows, reader
        self.agents, self.detail = agents, detail
        self.header, self.banner, self.footer = Lines(id="header"), Lines(id="banner"), Footer()
        self.list_box = TitledBox(self.banner, rows, reader, id="list")
        self._titles: dict[Widget, tuple[str, str]] = {}
        self._row_count = 0
        self.list_box.resized = lambda: self.fit_list(self._row_count)

    def compose(self) -> ComposeResult:
        yield self.header
        yield Container(self.list_box, Container(self.agents, self.detail, id="side"), id="panes")
        yield self.footer

    @property
    def _main(self) -> Widget:
        return self._reader if self._screen.has_class("reading") else self._rows

    def focus(self, pane: Widget) -> None:
        self.make_room_for(pane)
        self._screen.set_focus(pane)

    def focus_main(self) -> None:
        self.focus(self._main)

    def cycle_focus(self, direction: int) -> None:
        panes = [self._main, self.detail, *([] if self._screen.has_class("one-agent") else [self.agents])]
        index = next((index for index, pane in enumerate(panes) if pane is self._screen.focused), 0)
        self.focus(panes[(index + direction) % len(panes)])

    def make_room_for(self, pane: Widget) -> None:
        """Show a pane that a narrow screen hides."""
        for name in ("agents", "detail"):
            self._screen.set_class(pane.id == name, f"in-{name}")

    def toggle_maximised(self) -> None:
        self._screen.toggle_class("maximised")
        self.fit_list(self._row_count)

    def fit_list(self, row_count: int) -> None:
        """A short list above the detail takes only the lines that it needs. With 0, it takes its share."""
        self._row_count, screen = row_count, self._screen
        is_stacked = screen.app.size.width < WIDE or screen.has_class("detail-below")
        fits = row_count and is_stacked and not screen.has_class("maximised")
        needed = max(row_count, _LEAST_ROWS) + self.banner.line_count + 2
        self.list_box.styles.max_height = min(needed, screen.app.size.height) if fits else None

    def restore(self) -> bool:
        """Show all panes again. Returns whether one had the whole screen."""
        if was_maximised := self._screen.has_class("maximised"):
            self.toggle_maximised()
            self.focus_main()
        return was_maximised

    def set_titles(self, widget: Widget, title: str, subtitle: str) -> None:
        """Set a border's texts only if they changed, since that repaints all inside it."""
        if self._titles.get(widget) != (title, subtitle):
            self._titles[widget] = title, subtitle
            widget.border_title, widget.border_subtitle = border_text(title), border_text(subtitle)
