"""Unusual sessions at one and ten times a size, to find what grows faster than its input."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import nan
from pathlib import Path
from typing import NamedTuple

from benchmarks import stories
from benchmarks.bench import Bench, opened, time_opening
from benchmarks.inputs import Inputs, Sample
from benchmarks.monitor import time_first_rows
from benchmarks.processes import KIMI_VIS, PATIENCE, Process, RunError, started, time_command
from benchmarks.report import Results, cell
from benchmarks.running import Writer, running_copy

_LINEAR = 12
"""Ten times, and room for noise."""
_RESOLUTION = 0.05
_TURNS_IN_AN_HOUR = 120


class Shape(NamedTuple):
    name: str
    size: int
    build: Callable[[int], Sample]
    measure: Callable[[Sample], float]
    smallest: Callable[[], Sample]
    """The input on which the measure shows its fixed cost."""


def all_shapes(inputs: Inputs) -> list[Shape]:
    def told(name: str, size: int, story: Callable[..., None], measure: Callable[[Sample], float]) -> Shape:
        return Shape(name, size, partial(inputs.told, story), measure, inputs.tiny)

    older = partial(inputs.sized, recording="2.0.2/mixed")
    output = partial(inputs.told, stories.big_output)
    tries = partial(inputs.told, stories.two_tries)
    return [
        Shape("Open {} MB of 2.0.2 journals", 5, older, _open, inputs.tiny),
        told("Open a turn of {} steps", 700, stories.long_turn, _open),
        told("Open {} undos", 1000, stories.undos, _open),
        told("`branches` of {} undos", 1000, stories.undos, partial(_command, "branches")),
        Shape(
            "`compare` of two branches of {} turns",
            200,
            tries,
            partial(_command, "compare"),
            partial(tries, 2),
        ),
        Shape("Show {} MB of output and go to its end", 2, output, _read_output, partial(output, 0)),
        told("Open {} subagents", 400, stories.subagents, _open),
        told("Open {} MB of CJK text", 5, stories.cjk, _open),
        Shape("The monitor on {} sessions", 1800, inputs.errands, _pick, partial(inputs.errands, 1)),
        Shape("Open a zip of {} MB", 10, inputs.zipped, _open, inputs.tiny),
        told("`context` after {} MB with no clear", 5, stories.never_cleared, partial(_command, "context")),
        Shape("`show --json` of {} MB", 10, inputs.sized, partial(_command, "show", "--json"), inputs.tiny),
    ]


def shapes(bench: Bench) -> Iterator[Results]:
    rows = []
    for name, size, build, measure, smallest in all_shapes(bench.inputs):
        sessions = (smallest(), build(size), build(10 * size))
        fixed, once, tenfold = (bench.median(partial(measure, session)) for session in sessions)
        growth = (tenfold - fixed) / max(once - fixed, _RESOLUTION)
        times = (cell(each, "s") for each in (fixed, once, tenfold))
        rows.append([name.format(f"{size:,} / {10 * size:,}"), *times, cell(growth, "×", at_most=_LINEAR)])
    note = (
        "Opening lasts until every agent is loaded. Growth leaves out the fixed cost, measured on a one-turn "
        f"session, and counts the rest at 1× as at least {_RESOLUTION * 1000:.0f} ms."
    )
    yield Results("Shapes", ("Shape", "Fixed", "1×", "10×", "Growth"), rows, note)

    memory = [nan] * 4
    with bench.attempt():
        memory = list(_tail_memory(bench.inputs))
    fixed, once, tenfold, cold = memory
    growth = (tenfold - fixed) / max(once - fixed, 1)
    yield Results(
        "Peak memory of `tail --json`",
        ("At its start", "After 1 hour", "After 10 hours", "Growth", "Started after 10 hours"),
        [[*(cell(each, "MB") for each in memory[:3]), cell(growth, "×", at_most=_LINEAR), cell(cold, "MB")]],
        f"An hour is {_TURNS_IN_AN_HOUR} turns of six steps, appended a turn at a time without the pauses.",
    )


def _open(session: Sample) -> float:
    return time_opening(session).all_agents


def _command(*arguments: str | Sample) -> float:
    return time_command(*(each.path if isinstance(each, Sample) else each for each in arguments))


def _read_output(session: Sample) -> float:
    with opened(session) as terminal:
        terminal.press("k")
        sent_at = terminal.send("k")
        terminal.wait_for(lambda text: "top-of-output" in text, "output")
        shown = terminal.changed_at - sent_at
        sent_at = terminal.send("\tG")
        return shown + max(terminal.wait_for(lambda text: "end-of-output" in text, "last line") - sent_at, 0)


def _pick(session: Sample) -> float:
    return time_first_rows(session.home)


def _tail_memory(inputs: Inputs) -> Iterator[float]:
    with running_copy(inputs.tiny(), inputs.work) as session:
        main, printed = Writer(session), session.home / "printed"

        def peak_once_caught_up(tail: Process) -> float:
            mark, deadline = f"mark-{main.journal.line}-", time.perf_counter() + PATIENCE
            main.journal.turn(mark)
            main.flush()
            while mark.encode() not in _ending(printed):
                if tail.poll() is not None or time.perf_counter() > deadline:
                    raise RunError(f"`{tail.name}` did not print the last turn")
                time.sleep(0.05)
            return tail.peak_megabytes()

        with _tailing(session, printed) as tail:
            for hours in (0, 1, 9):
                for _ in range(hours * _TURNS_IN_AN_HOUR):
                    stories.work(main.journal)
                    main.flush()
                    time.sleep(0.003)
                yield peak_once_caught_up(tail)
        with _tailing(session, printed) as tail:
            yield peak_once_caught_up(tail)


@contextmanager
def _tailing(session: Sample, printed: Path) -> Iterator[Process]:
    with printed.open("wb") as file, started(KIMI_VIS, "tail", "--json", session.path, stdout=file) as tail:
        yield tail


def _ending(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - (1 << 20), 0))
        return file.read()
