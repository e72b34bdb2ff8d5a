"""From a key to its paint, on a small and a large session."""

from collections import defaultdict
from collections.abc import Iterator
from math import nan

from benchmarks.bench import Bench, opened
from benchmarks.inputs import Sample
from benchmarks.report import Results, cell, median, worst
from benchmarks.terminal import Paint, Terminal
from vis.features.catalogue import PANELS

_PANEL_KEYS = [*"123456789dV$"]
_LABELS = {
    **dict.fromkeys("jk", "`j` `k` move"),
    **dict.fromkeys("gG", "`g` `G` to the ends"),
    " ": "Space folds",
    **{tab.key: f"`{tab.key}` {name}" for name, tab in PANELS.items() if tab.key in _PANEL_KEYS},
    **dict.fromkeys("[]", "`[` `]` undo points"),
    **dict.fromkeys(",.", "`,` `.` time"),
}
_SCRIPTS = ("kkkjjjgG", "    ", "[][]", ",,,..", *(f"{key}1{key}" for key in _PANEL_KEYS[1:]))
_EXPECTED = {"[": "before undo", ",": "as at", ".": "as at", "d": "Write and Edit only"}


def keys(bench: Bench) -> Iterator[Results]:
    small, large = (_paints(bench, bench.inputs.sized(megabytes)) for megabytes in (1, 100))
    rows = []
    for label in dict.fromkeys(_LABELS.values()):
        before, after = ([paint.first for paint in paints[label]] for paints in (small, large))
        filled = (cell(worst([paint.filled for paint in paints[label]]), "ms") for paints in (small, large))
        rows.append(
            [
                label,
                f"{cell(median(before), 'ms')} / {cell(median(after), 'ms')}",
                cell(median(after) / median(before), "×", at_most=1.5),
                f"{cell(worst(before), 'ms')} / {cell(worst(after), 'ms', at_most=0.15)}",
                " / ".join(filled),
            ]
        )
    note = (
        "Pairs are 1 MB / 100 MB. A key has painted with the first frame whose text differs, and has filled "
        "in with the last, detail pane included. Each run is a new process, so first visits are included."
    )
    yield Results("Key to paint", ("Key", "Median", "Growth", "Worst", "Filled in, worst"), rows, note)


def _paints(bench: Bench, session: Sample) -> dict[str, list[Paint]]:
    paints: dict[str, list[Paint]] = defaultdict(list)
    broken: set[str] = set()
    with bench.attempt():
        for _ in range(bench.runs):
            waiting = [script for script in _SCRIPTS if script not in broken]
            while waiting:
                with opened(session) as terminal, bench.attempt():
                    while waiting:
                        _play(terminal, script := waiting.pop(0), paints)
                    break
                # The other scripts go on in a new process, clear of the error's notice.
                paints[_LABELS[script[0]]].append(Paint(nan, nan))
                broken.add(script)
    return paints


def _play(terminal: Terminal, script: str, paints: dict[str, list[Paint]]) -> None:
    for key in script:
        paints[_LABELS[key]].append(terminal.press(key))
        terminal.expect(_EXPECTED.get(key, ""))
    terminal.send("1f")
    terminal.settle()
