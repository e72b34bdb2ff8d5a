"""What it costs to follow a session that is written to without a pause."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks import stories
from benchmarks.bench import Bench, opened
from benchmarks.inputs import Sample
from benchmarks.report import Results
from benchmarks.running import Writer, running_copy
from benchmarks.terminal import KEY_PATIENCE, Terminal

_SECONDS = 4
_TURNS_A_SECOND = 9
_OUTPUT_MEGABYTES = 60
_OUTPUT_PIECES = 960
_OUTPUT_LINE = b"[ 42%] Building CXX object src/CMakeFiles/shop.dir/order.cpp.o  \n"
_LAST_WORDS = "all-done"

Load = Callable[[Terminal, Sample], float]


def busy(bench: Bench) -> Iterator[Results]:
    loads: dict[str, Load] = {
        f"{_TURNS_A_SECOND} turns a second": _turns,
        f"A task prints {_OUTPUT_MEGABYTES} MB": _task_output,
    }
    rows = [
        bench.against_earlier(name, partial(_follow, bench, load), "%", 0.5) for name, load in loads.items()
    ]
    note = (
        f"The share of one core over {_SECONDS} s, on 10 MB. Turns come a record at a time. "
        "The task's row is selected, so its output is on the screen."
    )
    yield Results("CPU while following", ("Load", "Now", "Earlier", "Share"), rows, note)


def _follow(bench: Bench, load: Load, program: Path) -> float:
    original = bench.inputs.sized(10)
    with running_copy(original, bench.inputs.work) as session, opened(session, program=program) as terminal:
        return load(terminal, session)


def _turns(terminal: Terminal, session: Sample) -> float:
    main = Writer(session)
    for _ in range(_TURNS_A_SECOND * _SECONDS - 1):
        stories.work(main.journal)
    stories.work(main.journal, _LAST_WORDS)
    return _cpu_share(terminal, main.append, main.take().splitlines(keepends=True))


def _task_output(terminal: Terminal, session: Sample) -> float:
    main = Writer(session)
    main.journal.prompt("Build it")
    task = main.journal.start_task("make")
    path = main.path.parent / "tasks" / task.id / "output.log"
    path.parent.mkdir(parents=True)
    piece = _OUTPUT_LINE * (_OUTPUT_MEGABYTES * 2**20 // _OUTPUT_PIECES // len(_OUTPUT_LINE))
    with path.open("wb", buffering=0) as output:
        output.write(piece)
        main.flush()
        terminal.wait_for(lambda text: "Building CXX" in text, "task's output", KEY_PATIENCE)
        terminal.send("\tG")
        return _cpu_share(terminal, output.write, [*[piece] * _OUTPUT_PIECES, f"{_LAST_WORDS}\n".encode()])


def _cpu_share(terminal: Terminal, write: Callable[[bytes], object], pieces: Sequence[bytes]) -> float:
    """Catching up afterwards counts too, so that falling behind gains nothing."""
    terminal.settle()
    spent, began = terminal.cpu_seconds(), time.perf_counter()
    for index, piece in enumerate(pieces):
        time.sleep(max(began + index * _SECONDS / len(pieces) - time.perf_counter(), 0))
        write(piece)
    terminal.wait_for(lambda text: _LAST_WORDS in text, "end of what was written")
    return (terminal.cpu_seconds() - spent) / _SECONDS * 100
