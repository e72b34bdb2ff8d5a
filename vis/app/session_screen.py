"""The screen of one session: hands Textual's events and keys to the panes and the controller."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from textual import events
from textual.app import ComposeResult, SystemCommand
from textual.screen import Screen

from vis.app.controller import Controller
from vis.app.keys import GROUPS, NEED_NO_ROWS, NEED_THE_DETAIL, SESSION_KEYS
from vis.app.navigator import Navigator
from vis.app.panes.layout import WIDE
from vis.app.panes.list_pane import ListPane
from vis.app.panes.panes import Panes
from vis.app.panes.reading_pane import ReadingPane
from vis.app.panes.tabs import tab_at
from vis.features.catalogue import PANELS
from vis.kit.panel import Copy, Position, Reaction
from vis.kit.services import FirstAct, Services
from vis.render.blocks import span_text
from vis.render.keys import Key, find_key, shown
from vis.session.following.open_sessions import SessionHandle
from vis.session.scene import Scene
from vis.widgets.hints import HasKeys

_BREAKPOINTS = [(0, "narrow"), (100, "medium"), (WIDE, "wide")]
_TICK_SECONDS = 0.2


class SessionScreen(Screen[None], HasKeys):
    AUTO_FOCUS = "#rows"
    HORIZONTAL_BREAKPOINTS = _BREAKPOINTS

    def __init__(
        self,
        services: Services,
        handle: SessionHandle,
        position: Position | None,
        first: FirstAct | None = None,
    ) -> None:
        super().__init__()
        # Textual would set it only after a first layout, and then style every widget again.
        self.add_class(next(name for least, name in reversed(_BREAKPOINTS) if self.app.size.width >= least))
        self._first = first
        self.session = session = handle.session
        self.navigator = Navigator(session, position or Position(session.source.agent))
        self.panes = Panes(
            self, self.navigator, services.home, SESSION_KEYS, services.report_error, self._enter
        )
        self.host = Controller(self, services, self.panes, handle)
        self.panes.layout.header.clicked = self._header_clicked
        self.panes.layout.list_box.clicked = self._title_clicked
        self.panes.list.widget.arrow_clicked = self._fold
        self.backgrounds = self.panes.backgrounds

    @property
    def main(self) -> ListPane | ReadingPane:
        return self.panes.main

    def compose(self) -> ComposeResult:
        return self.panes.layout.compose()

    def on_mount(self) -> None:
        self._first_panel = self.panes.panel
        self._first_panel.is_first_frame = True
        self.panes.arrive()
        self.call_after_refresh(self._first_paint_done)

    def on_unmount(self) -> None:
        self.host.close()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self.panes.layout.make_room_for(event.widget)
        if event.widget is not self.panes.detail.widget:
            self.panes.show_detail()

    def on_text_selected(self) -> None:
        if text := self.get_selected_text():
            self.host.react(Copy(text))

    def _header_clicked(self, word: str) -> None:
        badged = (each for each in self.panes.extensions.values() if span_text(each.badge()) == word)
        if extension := next(badged, None):
            self.host.perform(extension.badge_clicked, remake=False)
        elif name := tab_at(word):
            self.host.show_panel(name)

    def _title_clicked(self, word: str) -> None:
        if word in PANELS and PANELS[word].key:
            self.host.show_panel(word)
        else:
            self._act_on_row(lambda scene, row: self.main.panel.title_clicked(scene, word))

    @property
    def is_painted(self) -> bool:
        return self.panes.is_painted

    def is_ready_for(self, key: str, *, in_burst: bool) -> bool:
        panes = self.panes
        if not self.is_painted:
            return False
        if panes.was_loading and key not in NEED_NO_ROWS and not panes.has_focus(panes.agents):
            return bool(panes.first_screen and panes.first_screen.takes(key))
        if key in NEED_THE_DETAIL:
            return not any(each.is_awaited for each in (self.backgrounds if in_burst else [panes.detail.job]))
        if not in_burst or key == "quit":
            return True
        in_detail = self.focused is panes.detail.widget
        return not any(
            each.is_awaited for each in self.backgrounds if in_detail or each is not panes.detail.job
        )

    def key_for(self, pressed: str) -> Key[Any] | None:
        """The panel's keys come before those of the screen."""
        if key := find_key(self.main.panel.keys, pressed):
            steps_detail = key.id in ("next", "previous") and self.focused is self.panes.detail.widget
            if key.in_footer or steps_detail or self.panes.has_focus(self.main):
                return Key(key.id, key.default, key.label, lambda _: self._act_on_row(key.act))
        shared = find_key(SESSION_KEYS, pressed)
        return shared and shared._replace(act=lambda _: self._act(shared.act))

    def palette(self) -> Iterator[SystemCommand]:
        for key in self.panes.panel.keys:
            yield SystemCommand(key.description, shown(key.names), partial(self._act_on_row, key.act))
        for each in SESSION_KEYS:
            if each not in GROUPS["Moving"]:
                yield SystemCommand(each.description, shown(each.names), partial(self._act, each.act))

    def _act(self, act: Callable[[Controller], Reaction]) -> None:
        self.host.perform(partial(act, self.host), remake=False)

    def _fold(self) -> None:
        if key := next((each for each in self.main.panel.keys if each.id == "fold"), None):
            self._act_on_row(key.act)

    def _act_on_row(self, act: Callable[[Scene, Any], Reaction]) -> None:
        if scene := self.main.scene:
            self.host.perform(partial(act, scene, self.main.row))

    def _enter(self) -> None:
        self._act_on_row(self.main.panel.enter)

    def _first_paint_done(self) -> None:
        """Start the work that the first frame did not need."""
        self.panes.is_painted, self._first_panel.is_first_frame = True, False
        self.panes.list.widget.redraw()
        self.host.follow()
        self.panes.show_detail()
        self.set_interval(_TICK_SECONDS, self._tick)
        first, self._first = self._first, None
        if first:
            self._act(first)

    def _tick(self) -> None:
        for extension in list(self.panes.extensions.values()):
            extension.tick()
