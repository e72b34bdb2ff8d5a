"""A period: one main turn and the pause after it, over all agents. Nothing is proved across a pause."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from transcript.files.events import AgentJournal, Event, FileCall, FileHash, Moment, outcome_of, read_hashed
from transcript.files.names import Names
from transcript.files.once import once
from transcript.files.roster import Roster
from transcript.history.nodes import DELEGATING_TOOLS, WRITING_TOOLS, Call, Marker, Turn, calls_of
from transcript.history.positions import line_at_time
from transcript.values import END_OF_TIME, Json, as_dict, as_text, as_time

_FILE_TOOLS = ("Read", *WRITING_TOOLS)
HARMLESS = frozenset(
    (
        *_FILE_TOOLS,
        *("Glob", "Grep", "ReadMediaFile", "FetchURL", "WebSearch", "Skill", "TodoList", "select_tools"),
        *(
            "AskUserQuestion",
            "EnterPlanMode",
            "ExitPlanMode",
            "TaskList",
            "TaskOutput",
            "TaskStop",
            "WaitFor",
        ),
        *("CreateGoal", "GetGoal", "UpdateGoal", "SetGoalBudget", "CronCreate", "CronDelete", "CronList"),
    )
)
_CLOSING_MS = 1000
"""The records that close a turn are written within this time after its end."""


class Unwatched(NamedTuple):
    """A time range in which anything may have written to any file."""

    start: Moment
    stop: Moment
    agent_id: str = ""
    """The agent that made the call. Empty for a background task and for the pause."""


def may_write_unseen(journal: AgentJournal, call: Call, roster: Roster) -> bool:
    """Whether a call may change files without a record. A shell command's text is never trusted for this."""
    if call.name in HARMLESS and (call.name not in WRITING_TOOLS or (call.label and not call.is_foreign)):
        return False
    if call.name in DELEGATING_TOOLS:
        return not all(map(roster.is_recorded, journal.view.call_agents(call)))
    return outcome_of(journal.view, call) != "refused"


class TurnPeriod:
    def __init__(self, roster: Roster, index: int, names: Names) -> None:
        main, turns = roster.main, roster.turns
        self.index = index
        self.serial = object()
        """Identifies the period in cache keys, without keeping it in memory."""
        self.turn = turns[index]
        self.latest = Moment(index, END_OF_TIME, "", 0)
        """A moment after everything that has been recorded."""
        self._never = Moment(index, END_OF_TIME, "", 1)
        self._next = turns[index + 1] if index + 1 < roster.turn_count else None
        self._last_line = self._next.line - 1 if self._next else main.view.at
        self._main, self._roster, self._names = main, roster, names
        self._events: dict[str, list[Event]] = {}
        self._subagent_turns = roster.turns_by_period.get(index, [])

    def moment(self, journal: AgentJournal, line: float, time: int) -> Moment:
        """Return the moment of a line. If main ran alone, lines give the order and the clock is ignored."""
        if journal.parent_id is None:
            return Moment(self.index, time if self._subagent_turns else 0, "", line)
        return Moment(self.index, time, journal.agent_id, line)

    def after_line(self, line: int, time: int) -> Moment:
        """Return the moment of a line of main. The records that close a turn count as the turn's end."""
        moment, end = self.moment(self._main, line, time), self.end
        closed = max(self._main.view.turn_end_time(self.turn), self._checkpoint_time) + _CLOSING_MS
        is_closing = end < moment and time <= closed and self._main.view.tree.branch.at(line).line <= end.line
        uses = (use for each in self.uses.values() for use in each)
        return (
            end if is_closing and not any(end < use.stop and use.start < moment for use in uses) else moment
        )

    @property
    def has_hashes(self) -> bool:
        """Whether the release that ran this turn records file hashes."""
        return self._main.view.tree.generation.at(self._last_line) > 2

    @once
    def end(self) -> Moment:
        """The moment when the turn ended. A killed turn lasts as long as the subagents that it waited for."""
        view, turn = self._main.view, self.turn
        if view.turn_state(turn) == "running":
            return self.latest
        if ending := view.happened(turn.ending):
            return self.moment(self._main, ending.line, ending.time)
        calls = [*calls_of([turn])]
        lines = [turn.shown_line, *(max(step.line, step.end_line) for step in turn.steps)]
        lines += (max(call.line, call.call_line, call.result_line) for call in calls)
        time = view.turn_end_time(turn)
        if any(call.name in DELEGATING_TOOLS and not view.has(call.result_line) for call in calls):
            time = max([time, *(each.view.turn_end_time(own) + 1 for each, own in self._subagent_turns)])
        return self.moment(self._main, min(max(lines), view.at), time)

    @once
    def uses(self) -> dict[str, list[FileCall]]:
        """The Read, Write and Edit calls of each file, in starting order."""
        found: dict[str, list[FileCall]] = {}
        for journal, call in self._calls:
            if call.name in _FILE_TOOLS and self._began_here(journal, call):
                use = FileCall(*self._span(journal, call), journal, call, outcome_of(journal.view, call))
                if use.outcome != "refused" and (name := self._names.of_call(journal, call)):
                    found.setdefault(name, []).append(use)
        return found

    @property
    def hashed_without_call(self) -> list[str]:
        """The files that were hashed for a Write or Edit that is in none of the loaded journals."""
        return [name for name in self._hashes if not any(use.writes for use in self.uses.get(name, ()))]

    def events(self, name: str) -> list[Event]:
        """Return one file's events, in the order in which they took effect."""
        if name not in self._events:
            self._events[name] = self._ordered(name)
        return self._events[name]

    def _ordered(self, name: str) -> list[Event]:
        uses = self.uses.get(name, [])
        hashes = self._hashes.get(name, []) if any(use.writes for use in uses) else []
        events: list[Event] = [*hashes]
        for use in uses:
            start = use.start
            if use.writes and hashes and start < hashes[0].start < use.stop:
                start = hashes[0].start
            if use.writes and use.outcome == "failed" and self._was_blocked(use, hashes):
                continue
            events.append(use._replace(start=start))
        return sorted(events, key=lambda event: event.start)

    @once
    def unwatched(self) -> list[Unwatched]:
        found = [Unwatched(self.end, self._never)]
        for journal, call in self._calls:
            is_stray = call.name in WRITING_TOOLS and not self._began_here(journal, call)
            if is_stray or may_write_unseen(journal, call, self._roster):
                found.append(Unwatched(*self._span(journal, call), journal.agent_id))
        for journal, turn in self._turns:
            for marker in turn.asides:
                if isinstance(marker, Marker) and marker.name in ("shell", "damage"):
                    last = marker.sequel_line or marker.line
                    start = self.moment(journal, marker.line - 0.5, journal.bodies.time_at(marker.line - 1))
                    found.append(Unwatched(start, self.moment(journal, last, journal.bodies.time_at(last))))
        for began, ended in self._roster.background:
            if ended >= self.turn.time and not (self._next and began > self._next.time):
                found.append(Unwatched(self._at_time(began - 1, -0.5), self._at_time(ended, 0.5)))
        return found

    def is_checkpoint_raced(self, use: FileCall) -> bool:
        """Whether a subagent in the background wrote while the checkpoint was being taken."""
        is_late = use.journal.parent_id is not None and use.stop > self.end
        return use.writes and is_late and use.call.time <= self._checkpoint_time

    @property
    def _turns(self) -> list[tuple[AgentJournal, Turn]]:
        return [(self._main, self.turn), *self._subagent_turns]

    @property
    def _calls(self) -> Iterator[tuple[AgentJournal, Call]]:
        for journal, turn in self._turns:
            yield from ((journal, call) for call in calls_of([turn]) if call.line <= journal.view.at)

    def _began_here(self, journal: AgentJournal, call: Call) -> bool:
        if journal.parent_id is None:
            return True
        return (call.time >= self.turn.time or not self.index) and not (
            self._next and call.time >= self._next.time
        )

    def _span(self, journal: AgentJournal, call: Call) -> tuple[Moment, Moment]:
        """Return when a call ran. It may have started before its record was written."""
        answers = [each.answer.time for each in call.interactions if each.answer and each.kind == "approval"]
        start = self.moment(journal, (call.call_line or call.line) - 0.25, max([call.time, *answers]))
        if journal.view.has(call.result_line):
            return start, max(start, self.moment(journal, call.result_line, call.result_time))
        ending = journal.view.happened(call.step.turn.ending)
        return start, self.moment(journal, ending.line, ending.time) if ending else self._never

    def _at_time(self, time: int, offset: float) -> Moment:
        if time >= END_OF_TIME:
            return self._never
        return self.moment(self._main, line_at_time(self._main.view.tree, time) + offset, time)

    def _was_blocked(self, use: FileCall, hashes: list[FileHash]) -> bool:
        """Whether a hook or rule stopped a failed write. A write that ran has a hash taken before it."""
        return self.has_hashes and use.stop < self.end and not (hashes and hashes[0].start < use.stop)

    @once
    def _tracked(self) -> list[tuple[int, Json]]:
        lines = self._main.view.tree.lines_between("file_history.tracked", self.turn.line, self._last_line)
        records = ((line, self._main.bodies.record(line)) for line in lines)
        return [each for each in records if self.turn.engine_id in (None, each[1].get("turnId"))]

    @once
    def _checkpoint(self) -> Json:
        """The turn's checkpoint record. It is written inside the next turn if that starts at once."""
        if not self._tracked:
            return {}
        line, tracked = self._tracked[0]
        is_reused = self._next and self._next.engine_id == tracked.get("turnId")
        lines = self._main.view.tree.lines_of.get("file_history.checkpoint", [])
        first = bisect_right(lines, line)
        for each in lines[first : first + 3]:
            if each <= (self._last_line if is_reused else self._main.view.at):
                record = self._main.bodies.record(each)
                if record.get("turnId") == tracked.get("turnId") and record.get("phase") == "end":
                    return record
        return {}

    @property
    def _checkpoint_time(self) -> int:
        return as_time(self._checkpoint.get("time"))

    @once
    def _hashes(self) -> dict[str, list[FileHash]]:
        found: dict[str, list[FileHash]] = {}
        entries = self._checkpoint.get("entries")
        for line, record in self._tracked:
            path, moment = (
                as_text(record.get("path")),
                self.moment(self._main, line, as_time(record.get("time"))),
            )
            if not (first := read_hashed(as_dict(record.get("entry")), moment)):
                continue
            if (name := self._written_name(path)) in found:  # another spelling, tracked after the first edit
                continue
            hashes = found[name] = [first]
            if type(entries) is dict and path not in entries:
                hashes.append(first._replace(start=self.end, closes=True, is_left_out=True))
            elif last := read_hashed(as_dict(as_dict(entries).get(path)), self.end, closes=True):
                hashes.append(last)
        return found

    def _written_name(self, path: str) -> str:
        """Name a tracked path. It is relative to main's directory back then, which may have changed."""
        if (name := self._names.of_path(path)) in self.uses:
            return name
        written = (each for each, uses in self.uses.items() if any(use.writes for use in uses))
        return min((each for each in written if each.endswith(f"/{path}")), key=len, default=name)
