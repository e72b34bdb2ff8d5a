"""The app: opens sessions, and owns what is the same on every screen."""

import os
import sys
import weakref
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events
from textual.app import App, SuspendNotSupported, SystemCommand
from textual.keys import REPLACED_KEYS, key_to_character
from textual.notifications import SeverityLevel
from textual.screen import Screen

from vis.app import themes
from vis.app.clipboard import CLIPBOARD, MAX_OSC_52_BYTES, copy_text
from vis.app.crash import describe_error
from vis.app.terminal import run_in_foreground, stop_until_foreground
from vis.app.textual_internals import BaseApp
from vis.app.typeahead import ORDERED, Typeahead
from vis.disk.errors import SessionError
from vis.disk.liveness import wall_clock
from vis.features.sessions.notifier import Notifier
from vis.kit.panel import Position
from vis.kit.services import FirstAct
from vis.render.keys import Key, shown_key
from vis.render.sanitise import one_line
from vis.session.following.open_sessions import OpenSessions, SessionHandle
from vis.session.session import Session
from vis.widgets.hints import HasKeys, OwnKeys

if TYPE_CHECKING:
    from vis.app.session_screen import SessionScreen

_MONITOR = "monitor"
_MAX_NOTICE = 300


class KimiVis(BaseApp, HasKeys):
    TITLE = "kimi-vis"
    CSS_PATH = "app.tcss"
    NOTIFICATION_TIMEOUT = 4
    ENABLE_COMMAND_PALETTE = False  # Textual would bind a key that cannot be changed
    KEYS: ClassVar[OwnKeys] = [
        Key("palette", "ctrl+p", "Command palette", lambda self: self.show_palette()),
        Key(
            "suspend",
            "ctrl+z",
            "Suspend; fg in the shell comes back",
            lambda self: self.action_suspend_process(),
        ),
    ]

    def __init__(
        self,
        home: Path,
        session: Session | None = None,
        position: Position | None = None,
        *,
        listed_home: Path | None = None,
        clock: Callable[[], int] = wall_clock,
        rings: bool = True,
        theme: str = "auto",
    ) -> None:
        """Without a session it starts in the monitor. `rings` allows the bell and desktop notifications."""
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.home = home
        self.listed_home = listed_home or home
        self.clock = clock
        self.errors = []
        self._reported: set[str] = set()
        self.sessions = OpenSessions(self.report_error, clock)
        self._notifier = Notifier(self.sessions, self.tell, self.write_codes if rings else None)
        self._first = (session, position)
        self._session_screen: SessionScreen | None = None
        self.typeahead = Typeahead(self, self._deliver, self.key_id)
        # Skip the watchers: each would parse every stylesheet again.
        self.set_reactive(App.ansi_theme_dark, themes.ANSI_DARK)
        self.set_reactive(App.ansi_theme_light, themes.ANSI_LIGHT)
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        on_light = os.environ.get("COLORFGBG", "").endswith((";7", ";15"))
        is_light = theme == "light" or (theme == "auto" and on_light)
        self.theme = self._styled_for = (themes.LIGHT if is_light else themes.DARK).name
        self.stylesheet.set_variables(self.get_css_variables())

    def refresh_css(self, animate: bool = True) -> None:
        """Parse the stylesheets again only if the theme has changed since the start."""
        if self._styled_for != self.theme:
            self._styled_for = self.theme
            super().refresh_css(animate)

    def on_mount(self) -> None:
        self.call_later(self._show_first_screen)  # Textual throws away what is drawn while the app mounts

    def _show_first_screen(self) -> None:
        session, position = self._first
        self._first = (None, None)
        if session:
            self._show_session(self.sessions.hold(session), position)
        else:
            self.pick_session()

    def on_unmount(self) -> None:
        self._notifier.close()
        self.sessions.close()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, ORDERED) and not event.is_forwarded:
            await self.typeahead.take(event)
        else:
            await super().on_event(event)

    async def _deliver(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            self.app_focus = True
            self.clear_notifications()
            self._notifier.acknowledge()
            if found := self._find_key(event):
                owner, key = found
                try:
                    key.act(owner)
                except Exception as error:
                    self.report_error(error)
                return
        await super().on_event(event)

    def _find_key(self, event: events.Key) -> tuple[HasKeys, Key[Callable[[Any], object]]] | None:
        character = key_to_character(REPLACED_KEYS.get(event.key, event.key)) or ""
        pressed = character if character.isprintable() and character.strip() else event.key
        for owner in (self.screen, self.focused, self) if self.screen_stack else ():
            if isinstance(owner, HasKeys) and (key := owner.key_for(pressed)):
                return owner, key
        return None

    def key_id(self, event: events.Key) -> str:
        """The id of what the key would do now. Ctrl+C is Textual's own, and goes by its name."""
        return found[1].id if (found := self._find_key(event)) else event.key if event.key == "ctrl+c" else ""

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Switch off Textual's own Tab and Shift+Tab, which would act once ours are rebound."""
        return action not in ("focus_next", "focus_previous")

    def show_palette(self) -> None:
        from textual.command import CommandPalette

        if not isinstance(self.screen, CommandPalette):
            self.push_screen(CommandPalette())

    def open(self, spec: str, position: Position | None = None, first: FirstAct | None = None) -> None:
        """Show another session in place of the monitor and of the one that is open."""
        try:
            handle = self.sessions.open(spec, self.listed_home)
        except SessionError as error:
            self.tell(str(error), "error")
            return
        below = self._session_screen
        stays = below is not None and below.session is handle.session and position is None and first is None
        while len(self.screen_stack) > 1 + stays:
            self.pop_screen()
        if stays:
            self.sessions.release(handle)
        else:
            self._show_session(handle, position, first)

    def _show_session(
        self, handle: SessionHandle, position: Position | None, first: FirstAct | None = None
    ) -> None:
        from vis.app.session_screen import SessionScreen  # the monitor opens without it

        self._session_screen = SessionScreen(self, handle, position, first)
        self.push_screen(self._session_screen)

    def announce(self) -> None:
        """Tell the user what has happened in the followed sessions."""
        if (screen := self._session_screen) and not self.is_screen_installed(self.screen):
            position = screen.navigator.position
            self._notifier.announce(screen.session, is_in_the_past=bool(position.at or position.branch))
        else:
            self._notifier.announce(None)

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        self.notify(one_line(text[:_MAX_NOTICE]), severity=severity, markup=False)

    def copy(self, text: str, what: str) -> None:
        places, size = copy_text(text), len(text.encode())
        if CLIPBOARD not in places and size <= MAX_OSC_52_BYTES:
            self.copy_to_clipboard(text)
        if places:
            self.tell(f"Copied to {' and '.join(places)}: {what}")
        elif size <= MAX_OSC_52_BYTES:
            self.tell(f"Asked the terminal to copy (not all do): {what}")
        else:
            limit = f"{size:,} bytes, and not every terminal takes over {MAX_OSC_52_BYTES:,}"
            pager = shown_key("pager", "o")
            self.tell(f"Not copied: it is {limit}. {pager} opens it in the pager.", "warning")

    def lend_terminal(self, work: Callable[[], None]) -> Exception | None:
        """Suspend the app while `work` uses the terminal. Returns the error, if it could not run."""
        failure: Exception | None = None
        try:
            with self.suspend():
                try:
                    work()
                except (OSError, ValueError) as error:
                    failure = error  # raised through `suspend`, it would leave the terminal suspended
                self.typeahead.drop()
        except SuspendNotSupported as error:
            failure = error
        return failure

    def run_program(self, command: list[str], cwd: str, environment: dict[str, str]) -> None:
        """Give the terminal to a program until it ends."""

        def run() -> None:
            if status := run_in_foreground(command, cwd=cwd, env=environment):
                self.tell(f"{command[0]} ended with status {status}", "warning")

        if failure := self.lend_terminal(run):
            self.tell(f"Cannot run {command[0]}: {failure}", "error")

    def report_error(self, error: Exception) -> str:
        """Record a bug, from any thread. Returns a message to show in place of the failed part."""
        message = describe_error(error)
        if message not in self._reported:
            self._reported.add(message)
            self.errors.append(error)
            self.tell(message, "error")
        return message

    def open_demo(self) -> None:
        from vis.demo.play import staged_demo

        stage = ExitStack()
        _, directory = stage.enter_context(staged_demo(self.clock(), live=True))
        weakref.finalize(self, stage.close)  # at the latest when the process ends
        self.open(str(directory))

    def pick_session(self) -> None:
        from vis.features.sessions.screen import Monitor

        if not self.is_screen_installed(_MONITOR):
            self.install_screen(Monitor(self), _MONITOR)
        self.push_screen(_MONITOR)

    def action_suspend_process(self) -> None:
        if sys.platform == "win32" or self.lend_terminal(stop_until_foreground):
            self.tell("The app cannot be suspended here.")

    def switch_theme(self) -> None:
        self.theme = (themes.LIGHT if self.current_theme.dark else themes.DARK).name

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        shown = self._session_screen
        return shown.palette() if shown and screen is shown else ()
