"""All agents of a session: which subagents worked during which main turn, and who started them."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from transcript.files.events import AgentJournal
from transcript.files.once import once
from transcript.history.nodes import Call, Turn
from transcript.history.runs import asking_line, runs_by_agent
from transcript.values import END_OF_TIME

LineRange = tuple[int, int]
"""A range of journal lines, `(after, last)`. It excludes `after` and includes `last`."""


class SubagentTurn(NamedTuple):
    """A subagent's turn, and the line of its parent that started it."""

    asked: int
    journal: AgentJournal
    turn: Turn


class Roster:
    def __init__(self, journals: Iterable[AgentJournal], unread: Collection[str] = ()) -> None:
        """`unread` are the agents whose journal has not been loaded yet."""
        self._unread = unread
        self.journals = {each.agent_id: each for each in journals}
        self.main = next(each for each in self.journals.values() if each.parent_id is None)
        self.turns = self.main.view.tree.turns.values
        self.turn_count = self.main.view.tree.turns.count(self.main.view.at)

    def is_recorded(self, agent_id: str) -> bool:
        """Whether an agent has turns. One whose journal is missing or unreadable is listed, but has none."""
        view = journal.view if (journal := self.journals.get(agent_id)) else None
        return bool(view and view.tree.turns.count(view.at))

    def missing_agents(self, journal: AgentJournal, call: Call) -> list[str]:
        """The subagents of a call whose journal is missing or unreadable."""
        return [each for each in journal.view.call_agents(call) if self._is_missing(each)]

    def missing_in(self, first: int, last: int) -> list[str]:
        """Return the subagents without a journal that were started in the periods from `first` to `last`."""
        return [*dict.fromkeys(agent_id for index, agent_id in self._missing if first <= index <= last)]

    def period_at(self, journal: AgentJournal, line: int, time: int) -> int:
        """Return the index of the latest main turn that had begun at this line or time."""
        if journal.parent_id is None:
            return max(bisect_right(self.turns, line, hi=self.turn_count, key=lambda turn: turn.line) - 1, 0)
        return max(bisect_right(self.turns, time, hi=self.turn_count, key=lambda turn: turn.time) - 1, 0)

    def main_line(self, journal: AgentJournal, line: int) -> int:
        """Return the line of main that led to a line of any agent."""
        for _ in self.journals:
            if (parent := self.journals.get(journal.parent_id or "")) is None:
                break
            journal, line = parent, self._asked(parent, journal, line)
        return line if journal.parent_id is None else 0

    def with_subagents(
        self, journal: AgentJournal, ranges: Sequence[LineRange]
    ) -> Iterator[tuple[AgentJournal, LineRange]]:
        """Yield these ranges of an agent, and the turns of the subagents that they started, at any depth."""
        started = self._turns_by_parent.get(journal.agent_id, [])
        for after, last in ranges:
            yield journal, (max(after, journal.inherited), min(last, journal.view.at))
            first = bisect_right(started, after, key=lambda each: each.asked)
            for each in started[first : bisect_right(started, last, key=lambda each: each.asked)]:
                yield from self.with_subagents(each.journal, [lines_of_turns(each.journal, each.turn)])

    @once
    def turns_by_period(self) -> dict[int, list[tuple[AgentJournal, Turn]]]:
        """The subagent turns that ran in each period."""
        found: dict[int, list[tuple[AgentJournal, Turn]]] = {}
        for journal, turn in self._subagent_turns():
            end = journal.view.turn_end_time(turn) or (END_OF_TIME if turn.time else 0)
            for index in range(self.period_at(journal, 0, turn.time), self.period_at(journal, 0, end) + 1):
                found.setdefault(index, []).append((journal, turn))
        return found

    @once
    def background(self) -> list[tuple[int, int]]:
        """The start and end times of the background tasks whose writes are in no journal."""
        infos = (each.view.task_info(task) for each in self.journals.values() for task in each.view.tasks)
        unseen = (
            i for i in infos if i.detached and i.kind != "question" and not self.is_recorded(i.agent_id)
        )
        return [(info.started, info.ended or END_OF_TIME) for info in unseen]

    @once
    def _missing(self) -> list[tuple[int, str]]:
        return [
            (self.period_at(journal, call.line, call.time), agent_id)
            for journal in self.journals.values()
            for call in journal.view.tree.delegations.between(journal.inherited, journal.view.at)
            for agent_id in self.missing_agents(journal, call)
        ]

    def _is_missing(self, agent_id: str) -> bool:
        """Whether an agent's journal is missing. A new agent has no turn yet, but has records."""
        if (journal := self.journals.get(agent_id)) is None:
            return agent_id not in self._unread
        return not self.is_recorded(agent_id) and not journal.view.tree.lines_of

    @once
    def _turns_by_parent(self) -> dict[str, list[SubagentTurn]]:
        found: dict[str, list[SubagentTurn]] = {}
        for journal, turn in self._subagent_turns():
            if parent := self.journals.get(journal.parent_id or ""):
                each = SubagentTurn(self._asked(parent, journal, turn.line), journal, turn)
                found.setdefault(parent.agent_id, []).append(each)
        return {name: sorted(turns, key=lambda each: each.asked) for name, turns in found.items()}

    def _subagent_turns(self) -> Iterator[tuple[AgentJournal, Turn]]:
        for journal in self.journals.values():
            if journal.parent_id is not None:
                turns = journal.view.tree.turns.between(journal.inherited, journal.view.at)
                yield from ((journal, turn) for turn in turns)

    def _asked(self, parent: AgentJournal, child: AgentJournal, line: int) -> int:
        """Find the parent's line that started a subagent's turn: by its call, or else by time."""
        tree = child.view.tree
        if asked := asking_line(runs_by_agent(parent.view).get(child.agent_id, []), tree, line):
            return asked
        own, turns = tree.turn_at(line), parent.view.tree.turns.until(parent.view.at)
        index = bisect_right(turns, own.time if own else 0, key=lambda turn: turn.time)
        return turns[max(index - 1, 0)].shown_line if turns else 1


def lines_of_turns(journal: AgentJournal, first: Turn, last: Turn | None = None) -> LineRange:
    """Return the lines of the turns from `first` to `last`, up to where the next turn begins."""
    turns = journal.view.tree.turns
    following = turns.count((last or first).shown_line)
    has_next = following < turns.count(journal.view.at)
    return first.line - 1, turns.values[following].line - 1 if has_next else journal.view.at
