"""Work that runs off the UI thread, and can report its progress and be cancelled."""

import threading
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Protocol, TypeVar

from vis.disk.errors import SessionError

T = TypeVar("T")
_Request = tuple[Callable[[], Any], Callable[[Any], None]]

_PROGRESS_SECONDS = 0.2
_LATEST_START_SECONDS = 0.1
_REST_PER_WORK = 9


class Cancelled(SessionError):
    """Raised inside work that was told to stop."""


class _JobOwner(Protocol):
    """The screen on whose thread the results arrive."""

    def call_later(self, callback: Callable[[], Any], /) -> object: ...
    def call_after_refresh(self, callback: Callable[[], Any], /) -> object: ...
    def set_timer(self, seconds: float, callback: Callable[[], Any], /) -> object: ...
    def set_interval(self, seconds: float, callback: Callable[[], Any], /) -> Any: ...


class BackgroundJob:
    """Runs one piece of work at a time. Of the requests that wait, only the latest is kept.

    It uses a daemon thread: Textual waits for its own workers on exit, which would delay quitting.
    """

    def __init__(
        self,
        owner: _JobOwner,
        on_error: Callable[[Exception], object],
        on_progress: Callable[[], object] | None = None,
    ) -> None:
        """`on_progress` is called on the UI thread, five times a second during work and once after it."""
        self._owner, self._on_error, self._on_progress = owner, on_error, on_progress
        self.progress = ""
        """What the running work last reported."""
        self.is_stopping = False
        self._running: _Request | None = None
        self._waiting: _Request | None = None
        self._awaited: _Request | None = None
        self._is_result_wanted = False
        self._thread = threading.Thread()
        self._timer: Any = None
        self._rests_until = 0.0

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    @property
    def is_awaited(self) -> bool:
        """Whether the user waits for a result. Keys that were typed ahead wait for it too."""
        return self._awaited is not None

    @property
    def is_rested(self) -> bool:
        """Whether work that repeats may run again without taking over a processor."""
        return not self.is_busy and time.monotonic() >= self._rests_until

    def submit(self, work: Callable[[], T], done: Callable[[T], None], *, asked: bool = True) -> None:
        """Run `work`, and then `done` on the UI thread. This replaces work that has not started.

        Pass `asked=False` for work that keys should not wait for, such as the refresh of a live session.
        """
        replaces_awaited = self._waiting is not None and self._waiting is self._awaited
        self._waiting = work, done
        if asked or replaces_awaited:
            self._awaited = self._waiting
        if self._running is None:
            self._start()

    def report(self, progress: str) -> None:
        """For the work to call as it goes. Raises Cancelled once it should stop."""
        if self.is_stopping:
            raise Cancelled("it was cancelled")
        self.progress = progress

    def stop(self) -> bool:
        """Tell the running work to stop. What it returns still arrives. Returns whether there was any."""
        was_running, self.is_stopping = self.is_busy and not self.is_stopping, True
        return was_running

    def cancel(self, *, wait_seconds: float = 0) -> None:
        """Stop the running work, and drop its result and any waiting work."""
        self.stop()
        self._waiting, self._awaited, self._is_result_wanted = None, None, False
        if wait_seconds and self._thread.is_alive():
            self._thread.join(wait_seconds)

    def _start(self) -> None:
        self._running, self._waiting = self._waiting, None
        self._is_result_wanted, self.is_stopping, self.progress = True, False, ""
        if self._running:
            self._thread = threading.Thread(target=self._run, args=self._running, daemon=True)
            # Start after the next frame, which would otherwise share the interpreter with this work.
            # Textual leaves that call with the top screen, so it is lost if a dialog closes first.
            start = cache(self._thread.start)
            self._owner.call_after_refresh(start)
            self._owner.set_timer(_LATEST_START_SECONDS, start)
            if self._on_progress:
                self._timer = self._owner.set_interval(_PROGRESS_SECONDS, self._on_progress)

    def _run(self, work: Callable[[], T], done: Callable[[T], None]) -> None:
        began = time.monotonic()
        try:
            outcome: Callable[[], object] = partial(done, work())
        except Cancelled:
            outcome = _nothing
        except Exception as error:
            outcome = partial(self._on_error, error)
        self._rests_until = rest_after(began)
        self._owner.call_later(partial(self._finish, outcome))

    def _finish(self, outcome: Callable[[], object]) -> None:
        if self._awaited is self._running:
            self._awaited = None
        if self._timer:
            self._timer.stop()
        try:
            if self._is_result_wanted:
                outcome()
        except Exception as error:
            self._on_error(error)
        self._start()
        if self._on_progress:
            self._on_progress()


def rest_after(began: float) -> float:
    """When (`time.monotonic`) work that has just ended may run again, so that it uses a tenth of a core."""
    now = time.monotonic()
    return now + (now - began) * _REST_PER_WORK


def _nothing() -> None:
    pass
