"""Carries out what keys ask for on the session screen. It is the `Host` that features see."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from textual.screen import Screen

from vis.app.navigator import Navigator
from vis.app.panes.panes import Panes
from vis.disk.errors import SessionError
from vis.features.catalogue import ALWAYS_ON
from vis.kit.host import E, Host, T
from vis.kit.panel import (
    TURNS,
    Ask,
    Checklist,
    Choose,
    Copy,
    Focus,
    Open,
    Panel,
    Place,
    Position,
    Reaction,
    Show,
    Work,
)
from vis.kit.services import Services
from vis.render import figures
from vis.render.blocks import blocks_text
from vis.render.row import Highlight
from vis.render.sanitise import plain
from vis.session.following.open_sessions import SessionHandle
from vis.session.scene import Scene
from vis.session.session import Session


class Controller:
    def __init__(self, screen: Screen[None], services: Services, panes: Panes, handle: SessionHandle) -> None:
        self.app, self.services, self.panes = screen.app, services, panes
        self._wake = partial(screen.call_later, self._catch_up)
        self._handles = [handle]
        self.sessions, self.listed_home = services.sessions, services.listed_home
        self.navigator, self.session, self.home = panes.navigator, panes.session, services.home
        self.panel_of, self.background, self.show_header = panes.panel_of, panes.background, panes.show_header

    @property
    def position(self) -> Position:
        return self.navigator.position

    @property
    def scene(self) -> Scene | None:
        return self.navigator.scene

    @property
    def panel(self) -> Panel[Any]:
        return self.panes.panel

    @property
    def row(self) -> Any | None:
        return self.panes.main.row

    @property
    def selected_text(self) -> str:
        return self.app.screen.get_selected_text() or ""

    def extension(self, kind: type[E]) -> E:
        if kind not in self.panes.extensions:
            self.panes.extensions[kind] = kind(self)
        return cast(E, self.panes.extensions[kind])

    def follow(self) -> None:
        self.services.sessions.follow(self._handles[-1], self._wake)

    def open_beside(self, spec: str) -> Session:
        self._handles.append(self.services.sessions.open(spec, self.services.listed_home))
        self.follow()
        return self._handles[-1].session

    def close(self) -> None:
        for extension in self.panes.extensions.values():
            extension.close()
        self.services.sessions.release(*self._handles)

    def _catch_up(self) -> None:
        session = self.session
        for handle in self._handles:
            handle.rearm()
        self.services.announce()
        if session.loaded_count == len(session.agents):
            for load in ALWAYS_ON:
                self.extension(load())
        self.panes.catch_up()
        if self._handles[1:]:
            self.show_header()

    def perform(self, act: Callable[[], Reaction], *, remake: bool = True) -> None:
        """React to what `act` returns. An error in it must not end the app."""

        def work() -> None:
            if (reaction := _attempt(act)) is not None or remake:
                self.react(reaction)

        self.panes.main.guarded(work, None)

    def react(self, reaction: Reaction) -> None:
        from vis.widgets.dialogs import Checks, Choice, TextDialog, TextEntry

        match reaction:
            case Place():
                self.go(reaction)
            case Position():
                self.navigator.position = reaction
                self.panes.arrive()
                self.panes.layout.focus(self.panes.main.widget)
            case Choose(title, options):
                self._ask(Choice(title, [label for label, _ in options]), lambda index: options[index][1]())
            case Checklist(heading, hint, checked, draw, confirmed, cancelled):
                self.app.push_screen(
                    Checks(heading, hint, checked, draw),
                    lambda answer: cancelled() if answer is None else self.perform(lambda: confirmed(answer)),
                )
            case Ask(title, then, text):
                self._ask(TextEntry(title, text), then)
            case Show(detail, confirm):
                self._ask(TextDialog(detail), lambda _: confirm() if confirm else None)
            case Copy(text, what):
                text = plain(text)
                self.services.copy(text, what or figures.count(len(text), "character"))
            case Work(run):
                self.background().submit(lambda: _attempt(run), self.react)
            case Open(spec, position, then):
                self.services.open(spec, position, partial(_find_in, then) if then else None)
            case Focus.DETAIL:
                self.panes.layout.focus(self.panes.detail.widget)
            case str():
                self.services.tell(reaction)
            case _:
                self.panes.remake_rows(reaction)

    def _ask(self, dialog: Screen[T | None], then: Callable[[T], Reaction]) -> None:
        self.app.push_screen(
            dialog, lambda answer: None if answer is None else self.perform(lambda: then(answer))
        )

    def go(self, place: Place, *, remember: bool = True, panel: str = TURNS) -> None:
        self.app.clear_notifications()
        self.navigator.go(place, remember=remember)
        self.show_panel(panel)

    def warn(self, text: str) -> None:
        self.services.tell(text, "warning")

    def highlight(self, pattern: Highlight | None) -> None:
        for pane in (self.panes.main.widget, self.panes.detail.widget):
            pane.highlight(pattern)

    def move(self, move: Callable[[Navigator], str | None]) -> None:
        """Change the position. If `move` cannot, it returns the reason."""
        if refusal := move(self.navigator):
            self.services.tell(refusal)
        else:
            self.panes.arrive()

    def show_panel(self, name: str) -> None:
        self.react(self.position._replace(panel=name))

    def visit_agents(self) -> None:
        panes = self.panes
        if len(self.session.agents) == 1:
            self.services.tell("This session has no subagents.")
        else:
            panes.layout.focus((panes.main if panes.has_focus(panes.agents) else panes.agents).widget)

    def back(self) -> None:
        panes = self.panes
        if not panes.has_focus(panes.main):
            panes.layout.focus(panes.main.widget)
        elif any(each.cancel() for each in panes.extensions.values()):
            panes.show_header()
        elif stepped := self.panel.step_out():
            self.react(stepped)
        elif self.navigator.back():
            panes.arrive()
        elif self.panel.clear_filter():
            panes.remake_rows()
        elif self.position.panel != TURNS:
            self.show_panel(TURNS)
        elif parent := self.session.parent(self.position.agent_id):
            self.navigator.show_agent(parent.id)
            panes.arrive()

    def page_detail(self) -> None:
        from vis.app.pager import page

        if detail := self.panes.detail.widget.detail:
            page(self.services, blocks_text(detail.blocks))

    def copy_detail(self) -> None:
        if detail := self.panes.detail.widget.detail:
            self.react(Copy(blocks_text(detail.blocks) if detail.copy is None else detail.copy))


def _find_in(find: Callable[[Session], Reaction], host: Host) -> Reaction:
    return Work(partial(find, host.session))


def _attempt(act: Callable[[], Reaction]) -> Reaction:
    try:
        return act()
    except SessionError as error:
        return str(error)
