"""`python -m benchmarks`: runs the chosen groups, and prints their tables."""

import json
import sys
import time
from pathlib import Path

import click

from benchmarks.answers import answers
from benchmarks.bench import Bench
from benchmarks.busy import busy
from benchmarks.commands import commands
from benchmarks.costs import costs
from benchmarks.features import features
from benchmarks.home import home
from benchmarks.inputs import Inputs
from benchmarks.keys import keys
from benchmarks.live import live
from benchmarks.monitor import monitor
from benchmarks.report import machine
from benchmarks.shapes import shapes
from benchmarks.start import huge, start
from benchmarks.terminal import COLUMNS, ROWS

GROUPS = {
    group.__name__: group
    for group in (start, commands, keys, live, busy, home, costs, monitor, features, answers, shapes, huge)
}
_LONG = ("keys", "features", "shapes")
"""These groups run less often: they take many samples in a run, or look for large differences."""

_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)))
@click.option(
    "--work",
    required=True,
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Where inputs are built, and kept for the next run.",
)
@click.option("--runs", default=3, show_default=True, type=click.IntRange(1), help="Runs to each median.")
@click.option(
    "--tools",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder of grow.py and time_incumbent.py, beside `corpus`. Without it all sessions are made up.",
)
@click.option("--peer", type=(_FILE, _FILE), metavar="NODE CLI", help="Time `kimi vis` too; needs --tools.")
@click.option(
    "--earlier",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="PROGRAM",
    help="The kimi-vis of an earlier version, to compare start and CPU with.",
)
def main(
    groups: tuple[str, ...],
    work: Path,
    runs: int,
    tools: Path | None,
    peer: tuple[Path, Path] | None,
    earlier: Path | None,
) -> None:
    """Time the kimi-vis that is installed beside this Python. By default every group but `huge` runs.

    The exit status is 1 if something could not be measured. A missed target does not change it.
    """
    if peer and not tools:
        raise click.UsageError("--peer needs --tools")
    sys.setswitchinterval(0.0005)  # the thread that times arriving bytes must not wait for the emulator
    peer_command = (tools / "time_incumbent.py", *peer) if tools and peer else None
    bench = Bench(Inputs(work, tools), runs, peer_command, earlier and earlier.absolute())
    origin = "grown from recordings" if tools else "made up"
    print(f"{machine()}{_peer_version(peer[1]) if peer else ''}")
    print(f"Runs to each median: {runs}, and {bench.fewer_runs().runs} for {', '.join(_LONG)}.")
    print(f"Terminal: {COLUMNS}×{ROWS}. Sessions sized in MB are {origin}.\n")
    for name in groups or [name for name in GROUPS if name != "huge"]:
        began, known = time.perf_counter(), len(bench.failures)
        with bench.attempt():
            for table in GROUPS[name](bench.fewer_runs() if name in _LONG else bench):
                print(table.markdown(), flush=True)
        for failure in dict.fromkeys(bench.failures[known:]):
            print(f"Failed in {name}: {failure}\n", flush=True)
        print(f"{name} took {time.perf_counter() - began:.0f} s", file=sys.stderr)
    sys.exit(bool(bench.failures))


def _peer_version(cli: Path) -> str:
    package = cli.parent.parent / "package.json"
    return f" Kimi Code {json.loads(package.read_bytes())['version']}." if package.exists() else ""


if __name__ == "__main__":
    main()
