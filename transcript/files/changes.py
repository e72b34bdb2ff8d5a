"""The files that a range of a session changed, their content before and after, and whether that is exact."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from transcript.files.events import ABSENT, AgentJournal, FileCall, Moment, outcome_of
from transcript.files.history import FileHistory
from transcript.files.once import once
from transcript.files.operations import read_operation
from transcript.files.patch import file_diff
from transcript.files.period import HARMLESS, TurnPeriod, may_write_unseen
from transcript.files.proof import Doubt, FileState, Proof
from transcript.files.roster import LineRange
from transcript.files.versions import Blame, Version, VersionTracker
from transcript.history.nodes import DELEGATING_TOOLS, WRITING_TOOLS, Call, calls_of

Status = Literal["added", "modified", "deleted", "unchanged", "unknown"]
AgentCall = tuple[AgentJournal, Call]


class Counts(NamedTuple):
    added: int
    removed: int
    exact: bool = True


class Cutoff(NamedTuple):
    """The limit on which events count: all of them, or only those up to a moment."""

    history: FileHistory
    until: Moment | None

    def has_passed(self, journal: AgentJournal, line: int, time: int) -> bool:
        if self.until is None:
            return True
        index = self.history.roster.period_at(journal, line, time)
        if index != self.until.period:
            return index < self.until.period
        return self.history.period(index).moment(journal, line, time) <= self.until

    def has_succeeded(self, agent_call: AgentCall) -> bool:
        journal, call = agent_call
        return outcome_of(journal.view, call) == "done" and self.has_passed(
            journal, call.result_line, call.result_time
        )


class FileChange:
    """One file's change, from its first write in a range to the end of the last turn that wrote to it."""

    def __init__(
        self, changes: "Changes", path: str, writes: list[AgentCall], first: FileCall, last: FileCall
    ) -> None:
        self.path = path
        self._writes, self._succeeded = writes, changes.cutoff.has_succeeded
        self.first = first
        history = self._history = changes.history
        self._thorough = changes.thorough
        end = max(history.main_period(last.journal, last.call.line).end, last.stop)
        self.stop = min(end, changes.until or end, history.period(end.period).latest)

    @once
    def calls(self) -> list[AgentCall]:
        """The writes that succeeded, oldest first."""
        return [*filter(self._succeeded, self._writes)]

    @property
    def has_calls(self) -> bool:
        return any(map(self._succeeded, self._writes))

    @once
    def before(self) -> FileState:
        proof = self._history.proof(
            self._history.period(self.first.start.period), self.path, thorough=self._thorough
        )
        return proof.before(self.first)

    @once
    def after(self) -> FileState:
        period = self._history.period(self.stop.period)
        return self._history.proof(period, self.path, thorough=self._thorough).at(self.stop)

    @property
    def exact(self) -> bool:
        return self.before.exact and self.after.exact

    @property
    def doubt(self) -> Doubt:
        return self.after.doubt or self.before.doubt

    @once
    def guess(self) -> tuple[FileState, FileState]:
        """`before` and `after`, each with the likeliest content where it is not exact."""
        history = self._history
        before = history.guessed(self.path, self.first.start, self.before)
        if before.exists is None and self.first.call.name == "Write":
            before = before._replace(data=b"", exists=False)
        after = history.guessed(self.path, self.stop, self.after)
        if after.data is None and before.data is not None and after.doubt != "oversize":
            tracker = history.new_tracker(before.data, before.exists)
            deque(self._versions(tracker), maxlen=0)
            after = after._replace(data=tracker.data, exists=tracker.exists)
        return before, after

    @once
    def status(self) -> Status:
        """The kind of change. It comes from the hashes alone, and is never a guess."""
        before, after = self._ends
        if before.digest and before.digest == after.digest:
            return "unchanged"
        if before.digest == ABSENT and after.exists:
            return "added"
        if after.digest == ABSENT and before.exists:
            return "deleted"
        return "modified" if before.digest and after.digest else "unknown"

    @once
    def counts(self) -> Counts:
        """The lines added and removed. If not exact, they come from the best guess or the calls."""
        if self.status == "unchanged":
            return Counts(0, 0)
        known, last = self._history.cache.counts, self._history.period(self.stop.period)
        ends = self.first.call, self.stop, last.serial, len(self._writes), self._thorough
        if (key := (self.before.digest, self.after.digest) if self.exact else ends) not in known:
            known[key] = self._count()
        return Counts(*known[key], self.exact)

    @once
    def blame(self) -> Blame:
        """The author of each line that was added or removed between the two states of `guess`."""
        before, after = self.guess
        tracker = self._history.new_tracker(before.data, before.exists)
        blame = Blame(before.data or b"")
        for version in self._versions(tracker):
            blame.take(version)
        blame.take(tracker.found(self.stop, after.data or b"", bool(after.exists)))
        return blame

    def versions(self) -> Iterator[Version]:
        """Yield the file's versions between `before` and `after`. To save memory, a call's has no content."""
        before = self.guess[0]
        for each in self._versions(self._history.new_tracker(before.data, before.exists)):
            yield each._replace(data=None, earlier=None) if isinstance(each.by, FileCall) else each

    @once
    def has_lines_of_others(self) -> bool:
        """Whether the diff adds a line that none of `calls` is known to have written."""
        own, authors = {call for _, call in self.calls}, self.blame.authors
        edits = file_diff(*(each.data or b"" for each in self.guess)).edits
        changed = (each for each in edits if each.kind == "changed")
        added = (author for each in changed for author in authors[each.new_start : each.new_stop])
        return any(each.call not in own if isinstance(each, FileCall) else each != "before" for each in added)

    @once
    def writes_in_between(self) -> list[FileCall]:
        """The writes from outside the range that ran during it, and so are part of the diff."""
        own = {call for _, call in self.calls}
        uses = (use for period in self._periods for use in period.uses[self.path])
        others = (use for use in uses if use.writes and use.outcome == "done" and use.call not in own)
        return [use for use in others if self.first.start < use.stop <= self.stop]

    @property
    def missing_agents(self) -> list[str]:
        """The subagents that were started during the change and have no journal."""
        return self._history.roster.missing_in(self.first.start.period, self.stop.period)

    @property
    def _periods(self) -> Iterator[TurnPeriod]:
        periods = map(self._history.period, range(self.first.start.period, self.stop.period + 1))
        return (each for each in periods if self.path in each.uses)

    @property
    def _ends(self) -> tuple[FileState, FileState]:
        """The states before and after. If both have a hash, their bytes are not searched for."""
        history = self._history
        first, last = (
            Proof(history.period(at.period), self.path, history.cache.contents)
            for at in (self.first.start, self.stop)
        )
        if first.is_tracked_for(self.first) and last.closing and last.closing.start == self.stop:
            return first.before(self.first), last.at(self.stop)
        return self.before, self.after

    def _count(self) -> tuple[int, int]:
        before, after = self.guess if self._thorough else (self.before, self.after)
        if before.data is not None and after.data is not None and (self.exact or before.data != after.data):
            return line_counts(before.data, after.data)
        each = [call_counts(self._history, *agent_call) for agent_call in self.calls]
        return sum(one.added for one in each), sum(one.removed for one in each)

    def _versions(self, tracker: VersionTracker) -> Iterator[Version]:
        start = self.first.start
        return tracker.through(
            self._history.proofs(self.path, start.period, self.stop.period), start, self.stop
        )


class Changes:
    """The file changes made by some line ranges of an agent, and by the subagents that they started."""

    def __init__(
        self,
        history: FileHistory,
        agent_id: str,
        ranges: Sequence[LineRange],
        until: Moment | None = None,
        *,
        thorough: bool = True,
    ) -> None:
        """With `thorough=False` the cost does not grow with the session, but fewer files may be exact."""
        self.history = history
        self.until = until
        self.cutoff = Cutoff(history, until)
        self.thorough = thorough
        journal = history.roster.journals.get(agent_id)
        self._calls: list[AgentCall] = []
        if journal and history.roster.turn_count:
            delegates = thorough or any(journal.view.tree.delegations.between(*each) for each in ranges)
            spread = (
                history.roster.with_subagents(journal, ranges)
                if delegates
                else [(journal, each) for each in ranges]
            )
            self._calls = [(each, call) for each, lines in spread for call in _calls_within(each, *lines)]

    @once
    def writes(self) -> list[tuple[str, list[AgentCall]]]:
        """Every Write and Edit, successful or not, grouped by path and oldest first."""
        return self._by_path(WRITING_TOOLS)

    @once
    def files(self) -> list[FileChange]:
        """The files with a successful write, or whose hash changed after a failed one, sorted by path."""
        found = (self._change(path, calls) for path, calls in self.writes)
        return [
            each for each in found if each and (each.has_calls or each.status not in ("unchanged", "unknown"))
        ]

    @property
    def left_changed(self) -> list[FileChange]:
        """The `files` without those that are known to be unchanged."""
        return [each for each in self.files if each.status != "unchanged"]

    @property
    def paths(self) -> list[str]:
        return [each.path for each in self.left_changed]

    @once
    def only_read(self) -> dict[str, list[AgentCall]]:
        written = {each.path for each in self.files}
        done = (
            (path, [*filter(self.cutoff.has_succeeded, calls)])
            for path, calls in self._by_path(["Read"])
            if path not in written
        )
        return {path: calls for path, calls in done if calls}

    @once
    def unwatched_calls(self) -> list[AgentCall]:
        """The calls that may have changed files without saying which: Bash, MCP and unknown tools."""
        return self._passed(filter(self._is_unwatched, self._calls))

    @property
    def shell_calls(self) -> int:
        """The number of unwatched calls, plus the calls of subagents that have no loaded journal."""
        unseen = (
            agent_call
            for agent_call in self._delegations
            if may_write_unseen(*agent_call, self.history.roster)
        )
        return len(self.unwatched_calls) + sum(1 for _ in unseen)

    @once
    def missing_agents(self) -> list[str]:
        """The subagents whose edits are not among `files`, as their journal is missing or unreadable."""
        missing = self.history.roster.missing_agents
        return [
            *dict.fromkeys(
                each for agent_call in self._calls_of_missing_agents for each in missing(*agent_call)
            )
        ]

    @once
    def files_of_missing_agents(self) -> list[str]:
        """The files that only those subagents wrote to in some turn. The main journal records their names."""
        periods = {self.history.period_of(*agent_call) for agent_call in self._calls_of_missing_agents}
        return sorted({name for period in periods for name in period.hashed_without_call})

    @once
    def _calls_of_missing_agents(self) -> list[AgentCall]:
        return [
            agent_call for agent_call in self._delegations if self.history.roster.missing_agents(*agent_call)
        ]

    @once
    def _delegations(self) -> list[AgentCall]:
        return self._passed(
            agent_call for agent_call in self._calls if agent_call[1].name in DELEGATING_TOOLS
        )

    def _passed(self, calls: Iterable[AgentCall]) -> list[AgentCall]:
        return [
            (journal, call)
            for journal, call in calls
            if self.cutoff.has_passed(journal, call.line, call.time)
        ]

    def _is_unwatched(self, agent_call: AgentCall) -> bool:
        journal, call = agent_call
        if call.name in WRITING_TOOLS:
            return call.is_foreign and not self.history.names.of_call(journal, call)
        is_harmless = call.name in HARMLESS or call.name in DELEGATING_TOOLS
        return not is_harmless and outcome_of(journal.view, call) != "refused"

    def _by_path(self, tools: Sequence[str]) -> list[tuple[str, list[AgentCall]]]:
        found: dict[str, list[AgentCall]] = {}
        shared: set[str] = set()
        for journal, call in self._calls:
            counts = call.name in tools and self.cutoff.has_passed(
                journal, call.call_line or call.line, call.time
            )
            if counts and (path := self.history.names.of_call(journal, call)):
                calls = found.setdefault(path, [])
                if calls and calls[0][0] is not journal:
                    shared.add(path)
                calls.append((journal, call))
        for path in shared:
            found[path].sort(key=lambda agent_call: agent_call[1].time)
        return sorted(found.items())

    def _change(self, path: str, writes: list[AgentCall]) -> FileChange | None:
        first, last = (
            next(filter(None, (self.history.use(*agent_call) for agent_call in order)), None)
            for order in (writes, reversed(writes))
        )
        return FileChange(self, path, writes, first, last) if first and last else None


def _calls_within(journal: AgentJournal, after: int, last: int) -> Iterator[Call]:
    turns = journal.view.tree.turns
    touched = turns.values[max(turns.count(after) - 1, 0) : turns.count(last)]
    return (call for call in calls_of(touched) if after < call.line <= last)


def line_counts(before: bytes, after: bytes) -> tuple[int, int]:
    """Return the numbers of lines added and removed."""
    changed = [each for each in file_diff(before, after).edits if each.kind == "changed"]
    return sum(each.new_stop - each.new_start for each in changed), sum(
        each.old_stop - each.old_start for each in changed
    )


def call_contents(history: FileHistory, journal: AgentJournal, call: Call) -> tuple[bytes, bytes] | None:
    """Return the whole file before and after one write, or None unless nearby periods prove it."""
    use = history.use(journal, call) if outcome_of(journal.view, call) == "done" else None
    if not use or not (operation := use.operation()):
        return None
    proof = history.proof(
        history.period(use.start.period), history.names.of_call(journal, call), thorough=False
    )
    before = proof.before(use)
    after = operation.applied(before.data) if before.exact else None
    return None if before.data is None or after is None else (before.data, after)


def call_counts(history: FileHistory, journal: AgentJournal, call: Call) -> Counts:
    """Count the lines of one write. An overwrite's removals are unknown if the earlier content is."""
    if not (operation := read_operation(journal.view, journal.bodies, call)):
        return Counts(0, 0, False)
    is_plain = operation.kind == "append" or (operation.kind == "edit" and operation.times == 1)
    known = history.cache.counts
    if not is_plain and call not in known and (contents := call_contents(history, journal, call)):
        known[call] = line_counts(*contents)
    if call in known:
        return Counts(*known[call])
    old, new = (text.removesuffix(b"\n") + b"\n" if text else b"" for text in (operation.old, operation.new))
    added, removed = line_counts(old, new)
    return Counts(added * (operation.times or 1), removed * (operation.times or 1), is_plain)
