"""Each feature through each interface that it has, at one and ten times a size."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.bench import Bench, opened
from benchmarks.inputs import Inputs, Sample
from benchmarks.processes import time_command, time_process
from benchmarks.report import Results, cell
from benchmarks.running import running_copy
from benchmarks.terminal import Terminal, app
from vis.disk.home import short_id

_RECORDING = "2.11.1/showcase"
_MEGABYTES = 3
_SESSIONS = 60
_EXPORTS = {
    "HTML": ("html", "HTML page"),
    "Markdown": ("markdown", "Markdown"),
    "zip": ("zip", "Zip, to open"),
    "zip without text": ("zip --no-text", "Zip without"),
    "OTLP": ("otlp", "OTLP spans"),
}
"""The value of `--format`, and the matching choice in the app."""
_CLEAR_LINE = "\x15"


class Subjects(NamedTuple):
    """What is measured at one size."""

    session: Sample
    other_run: Sample
    home: Sample
    work: Path


class Measure(NamedTuple):
    feature: str
    interface: str
    seconds: Callable[[Subjects], float]


def features(bench: Bench) -> Iterator[Results]:
    sizes = [_subjects(bench.inputs, scale) for scale in (1, 10)]
    rows = []
    for feature, interface, seconds in _measures():
        once, tenfold = bench.in_turns(*(partial(seconds, each) for each in sizes))
        rows.append([feature, interface, cell(once, "s"), cell(tenfold, "s"), cell(tenfold / once, "×")])
    note = (
        f"1× is a session of {_MEGABYTES} MB, or a home of {_SESSIONS} sessions of 0.25 MB. "
        "In a session that has loaded, the app is timed from the key to the result, on a first visit. "
        "All else includes start-up. Compare reads a second session of the same size."
    )
    yield Results("Features", ("Feature", "Interface", "1×", "10×", "Growth"), rows, note)


def _subjects(inputs: Inputs, scale: int) -> Subjects:
    session, other_run = (inputs.sized(scale * _MEGABYTES, _RECORDING, seed) for seed in (1, 2))
    return Subjects(session, other_run, inputs.copies(scale * _SESSIONS), inputs.work)


def _measures() -> Iterator[Measure]:
    def command(feature: str, words: str) -> Measure:
        return Measure(feature, f"`{words}`", lambda on: time_command(*words.split(), on.session.path))

    def over_home(feature: str, words: str) -> Measure:
        return Measure(feature, f"`{words}`", lambda on: time_command(*words.split(), "--home", on.home.home))

    yield command("For scale", "stats")
    yield Measure("Files", "app, `d`", partial(_time_key, "", "d", "Write and Edit only"))
    yield Measure("Files", "app, `b` for blame", partial(_time_key, "d", "b", "next change"))
    yield from (command("Files", words) for words in ("files", "files --diff"))
    yield Measure("Fork", "app, `B`", _fork_in_app)
    yield Measure("Fork", "`fork`", _fork)
    yield Measure("Compare", "app, `=`", _compare_in_app)
    yield Measure("Compare", "`compare`", _compare)
    yield Measure("Compare", "`compare --json`", lambda on: _compare(on, "--json"))
    yield Measure("Reading", "app, `v`", partial(_time_key, "", "v", "conversation"))
    yield command("Reading", "show --conversation")
    for name, (options, choice) in _EXPORTS.items():
        yield Measure(f"Export, {name}", "app, `x`", partial(_export_in_app, choice))
        yield Measure(f"Export, {name}", "`export`", partial(_export, options))
    yield Measure("Monitor", "app, until all are read", _monitor)
    yield over_home("Monitor", "list")
    yield Measure("Monitor", "`list_sessions`", lambda on: _library("list_sessions", "home", on.home.home))
    yield command("Calls of a session", "calls --json")
    yield Measure(
        "Calls of a session", "`iter_calls`", lambda on: _library("iter_calls", "session", on.session.path)
    )
    yield over_home("Calls of a home", "calls --json")
    yield Measure("Calls of a home", "`iter_calls`", lambda on: _library("iter_calls", "home", on.home.home))


def _library(function: str, parameter: str, path: Path) -> float:
    script = f"import sys, vis.api\nfor _ in vis.api.{function}({parameter}=sys.argv[1]): pass"
    return time_process(sys.executable, "-c", script, path)


def _fork(on: Subjects) -> float:
    with TemporaryDirectory(dir=on.work) as scratch:
        return time_command("fork", on.session.path, "--home", scratch, "--cwd", scratch)


def _compare(on: Subjects, *options: str) -> float:
    return time_command("compare", on.session.path, on.other_run.path, *options)


def _export(options: str, on: Subjects) -> float:
    with TemporaryDirectory(dir=on.work) as scratch:
        target = Path(scratch, "export")
        return time_command("export", on.session.path, "-o", target, "--format", *options.split())


def _monitor(on: Subjects) -> float:
    title = json.loads((on.home.path / "state.json").read_bytes())["title"][:12]
    with app("--home", on.home.home) as terminal:
        read_at = terminal.wait_for(lambda text: title in text and " to go" not in text, "end of reading")
        return read_at - terminal.process.started_at


def _time_key(before: str, key: str, sign: str, on: Subjects) -> float:
    with opened(on.session) as terminal:
        for each in before:
            terminal.press(each)
        filled = terminal.press(key).filled
        terminal.expect(sign)
        return filled


def _fork_in_app(on: Subjects) -> float:
    """Time the plan and the writing of a fork, in a copy of the home."""
    with (
        running_copy(on.session, on.work) as session,
        opened(session, {"KIMI_CODE_HOME": str(session.home)}) as terminal,
    ):
        terminal.press("B")
        if "after turn" in terminal.text:
            _choose(terminal, "after turn")
        terminal.expect("Work in")
        return _answer(terminal, session.home, "Write this fork?") + terminal.time_until("\r", "Forked")


def _compare_in_app(on: Subjects) -> float:
    with opened(on.session) as terminal:
        terminal.press("=")
        _choose(terminal, "another session")
        return _answer(terminal, on.other_run.path, f" {short_id(on.other_run.path.name)} ")


def _export_in_app(choice: str, on: Subjects) -> float:
    with TemporaryDirectory(dir=on.work) as scratch, opened(on.session) as terminal:
        terminal.press("x")
        _choose(terminal, choice)
        _choose(terminal, "The whole session")
        path = Path(scratch, "export")
        if choice == "Zip without":
            return _answer(terminal, path, "─ exported ")
        return _answer(terminal, path, "before you share it") + terminal.time_until("\r", "─ exported ")


def _choose(terminal: Terminal, label: str) -> None:
    terminal.expect(label)
    while f"▌{label}" not in terminal.text:
        terminal.press("j")
    terminal.press("\r")


def _answer(terminal: Terminal, path: Path, sign: str) -> float:
    """Return the seconds from pressing Enter on the path until the text appears."""
    terminal.press(f"{_CLEAR_LINE}\x1b[200~{path}\x1b[201~")  # pasted
    return terminal.time_until("\r", sign)
