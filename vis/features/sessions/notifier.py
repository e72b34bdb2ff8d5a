"""Notifies the user of events in all the sessions that the app follows."""

import os
from collections.abc import Callable
from itertools import chain

from vis.disk.locate import MAIN
from vis.features.sessions import alerts
from vis.kit.services import Urgency
from vis.render.row import shortened
from vis.session.following.open_sessions import OpenSessions
from vis.session.following.status import needs_you
from vis.session.following.work_end import WorkWatch
from vis.session.notices import Notice
from vis.session.session import Session

_TITLE_ROOM = 32
_MARKS = {"waiting": "?", "failed": "✗", "finished": "✓"}


class Notifier:
    def __init__(
        self,
        sessions: OpenSessions,
        tell: Callable[[str, Urgency], None],
        write: Callable[[str], None] | None,
    ) -> None:
        """`tell` shows a notice in the app, and `write` sends escape codes to the terminal, if it may."""
        self._sessions, self._tell, self._write = sessions, tell, write
        self._waiting: dict[Session, str] = {}
        """The sessions that are waiting for the user, each with its text for the window title."""
        self._unseen = ""
        self._title = ""

    def announce(self, shown: Session | None, *, is_in_the_past: bool = False) -> None:
        """Show every session's notices. `shown` is on the screen, and does not ring while in the past."""
        followed, ringing = self._sessions.followed, []
        for session in followed:
            while session.notices:
                notice = session.notices.pop(0)
                severity: Urgency = "information" if notice.kind == "finished" else "warning"
                if session is shown:
                    self._tell(f"{notice.agent_id}: {notice.text}", severity)
                elif notice.kind != "files":
                    self._tell(_named(session, notice), severity)
                if _rings(notice) and not (session is shown and is_in_the_past):
                    ringing.append((session, notice))
        if shown and not is_in_the_past:
            shown.derived(WorkWatch).unseen = None
        if ringing:
            self._ring(ringing)
        self._waiting = {
            each: text for each, text in self._waiting.items() if each in followed and needs_you(each)
        }
        self._show_title()

    def acknowledge(self) -> None:
        """Mark the notices as seen. The title then shows only the sessions that are waiting."""
        self._unseen = ""
        self._show_title()

    def close(self) -> None:
        self._waiting = {}
        self.acknowledge()

    def _ring(self, news: list[tuple[Session, Notice]]) -> None:
        """Ring, and send one notification for each session. A request wins over the end of a turn."""
        latest: dict[Session, str] = {}
        for session, notice in sorted(news, key=lambda pair: pair[1].kind == "waiting"):
            latest[session] = text = _named(session, notice)
            if notice.kind == "waiting":
                self._waiting[session] = f"{_MARKS[notice.kind]} {text}"
            else:
                self._unseen = f"{_MARKS[notice.kind]} {text}"
        codes = (alerts.notification_code(text, os.environ) for text in latest.values())
        if self._write:
            self._write("".join(chain(alerts.BELL, codes)))
            asks = any(notice.kind == "waiting" for _, notice in news)
            alerts.notify_desktop("A session needs you" if asks else "A session has stopped", os.environ)

    def _show_title(self) -> None:
        count, first = len(self._waiting), next(iter(self._waiting.values()), self._unseen)
        title = f"({count}) {first}" if count > 1 else first
        if self._write and title != self._title:
            code = alerts.title_code(title) if title else alerts.RESTORE_TITLE
            self._write(code if self._title else alerts.SAVE_TITLE + code)
            self._title = title


def _rings(notice: Notice) -> bool:
    """A subagent's failure does not ring, because its parent goes on."""
    return notice.kind == "waiting" or (notice.kind != "files" and notice.agent_id == MAIN)


def _named(session: Session, notice: Notice) -> str:
    agent = "" if notice.agent_id == MAIN else f" ({notice.agent_id})"
    return f"{shortened(session.title[:200], _TITLE_ROOM)}{agent}: {notice.text}"
