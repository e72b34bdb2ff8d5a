"""The calls of a stretch that bear on files. Each finished turn is gone through once."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.files.events import Journal, outcome_of
from transcript.files.names import Names
from transcript.files.period import HARMLESS
from transcript.files.roster import Stretch
from transcript.history.nodes import DELEGATING_TOOLS, WRITING_TOOLS, Call, Turn

_Size = tuple[int, int]
"""A turn's steps, and the frames of the last."""


class Tally(NamedTuple):
    writes: list[tuple[str, Call]]
    """Each with the name of its file."""
    reads: list[Call]
    """Naming these would read them back, and few ask."""
    shell_calls: list[Call]
    """Bash, MCP and unknown tools, unless they were refused."""
    delegations: list[Call]


class Tallies:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._finished: dict[Turn, tuple[_Size, int, Tally]] = {}
        """With the line of the last result."""

    def within(self, journal: Journal, stretch: Stretch) -> Iterator[Tally]:
        """One for each turn."""
        after, last = stretch
        turns = journal.view.tree.turns
        for turn in turns.values[max(turns.count(after) - 1, 0) : turns.count(last)]:
            if not (steps := turn.steps):
                continue
            size, known = (len(steps), len(steps[-1].frames)), self._finished.get(turn)
            if known and known[0] == size and after < turn.line and known[1] <= last:
                yield known[2]
                continue
            calls = [frame for step in steps for frame in step.frames if type(frame) is Call]
            results = [call.result_line for call in calls]
            tally = self._tally(journal, [call for call in calls if after < call.line <= last])
            end = max(results, default=0)
            if after < turn.line and all(results) and end <= min(last, journal.view.at):
                self._finished[turn] = size, end, tally
            yield tally

    def _tally(self, journal: Journal, calls: list[Call]) -> Tally:
        tally = Tally([], [], [], [])
        for call in calls:
            if call.name in WRITING_TOOLS:
                tally.writes.append((self._names.of_call(journal, call), call))
            elif call.name == "Read":
                tally.reads.append(call)
            elif call.name in DELEGATING_TOOLS:
                tally.delegations.append(call)
            elif call.name not in HARMLESS and outcome_of(journal.view, call) != "refused":
                tally.shell_calls.append(call)
        return tally
