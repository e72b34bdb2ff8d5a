"""Whether cost follows the question: each command beside the simplest one that reads the same files."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import stories
from benchmarks.bench import Bench
from benchmarks.processes import time_command, time_first_line
from benchmarks.report import Results, cell

Measure = Callable[[], float]


def costs(bench: Bench) -> Iterator[Results]:
    def row(name: str, measure: Measure, yardstick: Measure, limit: float) -> list[str]:
        ours, other = bench.in_turns(measure, yardstick)
        return [name, cell(ours, "s"), cell(other, "s"), cell(ours / other, "×", at_most=limit)]

    home = ("--home", bench.inputs.months_of_use(1000))
    absent = partial(time_command, "search", "zzqqy", *home, status=1)
    regex = partial(time_command, "search", "--regex", r"zzqqy|\w+qqzzy", *home, status=1)
    rows = [
        row("The first hit of `search Read`", partial(time_first_line, "search", "Read", *home), absent, 0.5),
        row("`search --regex` with two literals", regex, absent, 2),
        *(
            row(f"`calls --tool {tool}`", partial(time_command, "calls", "--tool", tool, *home), absent, 2)
            for tool in ("WebSearch", "AskUserQuestion")
        ),
        row("`blame` of a file", partial(time_command, "blame", __file__, *home), absent, 2),
    ]
    yield Results("A home of 1,000 sessions", ("Measure", "Time", "Absent text", "Cost"), rows)

    export = partial(time_command, "export", "--format", "html", "--output", "-")
    large = bench.inputs.sized(100).path
    rows = [
        row(name, partial(export, path, *options), partial(time_command, "stats", path), limit)
        for name, path, options, limit in (
            ("One turn of 100 MB", large, ("--turn", 100), 3),
            ("2,000 edits in one turn", bench.inputs.told(stories.edits_in_one_turn, 2000).path, (), 8),
            ("2,000 edits in 100 turns", bench.inputs.told(stories.edits, 2000).path, (), 8),
        )
    ]
    yield Results("Export", ("Measure", "Time", "`stats`", "Cost"), rows)
