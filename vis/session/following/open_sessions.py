"""The owner of the app's sessions: it opens them, follows all on one thread, and closes them."""

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from vis.disk.liveness import wall_clock
from vis.disk.locate import SessionSource, locate
from vis.session import collector
from vis.session.following.throttle import RefreshThrottle
from vis.session.following.watcher import Follower, changed_paths
from vis.session.session import Session

_PROGRESS_SECONDS = 0.2


class SessionHandle:
    """A reference to an open session. The session stays open until all of its handles are released."""

    def __init__(self, follower: Follower) -> None:
        self.follower = follower
        self.session = follower.session
        self.wake: Callable[[], object] | None = None
        self.is_close = True
        self._woken_at = 0.0
        self._is_armed = True

    def rearm(self) -> None:
        """Allow the next `wake` call. Call this before reading the session, so that wakes cannot pile up."""
        self._is_armed = True

    def ring(self, pause: float) -> None:
        if self.wake and self._is_armed and time.monotonic() >= self._woken_at + pause:
            self._is_armed, self._woken_at = False, time.monotonic()
            self.wake()


class OpenSessions:
    """The app's sessions, for use from one thread. `on_error` and `wake` run on the following thread."""

    def __init__(
        self, on_error: Callable[[Exception], object], clock: Callable[[], int] = wall_clock
    ) -> None:
        self._on_error = on_error
        self.clock = clock
        self._holds: tuple[SessionHandle, ...] = ()
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()
        self._has_garbage = False

    @property
    def followed(self) -> list[Session]:
        return list(dict.fromkeys(hold.session for hold in self._holds if hold.wake))

    def open(self, spec: str, home: Path, *, news_after: int | None = None) -> SessionHandle:
        """Hold a session, reading no journal yet. One that is open already is shared. Raises SessionError.

        Its load gives notices of what has happened since `news_after`.
        """
        source = locate(spec, home)
        same = (hold.session for hold in self._holds if _identity(hold.session.source) == _identity(source))
        if (session := next(same, None)) is None:
            session = Session(source, assume_running=True, clock=self.clock)
            session.news_after = news_after or session.news_after
        return self.hold(session)

    def hold(self, session: Session) -> SessionHandle:
        """Return another handle to an open session, or take over one that was opened elsewhere."""
        followers = (hold.follower for hold in self._holds if hold.session is session)
        hold = SessionHandle(next(followers, None) or Follower(session))
        self._holds += (hold,)
        return hold

    def follow(
        self, hold: SessionHandle, wake: Callable[[], object] = lambda: None, *, closely: bool = True
    ) -> None:
        """Load the session and keep it up to date. `wake` says that it may have changed, or time passed.

        One that is not followed `closely` costs next to nothing, and wakes nobody, while it is quiet.
        """
        hold.wake, hold.is_close = wake, closely
        self._restart()

    def release(self, *holds: SessionHandle) -> None:
        """Release these handles, and close the sessions that have none left."""
        self._holds = tuple(hold for hold in self._holds if hold not in holds)
        for session in {hold.session for hold in holds} - {hold.session for hold in self._holds}:
            session.close()
            self._has_garbage = True
        self._restart()

    def close(self) -> None:
        """Close all, and wait briefly: a watcher still in its native code at exit would abort the process."""
        self.release(*self._holds)
        if self._thread:
            self._thread.join(timeout=1)

    def _restart(self) -> None:
        """Start a new thread in place of the last, because folders cannot be added to a running watch."""
        self._stop.set()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(self._thread, self._stop), daemon=True)
        self._thread.start()

    def _run(self, previous: threading.Thread | None, stop: threading.Event) -> None:
        if previous:
            previous.join()
        followers = list(dict.fromkeys(hold.follower for hold in self._holds if hold.wake))
        if stop.is_set() or not followers:
            return
        for each in followers:
            each.is_close = any(hold.wake and hold.is_close for hold in self._holds if hold.follower is each)
        if self._has_garbage:  # collect now, as the next load would freeze it
            self._has_garbage = False
            collector.free_dropped()
        throttle = RefreshThrottle()
        for paths in changed_paths([each.session for each in followers], stop):
            for each in followers:
                each.notice(paths)
            while not stop.is_set() and sum(map(self._step, followers)):
                pass  # a slice for each in turn, so that a long load holds up no other session
            if (rest := throttle.rest()) and paths:
                stop.wait(rest)

    def _step(self, follower: Follower) -> bool:
        session = follower.session
        loaded, reread = session.loaded_count, session.reread_count
        before = _version(follower)
        try:
            with collector.paused():
                if not follower.step():
                    return False
                is_loading = session.loaded_count < len(session.agents)
                if session.reread_count != reread:
                    collector.free_dropped()
                if is_loading or session.loaded_count != loaded:
                    collector.keep_all()  # collecting among the trees would delay keys
            for hold in self._holds:
                if hold.follower is follower and (hold.is_close or _version(follower) != before):
                    hold.ring(_PROGRESS_SECONDS if is_loading and hold.is_close else 0)
        except Exception as error:
            self._on_error(error)
        return True


def _version(follower: Follower) -> object:
    session = follower.session
    return session.revision, session.state, session.liveness, session.deleted, follower.watch.end


def _identity(source: SessionSource) -> tuple[str, str]:
    return os.path.realpath(source.files.root), source.journal(source.agent)
