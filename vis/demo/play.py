"""Writes the demo session, at once or with its last turns in real time."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from vis.demo.beats import Script
from vis.demo.builder.session import START, SessionBuilder
from vis.demo.neighbours import write_neighbours
from vis.demo.story import TITLE, finale, history

_MS_PER_RECORD = 2


class Demo:
    def __init__(self, session: SessionBuilder, held_back: Script) -> None:
        self.directory = session.directory
        self._session = session
        self._held_back = held_back
        self._clock_offset = session.clock.now - _monotonic_ms()

    def play(self, stop: threading.Event, speed: float = 1.0) -> None:
        """Appends the turns that were held back. Blocks until they are written or `stop` is set."""
        clock = self._session.clock
        pause: int | None = 0
        while pause is not None and not stop.wait(pause / 1000 / speed):
            clock.now = max(clock.now, _monotonic_ms() + self._clock_offset)
            pause = next(self._held_back, None)
            self._session.save()


def write_demo(home: Path, now_ms: int, *, live: bool) -> Demo:
    """Write the demo so that it ends at `now_ms`. With `live`, `Demo.play` writes the last turns."""
    duration = _perform(home, START, live).clock.now - START
    session = _perform(home, now_ms - duration, live)
    if live:
        session.presence()
    session.save()
    return Demo(session, finale(session) if live else iter(()))


def _perform(home: Path, start: int, live: bool) -> SessionBuilder:
    session = SessionBuilder(home, title=TITLE, start=start)
    session.clock.tick = _MS_PER_RECORD
    for pause in chain(history(session), () if live else finale(session)):
        session.clock.now += pause
    return session


def _monotonic_ms() -> int:
    return time.monotonic_ns() // 1_000_000


@contextmanager
def staged_demo(now: int, *, live: bool) -> Iterator[tuple[Path, Path]]:
    """Create the demo in a temporary home, and remove it afterwards. A live demo plays its last turns."""
    stop = threading.Event()
    with tempfile.TemporaryDirectory(prefix="kimi-vis-demo-") as home:
        demo = write_demo(Path(home), now, live=live)
        write_neighbours(Path(home), now)
        player = threading.Thread(target=demo.play if live else None, args=(stop,), daemon=True)
        player.start()
        try:
            yield Path(home), demo.directory
        finally:
            stop.set()
            player.join()
