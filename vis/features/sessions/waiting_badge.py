"""The count of other sessions that need the user, in a session's header."""

import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from vis.disk.errors import SessionError
from vis.disk.files import stamp_of
from vis.disk.liveness import Presence, read_presence
from vis.disk.locate import locate
from vis.features.sessions.home_changes import LOCKS, locked_ids
from vis.kit.host import Extension, Host
from vis.render.row import WARN, Span
from vis.session.following.open_sessions import SessionHandle
from vis.session.following.status import needs_you

LOCK_POLL_SECONDS = 2.0
_MAX_KEPT = 10
"""Up to this many sessions, one that has ended is kept, so that the monitor can still mark it as new."""


def waiting_words(count: int) -> str:
    return f"{count} {'needs' if count == 1 else 'need'} you"


class WaitingBadge(Extension):
    """Follows the sessions that hold a lock, so it works before the monitor has been opened."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._looking = host.background()
        self._handles: dict[str, SessionHandle] = {}
        self._locks: dict[str, object] = {}
        self._next_poll = 0.0
        self._count = 0

    def badge(self) -> Span:
        return (f"? {waiting_words(self._count)}", f"bold {WARN}") if self._count else ""

    def tick(self) -> None:
        host = self.host
        count = sum(needs_you(each) for each in host.sessions.followed if each is not host.session)
        if count != self._count:
            self._count = count
            host.show_header()
        if time.monotonic() >= self._next_poll and not self._looking.is_busy:
            self._next_poll = time.monotonic() + LOCK_POLL_SECONDS
            self._release_ended()
            self._looking.submit(partial(self._newly_open, host.listed_home), self._follow, asked=False)

    def close(self) -> None:
        self._looking.stop()
        if self._handles:
            self.host.sessions.release(*self._handles.values())

    def _newly_open(self, home: Path) -> list[str]:
        """Return the paths of the running sessions whose lock is new."""
        before, paths = self._locks, []
        self._locks = {name: stamp_of(str(home / LOCKS / f"{name}.lock")) for name in locked_ids(home)}
        for name, stamp in self._locks.items():
            if stamp and stamp != before.get(name) and name != self.host.session.id:
                with suppress(SessionError):
                    if read_presence(source := locate(name, home)) is Presence.RUNNING:
                        paths.append(source.files.directory)
                    continue
                self._locks[name] = None  # a new session is locked before it has files
        return paths

    def _follow(self, paths: Collection[str]) -> None:
        for path in set(paths) - self._handles.keys():
            with suppress(SessionError):
                self._handles[path] = self.host.sessions.open(path, Path(path))
                self.host.sessions.follow(self._handles[path], closely=False)

    def _release_ended(self) -> None:
        for path, handle in list(self._handles.items()):
            watch, session = handle.follower.watch, handle.session
            is_kept = watch.unseen and len(self._handles) <= _MAX_KEPT
            if watch.end and not (is_kept or session.liveness.running or session.notices):
                self.host.sessions.release(self._handles.pop(path))
