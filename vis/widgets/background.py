"""Work off the UI thread, of which only the latest request matters."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from textual.message_pump import MessagePump

T = TypeVar("T")
Job = tuple[Callable[[], Any], Callable[[Any], None]]


class Background:
    """A daemon thread for work. Textual's workers would be waited for on exit, and hold up `q`."""

    def __init__(self, owner: MessagePump, on_error: Callable[[Exception], object]) -> None:
        self._owner = owner
        self._on_error = on_error
        self._running: Job | None = None
        self._waiting: Job | None = None
        self._wanted = False
        self._awaited: Job | None = None

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    @property
    def is_awaited(self) -> bool:
        """Whether work that the user asked for has yet to show. Keys that were typed ahead wait for it."""
        return self._awaited is not None

    def submit(self, work: Callable[[], T], done: Callable[[T], None], *, asked: bool = True) -> None:
        """`done` is called on the UI thread. Work that has not started yet is dropped for this.

        Work that only keeps the screen up to date is not `asked` for: a live session has no end of it.
        """
        replaces_awaited = self._waiting is not None and self._waiting is self._awaited
        self._waiting = work, done
        if asked or replaces_awaited:
            self._awaited = self._waiting
        if self._running is None:
            self._start()

    def cancel(self) -> None:
        """Drop what waits, and the result of what runs."""
        self._waiting, self._awaited, self._wanted = None, None, False

    def _start(self) -> None:
        self._running, self._waiting, self._wanted = self._waiting, None, True
        if self._running:
            # After the key has painted, which would otherwise share the interpreter with this work.
            self._owner.call_after_refresh(
                threading.Thread(target=self._run, args=self._running, daemon=True).start
            )

    def _run(self, work: Callable[[], T], done: Callable[[T], None]) -> None:
        try:
            outcome: Callable[[], object] = partial(done, work())
        except Exception as error:
            outcome = partial(self._on_error, error)
        self._owner.call_later(partial(self._finish, outcome))

    def _finish(self, outcome: Callable[[], object]) -> None:
        if self._awaited is self._running:
            self._awaited = None
        try:
            if self._wanted:
                outcome()
        except Exception as error:
            self._on_error(error)
        self._start()
