"""Work over a whole home, against native tools. `ccusage` and `rg` are timed if they are on the PATH."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import psutil

from benchmarks.bench import Bench
from benchmarks.processes import KIMI_VIS, started, time_command, time_process
from benchmarks.report import Results, against_peer, cell, median

_SESSIONS = 1000
_ABSENT = {"ASCII": "zqxj absent", "Cyrillic": "жщъ отсутствует"}
_HEAD = ("Measure", "kimi-vis", "Peer", "Advantage")


def home(bench: Bench) -> Iterator[Results]:
    path = bench.inputs.months_of_use(_SESSIONS)
    usage = (KIMI_VIS, "usage", "--json", "--home", path)
    ccusage = ("env", f"HOME={path.parent}", "ccusage", "kimi", "daily", "--offline", "--json")
    peer = ccusage if shutil.which("ccusage") else None
    rows = [
        against_peer("`usage`, against `ccusage`", *_in_turns(bench, usage, peer), "s", 2),
        against_peer(
            "Its peak memory, workers included",
            bench.median(partial(_peak_megabytes, usage)),
            bench.median(partial(_peak_megabytes, peer)) if peer else None,
            "MB",
            2,
        ),
    ]
    for script, text in _ABSENT.items():
        ripgrep = ("rg", "-i", text, path / "sessions") if shutil.which("rg") else None
        times = _in_turns(bench, (KIMI_VIS, "search", text, "--home", path), ripgrep, status=1)
        rows.append(against_peer(f"`search` for absent {script}, against `rg -i`", *times, "s", 0.67))
    for command in ("usage --by model", "calls --json", "search --json Read"):
        seconds = bench.median(partial(time_command, *command.split(), "--home", path))
        rows.append([f"`{command}`", cell(seconds, "s"), "", ""])
    yield Results(f"A home of {_SESSIONS:,} sessions", _HEAD, rows, "Start-up is included.")


def _in_turns(
    bench: Bench, ours: tuple[object, ...], peer: tuple[object, ...] | None, status: int = 0
) -> tuple[float, float | None]:
    sides = [partial(time_process, *command, status=status) for command in (ours, peer) if command]
    rounds = [[each.median(side) for side in sides] for each in bench.rounds()]
    medians = list(map(median, zip(*rounds, strict=True)))
    return medians[0], medians[1] if peer else None


def _peak_megabytes(command: tuple[object, ...]) -> float:
    """The largest sum over the process and its children, sampled every 5 ms."""
    peak = 0
    with started(*command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        root = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (root, *root.children())))
            time.sleep(0.005)
        process.finish()
    return peak / 2**20
