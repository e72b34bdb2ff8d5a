"""The monitor on a large home in which a few sessions run."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.processes import KIMI_VIS
from benchmarks.report import Results, cell
from benchmarks.terminal import app
from vis.demo.builder.session import SessionBuilder

_SESSIONS, _RUNNING = 18_000, 20
_IDLE_SECONDS = 20
_CLOCKS_SLOW_DOWN_SECONDS = 5


def monitor(bench: Bench) -> Iterator[Results]:
    home = bench.inputs.errands(_SESSIONS).home
    with _some_running(home):
        first_rows = bench.against_earlier("First rows", partial(time_first_rows, home), "s", 1)
        idle = ["CPU while nothing happens", cell(bench.median(partial(_idle, home)), "%", at_most=2), "", ""]
    note = (
        f"{_RUNNING} more run, and wait on the model or for approval. "
        f"CPU is the share of one core over {_IDLE_SECONDS} s, once every session has been read."
    )
    head = ("Measure", "Now", "Earlier", "Share")
    yield Results(f"The monitor on {_SESSIONS:,} sessions", head, [first_rows, idle], note)


@contextmanager
def _some_running(home: Path) -> Iterator[None]:
    """Make some sessions look as if they run, with presence files that name this process."""
    start = time.time_ns() // 1_000_000 - 60_000
    sessions = [SessionBuilder(home, f"session_{n}", f"Errand {n}", start=start) for n in range(_RUNNING)]
    try:
        for number, session in enumerate(sessions):
            session.presence()
            session.main.prompt("Build it")
            if number % 2:
                session.main.ask_approval("Bash", {"command": "make"})
            session.save()
        yield
    finally:
        for session in sessions:
            shutil.rmtree(session.directory, ignore_errors=True)


def time_first_rows(home: Path, program: Path = KIMI_VIS) -> float:
    with app("--home", home, program=program) as terminal:
        return terminal.wait_for(lambda text: "Errand " in text, "session") - terminal.process.started_at


def _idle(home: Path) -> float:
    with app("--home", home) as terminal:
        terminal.wait_for(lambda text: "need you" in text and " to go" in text, "reading")
        terminal.wait_for(lambda text: " to go" not in text, "end of reading")
        terminal.settle()
        time.sleep(_CLOCKS_SLOW_DOWN_SECONDS)
        spent = terminal.cpu_seconds()
        time.sleep(_IDLE_SECONDS)
        return (terminal.cpu_seconds() - spent) / _IDLE_SECONDS * 100
