"""The commands and the Python API, each as a process."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import orjson

from benchmarks.bench import Bench
from benchmarks.processes import time_command, time_first_line, time_process
from benchmarks.report import Results, against_peer, cell

_COMMANDS = (
    "show --json --page-size 20",
    "branches",
    "context --json",
    "replay --json",
    "check",
    "search Read",
    "repair",
)
_API = "import sys; from vis.api import open_session\nwith open_session(sys.argv[1]) as session: "
_PAGE = "session.page(page_size=20)"
# Freeing what it holds comes after the event.
_FIRST_EVENT = "import os; events = session.subscribe(); event = next(events); os._exit(0)"


def commands(bench: Bench) -> Iterator[Results]:
    yield _against_parsing(bench)
    yield _whole_transcripts(bench)
    yield _against_stats(bench)
    many = bench.inputs.copies(1000)
    ours = bench.median(partial(time_command, "list", "--home", many.home))
    row = against_peer("`list` of 1,000 sessions", ours, bench.peer(many, "list").seconds, "s", 10)
    yield Results("List", ("Measure", "kimi-vis", "`kimi vis`", "Advantage"), [row])

    measures: dict[str, Callable[[Path], float]] = {
        **{f"`{command}`": partial(time_command, *command.split()) for command in _COMMANDS},
        f"`{_PAGE}`": partial(time_process, sys.executable, "-c", _API + _PAGE),
    }
    paths = [bench.inputs.sized(megabytes).path for megabytes in (1, 100)]
    rows = [
        [name, *(cell(bench.median(partial(measure, path)), "s") for path in paths)]
        for name, measure in measures.items()
    ]
    yield Results("Other commands and the API", ("Call", "1 MB", "100 MB"), rows, "Start-up is included.")


def _whole_transcripts(bench: Bench) -> Results:
    measures: dict[str, Callable[[Path], float]] = {
        **{f"`{each}`": partial(time_command, *each.split()) for each in ("stats", "show", "show --json")},
        "`tail --json`, first event": partial(time_first_line, "tail", "--json"),
        "`session.subscribe()`, first event": partial(
            time_process, sys.executable, "-c", _API + _FIRST_EVENT
        ),
    }
    small, large = (
        bench.in_turns(*(partial(measure, bench.inputs.sized(size).path) for measure in measures.values()))
        for size in (1, 100)
    )
    rows = [[name, cell(a, "s"), cell(b, "s")] for name, a, b in zip(measures, small, large, strict=True)]
    return Results("Whole transcripts", ("Call", "1 MB", "100 MB"), rows, "Start-up is included.")


def _against_parsing(bench: Bench) -> Results:
    large, tiny = bench.inputs.sized(100).path, bench.inputs.tiny().path
    rows = []
    for name, measure, limit in (
        ("`stats`", partial(time_command, "stats"), 5.5),
        ("`search` for absent text", partial(time_command, "search", "zqxj absent", status=1), 2),
    ):
        sides = (partial(measure, large), partial(measure, tiny), partial(_time_parsing, large))
        whole, start_up, parsing = bench.in_turns(*sides)
        net = whole - start_up
        rows.append([name, cell(net, "s"), cell(parsing, "s"), cell(net / parsing, "×", at_most=limit)])
    note = (
        "Start-up, the time of the same command on a one-turn session, is taken off. "
        "The yardstick reads every journal and calls `orjson.loads` on each line."
    )
    return Results("Every agent of 100 MB", ("Command", "kimi-vis", "`orjson.loads`", "Cost"), rows, note)


def _against_stats(bench: Bench) -> Results:
    large = bench.inputs.sized(100).path
    rows = []
    for command in ("files", "files --json", "files --patch"):
        sides = (partial(time_command, *command.split(), large), partial(time_command, "stats", large))
        files, stats = bench.in_turns(*sides)
        rows.append([f"`{command}`", cell(files, "s"), cell(stats, "s"), cell(files / stats, "×", at_most=2)])
    return Results("Files of 100 MB", ("Command", "Time", "`stats`", "Cost"), rows, "Start-up is included.")


def _time_parsing(session: Path) -> float:
    began = time.perf_counter()
    for journal in session.glob("agents/*/wire.jsonl"):
        with journal.open("rb", buffering=1 << 20) as lines:
            for line in lines:
                orjson.loads(line)
    return time.perf_counter() - began
