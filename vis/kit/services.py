"""What a screen may ask of the app."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, Protocol

from vis.kit.host import Host
from vis.kit.panel import Position, Reaction
from vis.session.following.open_sessions import OpenSessions

Urgency = Literal["information", "warning", "error"]
FirstAct = Callable[[Host], Reaction]
"""An action to run as soon as a session's screen is shown."""


class Services(Protocol):
    home: Path
    """The user's own home, where forks go. Sessions from anywhere else are not trusted."""
    listed_home: Path
    """The home whose sessions the monitor shows, and in which ids are looked up."""
    clock: Callable[[], int]
    sessions: OpenSessions

    def open(self, spec: str, position: Position | None = None, first: FirstAct | None = None) -> None: ...
    def open_demo(self) -> None: ...
    def pick_session(self) -> None: ...
    def announce(self) -> None: ...
    def tell(self, text: str, severity: Urgency = "information") -> None: ...
    def copy(self, text: str, what: str) -> None: ...
    def lend_terminal(self, work: Callable[[], None]) -> Exception | None: ...
    def report_error(self, error: Exception) -> str: ...
    def switch_theme(self) -> None: ...
