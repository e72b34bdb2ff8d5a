"""What a feature may ask of the session screen, for keys that work in every panel."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeVar

from vis.kit.job import BackgroundJob
from vis.kit.panel import TURNS, Panel, Place, Position, Reaction
from vis.render.row import Highlight, Span
from vis.session.following.open_sessions import OpenSessions
from vis.session.scene import Scene
from vis.session.session import Session

T = TypeVar("T")
P = TypeVar("P", bound=Panel[Any])
E = TypeVar("E", bound="Extension")


class Host(Protocol):
    """The session screen. `scene` is None while its agent is being read; `row` is under the cursor."""

    @property
    def session(self) -> Session: ...
    @property
    def home(self) -> Path: ...
    @property
    def listed_home(self) -> Path: ...
    @property
    def sessions(self) -> OpenSessions: ...
    @property
    def position(self) -> Position: ...
    @property
    def scene(self) -> Scene | None: ...
    @property
    def panel(self) -> Panel[Any]: ...
    @property
    def row(self) -> Any | None: ...
    @property
    def selected_text(self) -> str: ...
    def panel_of(self, kind: type[P]) -> P: ...
    def extension(self, kind: type[E]) -> E: ...
    def react(self, reaction: Reaction) -> None: ...
    def go(self, place: Place, *, remember: bool = True, panel: str = TURNS) -> None: ...
    def warn(self, text: str) -> None: ...
    def highlight(self, pattern: Highlight | None) -> None: ...
    def show_header(self) -> None: ...
    def background(self, on_progress: Callable[[], object] | None = None) -> BackgroundJob: ...
    def open_beside(self, spec: str) -> Session:
        """Another session, loaded in the background and followed for as long as this one is open."""


class Extension:
    """A feature's state on one session screen. `Host.extension` makes it on first use."""

    badge_panel = ""
    """If set, the badge stands on the tab of this panel."""

    def __init__(self, host: Host) -> None:
        self.host = host

    def badge(self) -> Span:
        """The text that the extension adds to the header."""
        return ""

    def badge_clicked(self) -> Reaction:
        return None

    def remark(self) -> str:
        """The text that the extension adds to the list's lower border."""
        return ""

    def tick(self) -> None:
        """Called five times a second."""

    def cancel(self) -> bool:
        """Called for Esc: cancel running work. Returns whether there was any."""
        return False

    def close(self) -> None:
        """Called when the screen closes."""
