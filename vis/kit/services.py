"""What a screen may ask of the app."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, Protocol

from vis.kit.host import Host
from vis.kit.panel import Position, Reaction
from vis.session.following.open_sessions import OpenSessions

Urgency = Literal["information", "warning", "error"]
FirstAct = Callable[[Host], Reaction]
"""What a session's screen does as soon as it is up."""


class Services(Protocol):
    home: Path
    """The user's own, where forks go. A session that lies anywhere else is a stranger's."""
    listed_home: Path
    """The one whose sessions the monitor shows, and in which ids are looked up."""
    clock: Callable[[], int]
    sessions: OpenSessions

    def open(self, spec: str, position: Position | None = None, first: FirstAct | None = None) -> None: ...
    def open_demo(self) -> None: ...
    def pick_session(self) -> None: ...
    def announce(self) -> None: ...
    def tell(self, text: str, severity: Urgency = "information") -> None: ...
    def copy(self, text: str, success: str) -> None: ...
    def lend_terminal(self, work: Callable[[], None]) -> Exception | None: ...
    def report_error(self, error: Exception) -> str: ...
    def switch_theme(self) -> None: ...
