"""The layout that the monitor and its search share: a line to type in, a list, and a preview below it."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Input

from vis.kit.job import BackgroundJob
from vis.kit.services import Services
from vis.render.keys import Key
from vis.widgets.detail_pane import DetailPane
from vis.widgets.fixed_lines import Lines
from vis.widgets.hints import Footer, HasKeys, Hint, OwnKeys, is_text
from vis.widgets.line_scroller import border_text
from vis.widgets.row_list import RowList


class PreviewSlot(NamedTuple):
    pane: DetailPane
    job: BackgroundJob
    """Makes the pane's content."""


class ListScreen(Screen[None], HasKeys):
    DEFAULT_CSS = """
    ListScreen Input, ListScreen Input:focus {
        height: 1; border: none; padding: 0 1; background: $foreground 6%;
    }
    ListScreen #shelf, ListScreen DetailPane {
        border: round $foreground 25%;
        border-title-color: $foreground;
        border-subtitle-color: $foreground 70%;
    }
    ListScreen #shelf { border: round $primary; height: 3fr; }
    ListScreen #previews { height: 2fr; layout: grid; }
    ListScreen #previews DetailPane { height: 100%; }
    ListScreen DetailPane.selected { border: round $primary; }
    """
    AUTO_FOCUS = "Input"
    KEYS: ClassVar[OwnKeys] = [
        Key("list_down", "down ctrl+n", "Down", lambda self: self.rows.action_move(1)),
        Key("list_up", "up", "Up", lambda self: self.rows.action_move(-1)),
        Key("list_page_down", "pagedown", "A page down", lambda self: self.rows.action_page(1)),
        Key("list_page_up", "pageup", "A page up", lambda self: self.rows.action_page(-1)),
    ]

    def __init__(self, services: Services, placeholder: str) -> None:
        super().__init__()
        self.services = services
        self.previews = BackgroundJob(self, services.report_error)
        self.backgrounds: list[object] = [self.previews]
        self.typed = Input(placeholder=placeholder)
        self.typed.cursor_blink = False  # each blink is a frame, on a screen that is left open for hours
        self.rows = RowList(id="sessions", on_choose=self.choose, on_move=self.moved)
        self.preview = DetailPane(services.report_error, id="preview")
        self.rows.can_focus = self.preview.can_focus = False
        self.heading, self._footer = Lines(id="columns"), Footer()
        self._box = Container(self.heading, self.rows, id="shelf")
        self.preview_area = Container(self.preview, id="previews")
        self._framed: object = None

    def compose(self) -> ComposeResult:
        yield self.typed
        yield Container(self._box, self.preview_area, id="body")
        yield self._footer

    def add_preview(self) -> PreviewSlot:
        pane, job = DetailPane(self.services.report_error), BackgroundJob(self, self.services.report_error)
        pane.can_focus = False
        self.preview_area.mount(pane)
        self.backgrounds.append(job)
        return PreviewSlot(pane, job)

    def choose(self) -> None:
        raise NotImplementedError

    def moved(self) -> None:
        raise NotImplementedError

    def key_for(self, pressed: str) -> Key[Any] | None:
        """A character is a key only where it would begin the text. `=` begins no word, so it always is."""
        is_typing = self.typed.selected_text != self.typed.value
        return None if is_typing and is_text(pressed) and pressed != "=" else super().key_for(pressed)

    def frame(self, title: str, remark: str, hints: Sequence[Hint]) -> None:
        """Set the border's texts and the footer, only if they changed: that repaints the whole list."""
        if self._framed != (title, remark, hints):
            self._framed = title, remark, hints
            self._box.border_title, self._box.border_subtitle = border_text(title), border_text(remark)
            self._footer.offer(hints)
