"""The calls of a stretch that bear on files. Each finished turn is gone through once."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.files.events import AgentJournal, outcome_of
from transcript.files.names import Names
from transcript.files.period import HARMLESS
from transcript.files.roster import Stretch
from transcript.history.delta import Delta
from transcript.history.nodes import DELEGATING_TOOLS, WRITING_TOOLS, Call, Turn
from transcript.history.view import View

_Size = tuple[int, int]
"""A turn's steps, and the frames of the last."""


class Tally(NamedTuple):
    writes: dict[str, list[Call]]
    """By the name of their file."""
    reads: list[Call]
    """Naming these would read them back, and few ask."""
    shell_calls: list[Call]
    """Bash, MCP and unknown tools, unless they were refused."""
    delegations: list[Call]


class _Past(NamedTuple):
    """The first turns of a journal, as one tally."""

    view: View
    turn_count: int
    tally: Tally

    def holds_in(self, later: View) -> bool:
        if later.tree is not self.view.tree or later.at < self.view.at:
            return False
        last = later.tree.turns.lines[self.turn_count - 1]
        return all(turn.shown_line > last for turn in Delta(self.view, later).revised_turns)


class Tallies:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._finished: dict[Turn, tuple[_Size, int, Tally]] = {}
        """With the line of the last result."""
        self._pasts: dict[str, _Past] = {}

    def within(self, journal: AgentJournal, stretch: Stretch) -> list[Tally]:
        """In order. A whole journal is asked for at each update, so its older turns are kept as one."""
        view, (after, last) = journal.view, stretch
        turns = view.tree.turns
        first, stop = max(turns.count(after) - 1, 0), turns.count(last)
        if stretch != (0, view.at) or stop < 2:
            return [*self._of_turns(journal, turns.values[first:stop], stretch)]
        past = self._pasts.get(journal.agent_id)
        kept, known = ([past.tally], past.turn_count) if past and past.holds_in(view) else ([], 0)
        tally = _joined([*kept, *self._of_turns(journal, turns.values[known : stop - 1], stretch)])
        self._pasts[journal.agent_id] = _Past(view, stop - 1, tally)
        return [tally, *self._of_turns(journal, [turns.values[stop - 1]], stretch)]

    def _of_turns(self, journal: AgentJournal, turns: list[Turn], stretch: Stretch) -> Iterator[Tally]:
        after, last = stretch
        for turn in turns:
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

    def _tally(self, journal: AgentJournal, calls: list[Call]) -> Tally:
        tally = Tally({}, [], [], [])
        for call in calls:
            if call.name in WRITING_TOOLS:
                tally.writes.setdefault(name := self._names.of_call(journal, call), []).append(call)
                if not name and call.is_foreign:
                    tally.shell_calls.append(call)
            elif call.name == "Read":
                tally.reads.append(call)
            elif call.name in DELEGATING_TOOLS:
                tally.delegations.append(call)
            elif call.name not in HARMLESS and outcome_of(journal.view, call) != "refused":
                tally.shell_calls.append(call)
        return tally


def _joined(tallies: list[Tally]) -> Tally:
    if len(tallies) == 1:
        return tallies[0]
    whole = Tally({}, [], [], [])
    for writes, reads, shell_calls, delegations in tallies:
        for name, calls in writes.items():
            whole.writes.setdefault(name, []).extend(calls)
        whole.reads.extend(reads)
        whole.shell_calls.extend(shell_calls)
        whole.delegations.extend(delegations)
    return whole
