"""The app's hold on its terminal: reading keys, lending it out, and ending when it goes away."""

import asyncio
import io
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from textual._xterm_parser import XTermParser
from textual.message import Message

_CHECK_SECONDS = 0.5
_SECONDS_TO_END = 3
_AFTER_ESC_KEY = re.compile(r"(?<=\x1b)(?=[^\[O])")
_WORD_KEYS = ("\x1bb", "\x1bf", "\x1b\x7f")
_HAS_FOCUS = "\x1b[I"


class _KeyParser(XTermParser):
    """Textual reads Esc and a key right after it as one key with Alt, or loses the Esc.

    A report that the window has the focus, which is so, keeps the two apart.
    """

    _last = ""

    def feed(self, data: str) -> Iterable[Message]:
        last, self._last = self._last, data[-1:]
        if data not in _WORD_KEYS:
            data = _AFTER_ESC_KEY.sub(_HAS_FOCUS, last + data)[len(last) :]
        # An Enter that was typed while the app was starting has been made a line feed.
        return super().feed(data.replace("\n", "\r"))


class _Output(io.FileIO):
    """A failed write would end Textual's writing thread, and the app would wait for that thread for good."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def attach(leave: Callable[[int], object]) -> None:
    """From now on the process ends on SIGTERM and SIGHUP, and when its terminal is gone without either.

    While the event loop runs, that is left to `leave`, which gets the exit status.
    """
    if not sys.stderr.isatty():
        os.dup2(sys.stdout.fileno(), sys.stderr.fileno())  # Textual draws on standard error
    if sys.platform == "win32":
        return
    from textual.drivers import linux_driver

    linux_driver.XTermParser = _KeyParser  # type: ignore[attr-defined]
    output = io.BufferedWriter(_Output(sys.stderr.fileno(), "w", closefd=False))
    sys.stderr = io.TextIOWrapper(output, sys.stderr.encoding, sys.stderr.errors, line_buffering=True)
    sys.__stderr__ = sys.stderr  # type: ignore[misc]
    endings: list[int] = []

    def end(number: int, frame: FrameType | None) -> None:
        endings.append(number)
        if len(endings) > 1:  # a second would cut the cleanup short
            return
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            sys.exit(128 + number)
        # Raising here would tear whichever task is running, and Python would report that.
        loop.call_soon_threadsafe(leave, 128 + number)

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, end)
    threading.Thread(target=_watch, args=(sys.stdin.fileno(), endings), daemon=True).start()


def _watch(terminal: int, endings: list[int]) -> None:
    while os.isatty(terminal) and not endings:
        time.sleep(_CHECK_SECONDS)
    if not endings:
        os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_TO_END)
    # A terminal that reads nothing blocks cleanup.
    os._exit(128 + (endings[0] if endings else signal.SIGTERM))


@contextmanager
def handling(handler: Any, *names: str) -> Iterator[None]:
    """Sets the handler of those of the signals that this system has."""
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


@contextmanager
def ending_also(end_other: Callable[[], object]) -> Iterator[None]:
    """For a child process that the event loop waits for, which must end before the app can."""
    end_app = signal.getsignal(signal.SIGTERM)

    def end(number: int, frame: FrameType | None) -> None:
        end_other()
        if callable(end_app):
            end_app(number, frame)

    with handling(end, "SIGTERM", "SIGHUP"):
        yield


def stop_until_foreground() -> None:
    """What Ctrl+Z does elsewhere. Textual would stop only this process, and not a `make` above it."""
    if sys.platform != "win32":
        import termios

        with handling(signal.SIG_DFL, "SIGTSTP", "SIGCONT", "SIGTTOU"):
            os.killpg(0, signal.SIGTSTP)
            try:
                termios.tcdrain(sys.stdin.fileno())  # after `bg`, this stops the job again
            except termios.error:
                return  # the terminal is gone, which `_watch` sees too
