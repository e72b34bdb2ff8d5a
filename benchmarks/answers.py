"""Review, why, trace, profile, revert and blame, through each interface, at one and ten times a size."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import Bench, opened
from benchmarks.inputs import Sample
from benchmarks.processes import time_command, time_process
from benchmarks.report import Results, cell

_RECORDING = "2.12.0/showcase"
_MEGABYTES = 8
_EDITS = 300


class Question(NamedTuple):
    """How to ask one thing. In the texts, SESSION, STEP, HOME and FILE stand for those of the sample."""

    name: str
    command: str
    call: str
    approach: str
    """The keys that lead to the place in the app. They are not timed."""
    keys: str
    sign: str
    """A text that the app shows only with the answer."""


_OF_A_RUN = (
    Question("Review", "review SESSION", "session.review()", "", "V", "Last check"),
    Question("Why", "why SESSION --at STEP", "session.why(at=STEP)", "", "w", "first seen"),
    Question("Trace", "trace paging.py SESSION", "session.trace('paging.py')", "Wpaging.py", "\r", "from t"),
    Question("Profile", "profile SESSION", "session.profile()", "", "$", "all input"),
)
_OF_EDITS = (
    Question(
        "Revert",
        "revert SESSION --turn 0.. --home HOME",
        "session.preview_revert(turn='0..')",
        "K",
        "u",
        "shop.py",
    ),
    Question("Blame", "blame FILE --home HOME", "blame(FILE, home=HOME)", "d", "A", "all sessions"),
)
_SCRIPT = """import sys
from vis.api import blame, open_session
SESSION, STEP, HOME, FILE = sys.argv[1:]
with open_session(SESSION, home=HOME) as session: """


def answers(bench: Bench) -> Iterator[Results]:
    runs = [bench.inputs.sized(scale * _MEGABYTES, _RECORDING) for scale in (1, 10)]
    projects = [bench.inputs.project(scale * _EDITS) for scale in (1, 10)]

    def cells(measure: Callable[[Sample], float], samples: list[Sample]) -> list[str]:
        return [
            cell(seconds, "s") for seconds in bench.in_turns(*(partial(measure, each) for each in samples))
        ]

    for title, questions, samples in (
        (f"Sessions of {_MEGABYTES} and {10 * _MEGABYTES} MB", _OF_A_RUN, runs),
        (f"{_EDITS} and {10 * _EDITS:,} edits", _OF_EDITS, projects),
    ):
        rows = [
            ["`stats`, for scale", "", "", *cells(lambda on: time_command("stats", on.path), samples), "", ""]
        ]
        for question in questions:
            times = (cells(partial(way, question), samples) for way in (_in_app, _as_command, _as_call))
            rows.append([question.name, *(each for pair in times for each in pair)])
        head = (f"{way}, {scale}×" for way in ("App", "Command", "API") for scale in (1, 10))
        yield Results(
            title, ("Question", *head), rows, "The app is timed from the key, all else from the start."
        )


def _names(on: Sample) -> dict[str, str | Path]:
    return {
        "SESSION": on.path,
        "STEP": f"{on.newest_turn}.1",
        "HOME": on.home,
        "FILE": on.project / "shop.py",
    }


def _as_command(question: Question, on: Sample) -> float:
    return time_command(*(_names(on).get(word, word) for word in question.command.split()))


def _as_call(question: Question, on: Sample) -> float:
    return time_process(sys.executable, "-c", _SCRIPT + question.call, *_names(on).values())


def _in_app(question: Question, on: Sample) -> float:
    with opened(on, {"KIMI_CODE_HOME": str(on.home)}) as terminal:
        for key in question.approach:
            terminal.press(key)
        filled = terminal.press(question.keys).filled
        terminal.expect(question.sign)
        return filled
