"""The app in a pseudo-terminal. Bytes are timed as they arrive, and emulated once the app is quiet."""

import os
import pty
import re
import termios
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pyte

from benchmarks.processes import KIMI_VIS, PATIENCE, Process, RunError, started

COLUMNS, ROWS = 160, 42
KEY_PATIENCE = 10.0

Condition = Callable[[str], object]
"""A test of the screen's text."""

_FRAME_GAP = 0.005
"""A frame is written at once but read in pieces, which follow each other within this many seconds."""
_QUIET = 0.03
_LONGEST_DEFERRAL = 0.25
_SETTLED = 0.1
_SETTLED_CPU = 0.015
_STYLE = re.compile(rb"\x1b\[[\d;]*m")
_BUSY = re.compile(r"Working…|Reading \S+…|reading agents")
_ERROR = re.compile(r"could not show this[^│▌\n]*")


class Paint(NamedTuple):
    first: float
    """Seconds from the key to the first frame that shows a change."""
    filled: float
    """Seconds from the key to the last such frame."""


class Terminal:
    def __init__(self, process: Process, descriptor: int) -> None:
        self.process = process
        self.text = ""
        self.changed_at = process.started_at
        self._descriptor = descriptor
        self._usage = psutil.Process(process.pid)
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._stream = pyte.ByteStream(self._screen)
        self._lines = [""] * ROWS
        self._arrived: deque[tuple[float, bytes]] = deque()
        self._last_arrival = 0.0
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def cpu_seconds(self) -> float:
        return sum(self._usage.cpu_times()[:2])

    def send(self, keys: str) -> float:
        sent_at = time.perf_counter()
        os.write(self._descriptor, keys.encode())
        return sent_at

    def wait_for(self, condition: Condition, what: str, patience: float = PATIENCE) -> float:
        """When the first frame that meets the condition had arrived."""
        deadline = time.perf_counter() + patience
        while not condition(self.text):
            if not self._show_next_frame():
                self._check(deadline, what)
                self._stand_aside()
        return self.changed_at

    def settle(self) -> float:
        """Waits until the app neither works nor says that it does. Returns when the screen last changed."""
        deadline = time.perf_counter() + PATIENCE
        while True:
            spent = self.cpu_seconds()
            time.sleep(_SETTLED)
            self._check(deadline, "rest")
            if self.cpu_seconds() - spent < _SETTLED_CPU and self._usage.status() != psutil.STATUS_RUNNING:
                self.catch_up()
                if not _BUSY.search(self.text):
                    return self.changed_at

    def catch_up(self) -> None:
        while self._show_next_frame():
            pass

    def press(self, key: str) -> Paint:
        before, sent_at = self.text, self.send(key)
        painted_at = self.wait_for(lambda text: text != before, f"answer to {key!r}", KEY_PATIENCE)
        return Paint(painted_at - sent_at, self.settle() - sent_at)

    def time_until(self, keys: str, sign: str) -> float:
        """Seconds from the keys to the first frame that shows this text."""
        sent_at = self.send(keys)
        return self.wait_for(lambda text: sign in text, repr(sign)) - sent_at

    def expect(self, sign: str) -> None:
        """Check that the screen has this text, so that an error message is not timed as a result."""
        if sign not in self.text:
            raise RunError(f"`{self.process.name}` does not show {sign!r}")

    def quit(self) -> float:
        sent_at = self.send("q")
        self._reader.join(KEY_PATIENCE)  # the terminal closes with the process, and `wait` would poll
        ended_at = time.perf_counter()
        if status := self.process.wait(1):
            raise RunError(f"the app exited with {status} after q")
        return ended_at - sent_at

    def _read(self) -> None:
        with suppress(OSError):
            while data := os.read(self._descriptor, 1 << 16):
                self._last_arrival = time.perf_counter()
                self._arrived.append((self._last_arrival, data))
        os.close(self._descriptor)

    def _stand_aside(self) -> None:
        """Wait for a pause in the output, because emulating the terminal takes a whole core."""
        deadline = time.perf_counter() + _LONGEST_DEFERRAL
        while (now := time.perf_counter()) < deadline:
            if self._arrived and now - self._last_arrival > _QUIET:
                return
            time.sleep(_QUIET / 2)

    def _show_next_frame(self) -> bool:
        if not self._arrived:
            return False
        arrived_at, frame = self._arrived.popleft()
        while True:
            if not self._arrived:
                time.sleep(max(arrived_at + _FRAME_GAP - time.perf_counter(), 0))
            if not self._arrived or self._arrived[0][0] - arrived_at > _FRAME_GAP:
                break
            arrived_at, piece = self._arrived.popleft()
            frame += piece
        self._stream.feed(_STYLE.sub(b"", frame))
        while self._screen.dirty:
            cells = self._screen.buffer[row := self._screen.dirty.pop()]
            self._lines[row] = "".join(cells[column].data for column in range(COLUMNS))
        if (text := "\n".join(self._lines)) != self.text:
            self.text, self.changed_at = text, arrived_at
        if error := _ERROR.search(text):
            raise RunError(f"the app {error[0].strip()}")
        return True

    def _check(self, deadline: float, what: str) -> None:
        if self.process.poll() is not None:
            self._reader.join(1)
            self.catch_up()
            last_words = " ".join(self.text.split())[-160:]
            raise RunError(f"`{self.process.name}` exited with {self.process.returncode}: {last_words}")
        if time.perf_counter() > deadline:
            raise RunError(f"`{self.process.name}` showed no {what}")


@contextmanager
def app(
    *arguments: object, env: dict[str, str] | None = None, program: Path = KIMI_VIS
) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    env = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "KIMI_VIS_CONFIG": os.devnull, **(env or {})}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with started(program, *arguments, env=env, start_new_session=True, **streams) as process:
        os.close(theirs)
        yield Terminal(process, ours)
