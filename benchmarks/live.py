"""Following a running session: how soon a record shows, what waiting costs, and keys under load."""

import random
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks import stories
from benchmarks.bench import Bench, opened
from benchmarks.inputs import Sample
from benchmarks.processes import RunError
from benchmarks.report import Results, cell, median, worst
from benchmarks.running import Writer, running_copy
from benchmarks.terminal import KEY_PATIENCE, Terminal

_NO_EVENTS = {"WATCHFILES_FORCE_POLLING": "1", "WATCHFILES_POLL_DELAY_MS": "3600000"}
_IDLE_SECONDS = 4
_FLOOD_AGENTS = 20
_FLOOD_RATE = 2000
_FLOOD_SECONDS = 4
_ROWS = (
    ("Append to screen, median", "append", median, "ms", 0.1),
    ("Append to screen, worst", "append", worst, "ms", None),
    ("With no file events, median", "no events", median, "ms", None),
    ("With no file events, worst", "no events", worst, "ms", 1),
    ("CPU between turns", "idle", median, "%", 1),
    ("CPU while the model is awaited", "waiting", median, "%", 1),
    ("Key under load, median", "flood", median, "ms", None),
    ("Key under load, worst", "flood", worst, "ms", 0.15),
    ("Append to screen as the load ends", "after flood", median, "ms", None),
    ("`q` to exit", "quit", worst, "ms", None),
)


def live(bench: Bench) -> Iterator[Results]:
    small, large = (_follow(bench, bench.inputs.sized(megabytes)) for megabytes in (1, 100))
    rows = []
    for name, key, statistic, unit, limit in _ROWS:
        before, after = statistic(small[key]), statistic(large[key])
        growth = cell(after / before, "×", at_most=1.5) if (key, statistic) == ("append", median) else ""
        rows.append([name, cell(before, unit, at_most=limit), cell(after, unit, at_most=limit), growth])
    note = (
        f"The load is {_FLOOD_RATE:,} records a second from {_FLOOD_AGENTS} subagents. CPU is a share of one "
        "core. For no file events, watchfiles is set to poll once an hour."
    )
    yield Results("Live", ("Measure", "1 MB", "100 MB", "Growth"), rows, note)


def _follow(bench: Bench, original: Sample) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = defaultdict(list)
    pauses = random.Random(0)

    def appends(terminal: Terminal, main: Writer, longest_pause: float) -> Iterator[float]:
        for _ in range(4 * bench.runs):
            time.sleep(pauses.uniform(0.05, longest_pause))  # out of step with the app's own timers
            yield _time_append(terminal, main)

    with bench.attempt(), _watched(bench, original, _NO_EVENTS) as (terminal, session):
        main = Writer(session)
        main.journal.prompt("Keep going")
        samples["no events"] = list(appends(terminal, main, 0.55))
    with bench.attempt(), _watched(bench, original, {}) as (terminal, session):
        samples["idle"] = [_cpu_share(terminal)]
        main = Writer(session)
        main.journal.prompt("Keep going")
        samples["append"] = list(appends(terminal, main, 0.2))
        main.journal.step()
        main.flush()
        samples["waiting"] = [_cpu_share(terminal)]
        samples["flood"] = _keys_in_a_flood(terminal, session, main)
        terminal.send("f")
        samples["after flood"] = [_time_append(terminal, main)]
        samples["quit"] = [terminal.quit()]
    return samples


@contextmanager
def _watched(bench: Bench, original: Sample, env: dict[str, str]) -> Iterator[tuple[Terminal, Sample]]:
    with running_copy(original, bench.inputs.work) as session, opened(session, env) as terminal:
        yield terminal, session


def _time_append(terminal: Terminal, main: Writer) -> float:
    mark = f"mark-{main.journal.line}-"
    main.journal.tool("Bash", {"command": f"echo {mark}"}, "done")
    written_at = main.flush()
    return terminal.wait_for(lambda text: mark in text, "appended call", KEY_PATIENCE) - written_at


def _cpu_share(terminal: Terminal) -> float:
    terminal.settle()
    spent = terminal.cpu_seconds()
    time.sleep(_IDLE_SECONDS)
    return (terminal.cpu_seconds() - spent) / _IDLE_SECONDS * 100


def _keys_in_a_flood(terminal: Terminal, session: Sample, main: Writer) -> list[float]:
    each = _FLOOD_RATE * _FLOOD_SECONDS // _FLOOD_AGENTS
    writers = [Writer(session, f"agent-{9000 + number}") for number in range(_FLOOD_AGENTS)]
    for writer in writers:
        while writer.journal.line < each:
            stories.work(writer.journal)
    main.journal.spawn_swarm({writer.journal.agent_id: "a part" for writer in writers}, "Do {{item}}")
    main.flush()
    terminal.settle()
    lines = [writer.take().splitlines(keepends=True)[:each] for writer in writers]

    def flood() -> None:
        began = time.perf_counter()
        for index, batch in enumerate(zip(*lines, strict=True)):
            time.sleep(max(began + index * _FLOOD_SECONDS / each - time.perf_counter(), 0))
            for writer, line in zip(writers, batch, strict=True):
                writer.append(line)
        if time.perf_counter() - began > _FLOOD_SECONDS * 1.1:
            raise RunError(f"the benchmark could not write {_FLOOD_RATE:,} records a second")

    latencies: list[float] = []
    with ThreadPoolExecutor(1) as pool:
        flooding = pool.submit(flood)
        while not flooding.done():
            latencies.append(_time_move(terminal, "kj"[len(latencies) % 2]))
        flooding.result()
    return latencies


def _time_move(terminal: Terminal, key: str) -> float:
    """The screen changes all the time, so only a move of the cursor counts."""

    def cursor(text: str) -> list[int]:
        return [row for row, line in enumerate(text.splitlines()) if "│▌" in line]

    terminal.catch_up()
    before, sent_at = cursor(terminal.text), terminal.send(key)
    return (
        terminal.wait_for(lambda text: cursor(text) != before, "move of the cursor", KEY_PATIENCE) - sent_at
    )
