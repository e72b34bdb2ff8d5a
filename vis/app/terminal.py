"""The terminal and signals: suspending the app, and ending it when the terminal goes away."""

import asyncio
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from vis.app.textual_internals import install_key_parser

_CHECK_SECONDS = 0.5
_SECONDS_TO_END = 3


class _Output(io.FileIO):
    """Ignores failed writes. One would end Textual's writer thread, and the app would then hang."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def attach(leave: Callable[[int], object]) -> None:
    """Make the process end on SIGTERM, on SIGHUP, and when its terminal is gone.

    While the event loop runs, `leave` is called with the exit status.
    """
    if not sys.stderr.isatty():
        os.dup2(sys.stdout.fileno(), sys.stderr.fileno())  # Textual draws on standard error
    if sys.platform == "win32":
        return
    install_key_parser()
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
        # Raising here would break whichever task is running, and Python would report that.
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
    """Set a handler for a while. Signals that this system lacks are skipped."""
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


@contextmanager
def ending_also(end_other: Callable[[], object]) -> Iterator[None]:
    """On SIGTERM or SIGHUP, first end a child process that blocks the event loop."""
    end_app = signal.getsignal(signal.SIGTERM)

    def end(number: int, frame: FrameType | None) -> None:
        end_other()
        if callable(end_app):
            end_app(number, frame)

    with handling(end, "SIGTERM", "SIGHUP"):
        yield


def run_in_foreground(command: list[str], text: bytes | None = None, **options: Any) -> int:
    """Run a program on the terminal, with `text` as its input if there is one. Return its exit status."""
    import subprocess

    # Ctrl+C is for the program. It would inherit SIG_IGN, but not a handler that does nothing.
    with (
        handling(lambda number, frame: None, "SIGINT", "SIGQUIT"),
        subprocess.Popen(command, stdin=None if text is None else subprocess.PIPE, **options) as program,
        ending_also(program.terminate),
    ):
        program.communicate(text)
    return program.returncode


def stop_until_foreground() -> None:
    """Stop the process group, as Ctrl+Z does. Textual would not stop a `make` above us."""
    if sys.platform != "win32":
        import termios

        with handling(signal.SIG_DFL, "SIGTSTP", "SIGCONT", "SIGTTOU"):
            os.killpg(0, signal.SIGTSTP)
            try:
                termios.tcdrain(sys.stdin.fileno())  # after `bg`, this stops the job again
            except termios.error:
                return  # the terminal is gone, which `_watch` sees too
