"""What the groups share: inputs, repetition, failures, the peer, and opening a session."""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil, nan
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil

from benchmarks.inputs import Inputs, Sample
from benchmarks.processes import KIMI_VIS, RunError, output_of
from benchmarks.report import cell, median
from benchmarks.terminal import Terminal, app

T = TypeVar("T")

_PROGRESS = re.compile(r"Reading \S+… \d+%")


class PeerFigures(NamedTuple):
    seconds: float | None
    megabytes: float | None


class Opening(NamedTuple):
    """Seconds from the start of the process."""

    newest_turn: float = nan
    all_agents: float = nan
    megabytes: float = nan
    progress_frames: float = nan


@dataclass
class Bench:
    inputs: Inputs
    runs: int
    peer_command: tuple[Path, Path, Path] | None
    """`time_incumbent.py`, Node and Kimi Code's CLI."""
    earlier: Path | None = None
    """The `kimi-vis` of an earlier version, to compare with."""
    failures: list[str] = field(default_factory=list)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A failure ends the block and is noted; the run goes on."""
        try:
            yield
        except (RunError, OSError, subprocess.TimeoutExpired, psutil.Error) as error:
            self.failures.append(str(error))

    def repeat(self, measure: Callable[[], T]) -> list[T]:
        """Empty if any run fails."""
        with self.attempt():
            return [measure() for _ in range(self.runs)]
        return []

    def median(self, measure: Callable[[], float]) -> float:
        return median(self.repeat(measure))

    def rounds(self) -> Iterator["Bench"]:
        """Benches of one run each. The two sides of a ratio take turns, since a machine's speed drifts."""
        return (replace(self, runs=1) for _ in range(self.runs))

    def fewer_runs(self) -> "Bench":
        return replace(self, runs=ceil(self.runs / 3))

    def in_turns(self, *sides: Callable[[], float]) -> list[float]:
        """The median of each side."""
        rounds = [[each.median(side) for side in sides] for each in self.rounds()]
        return list(map(median, zip(*rounds, strict=True)))

    def against_earlier(
        self, name: str, measure: Callable[[Path], float], unit: str, limit: float
    ) -> list[str]:
        """A row that sets this version's figure beside the earlier one's. `measure` takes the program."""
        if self.earlier is None:
            return [name, cell(self.median(partial(measure, KIMI_VIS)), unit), "not given", ""]
        now, before = self.in_turns(partial(measure, KIMI_VIS), partial(measure, self.earlier))
        return [name, cell(now, unit), cell(before, unit), cell(now / before, "×", at_most=limit)]

    def opening(self, session: Sample) -> Opening:
        return Opening(*map(median, zip(*self.repeat(lambda: time_opening(session)), strict=True)))

    def peer(self, session: Sample, request: str) -> PeerFigures:
        """The start of `kimi vis` plus its answer to one request, and the peak memory of its server."""
        if self.peer_command is None:
            return PeerFigures(None, None)
        with self.attempt():
            options = (session.home, session.path.name, "--runs", self.runs, "--only", request)
            figures = json.loads(output_of(sys.executable, *self.peer_command, *options))[request]
            if "error" in figures:
                raise RunError(f"the peer failed: {figures['error']}")
            return PeerFigures(figures["total_s"], figures["server_rss_mb"])
        return PeerFigures(nan, nan)


def time_opening(session: Sample) -> Opening:
    with app(session.path) as terminal:
        return _watch_opening(terminal, session)


def time_newest_turn(session: Sample, program: Path = KIMI_VIS) -> float:
    """Time the first screen, without waiting for the rest to load."""
    with app(session.path, program=program) as terminal:
        shown_at = terminal.wait_for(lambda text: f" {session.newest_turn} " in text, "newest turn")
        return shown_at - terminal.process.started_at


@contextmanager
def opened(
    session: Sample, env: dict[str, str] | None = None, program: Path = KIMI_VIS
) -> Iterator[Terminal]:
    """The app at rest, with every agent loaded."""
    with app(session.path, env=env, program=program) as terminal:
        _watch_opening(terminal, session)
        yield terminal


def _watch_opening(terminal: Terminal, session: Sample) -> Opening:
    progress: set[str] = set()

    def shows_newest_turn(text: str) -> bool:
        progress.update(_PROGRESS.findall(text))
        return f" {session.newest_turn} " in text

    def is_loaded(text: str) -> bool:
        progress.update(shown := _PROGRESS.findall(text))
        return not shown and "reading agents" not in text

    start = terminal.process.started_at
    shown_at = terminal.wait_for(shows_newest_turn, "newest turn")
    loaded_at = terminal.wait_for(is_loaded, "end of loading")
    terminal.settle()
    return Opening(shown_at - start, loaded_at - start, terminal.process.peak_megabytes(), len(progress))
