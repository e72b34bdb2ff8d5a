"""The history of a session's files. Each period is computed on first use, and cached until it changes."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from functools import lru_cache
from typing import NamedTuple

from transcript.files.events import AgentJournal, Event, FileCall, Moment
from transcript.files.names import Names
from transcript.files.operations import digest_of
from transcript.files.period import TurnPeriod
from transcript.files.proof import FileState, Proof
from transcript.files.recovery import Backup, Contents
from transcript.files.roster import Roster
from transcript.files.versions import Author, Blame, VersionTracker
from transcript.history.nodes import Call, Turn

_NEARBY = 4
"""How many periods on each side are searched for a file's bytes before the whole session is."""


class Content(NamedTuple):
    """A whole file at one moment."""

    state: FileState
    authors: list[Author]
    """The author of each line."""


class HistoryCache:
    """The caches that successive `FileHistory` objects share while the session grows."""

    def __init__(self, root: str, backup: Backup) -> None:
        self.names = Names(root)
        self.contents = Contents(backup)
        self.searched: set[object] = set()
        self.counts: dict[object, tuple[int, int]] = {}
        self.proof = lru_cache(64)(self._proof)

    def _proof(self, period: TurnPeriod, name: str, lacking: int) -> Proof:
        """Build a proof. `lacking` is only a cache key, so that newly found bytes give a new proof."""
        return Proof(period, name, self.contents)


class FileHistory:
    """The file history of all agents up to now. Questions about the past take a moment. Thread-safe."""

    def __init__(
        self,
        journals: Iterable[AgentJournal],
        cache: HistoryCache,
        earlier: "FileHistory | None" = None,
        unread: Collection[str] = (),
    ) -> None:
        self.roster = Roster(journals, unread)
        self.cache = cache
        self.names = cache.names
        self._periods: dict[int, TurnPeriod] = {}
        if earlier:
            settled = self._first_changed(earlier.roster)
            self._periods = {
                index: each for index, each in earlier._periods.copy().items() if index < settled
            }

    def with_backup(self, data: bytes) -> "FileHistory":
        """Return a copy in which these bytes count as a backup. The original is not changed."""
        digest, contents = digest_of(data), self.cache.contents
        twin = copy(self)
        twin.cache = HistoryCache(
            self.names.root, lambda wanted, size: data if wanted == digest else contents.find(wanted, size)
        )
        return twin

    def period(self, index: int) -> TurnPeriod:
        return self._periods.get(index) or self._periods.setdefault(
            index, TurnPeriod(self.roster, index, self.names)
        )

    def period_of(self, journal: AgentJournal, call: Call) -> TurnPeriod:
        return self.period(self.roster.period_at(journal, call.line, call.time))

    def main_period(self, journal: AgentJournal, line: int) -> TurnPeriod:
        """Return the period of the main turn that a line of any agent belongs to."""
        return self.period(self.roster.period_at(self.roster.main, self.roster.main_line(journal, line), 0))

    def moment(self, agent_id: str, line: int) -> Moment:
        """Return the moment just after a line of an agent's journal was written."""
        if not self.roster.turn_count:
            return Moment(0, 0, "", line)
        journal = self.roster.journals[agent_id]
        time = journal.bodies.time_at(line)
        period = self.period(self.roster.period_at(journal, line, time))
        return (
            period.after_line(line, time) if journal.parent_id is None else period.moment(journal, line, time)
        )

    def end_of(self, turn: Turn) -> Moment:
        """Return the moment when a main turn ended, including its checkpoint."""
        return self.main_period(self.roster.main, turn.shown_line).end

    @property
    def now(self) -> Moment:
        """The moment after the last record of any agent."""
        main = self.roster.main
        moment = self.moment(main.agent_id, main.view.at)
        if not self.roster.turn_count:
            return moment
        period = self.period(moment.period)
        stops = (use.stop for uses in period.uses.values() for use in uses)
        return min(max(moment, period.end, *stops), period.latest)

    def proof(self, period: TurnPeriod, name: str, *, thorough: bool = True) -> Proof:
        """Return a file's proof. With `thorough=False`, only nearby periods are searched for bytes."""
        contents, searched = self.cache.contents, self.cache.searched
        events = period.events(name)
        for reach in (0, _NEARBY, self.roster.turn_count) if thorough else (0, _NEARBY):
            if not contents.lacks(events):
                break
            first, stop = max(period.index - reach, 0), min(period.index + reach + 1, self.roster.turn_count)
            periods = [each for each in map(self.period, range(first, stop)) if name in each.uses]
            if (key := (name, len(periods), periods[0].serial, periods[-1].serial)) not in searched:
                contents.recover([event for each in periods for event in each.events(name)])
                searched.add(key)
        return self.cache.proof(period, name, len(contents.lacks(events)))

    def proofs(self, name: str, first: int, last: int) -> Iterator[Proof]:
        """Yield the file's proofs for the periods from `first` to `last` that used it."""
        periods = map(self.period, range(first, min(last + 1, self.roster.turn_count)))
        return (self.proof(each, name) for each in periods if name in each.uses)

    def new_tracker(self, data: bytes | None = None, exists: bool | None = None) -> VersionTracker:
        return VersionTracker(self.roster, self.cache.contents, data, exists)

    def guessed(self, name: str, moment: Moment, state: FileState) -> FileState:
        """Fill an inexact state with the content that the calls, reads and hashes suggest."""
        if state.data is not None:
            return state
        proofs: list[Proof] = []
        for period in map(self.period, range(min(moment.period, self.roster.turn_count - 1), -1, -1)):
            if name in period.uses:
                proofs.append(proof := self.proof(period, name))
                if proof.tracked and proof.tracked.start <= moment and proof.replays[0].pieces is not None:
                    break
        tracker = self.new_tracker()
        deque(tracker.through(reversed(proofs), None, moment), maxlen=0)
        return self._with_guess(name, moment, state, tracker)

    def content(self, name: str, moment: Moment) -> Content:
        tracker, blame = self.new_tracker(), Blame()
        for version in tracker.through(self.proofs(name, 0, moment.period), None, moment):
            blame.take(version)
        state = self._with_guess(name, moment, self._proved(name, moment), tracker)
        if state.data is None:
            return Content(state, [])
        blame.take(tracker.found(moment, state.data, bool(state.exists)))
        return Content(state, blame.authors)

    def last_exact(self, name: str, moment: Moment) -> Moment | None:
        """Return the latest end of a turn or call, up to `moment`, at which the file is exact."""
        for period in map(self.period, range(min(moment.period, self.roster.turn_count - 1), -1, -1)):
            if name in period.uses:
                proof = self.proof(period, name)
                ends = sorted((period.end, *(use.stop for use in proof.uses)), reverse=True)
                if found := next((end for end in ends if end <= moment and proof.at(end).exact), None):
                    return found
        return None

    def is_known(self, name: str) -> bool:
        return any(name in self.period(index).uses for index in range(self.roster.turn_count))

    def use(self, journal: AgentJournal, call: Call) -> FileCall | None:
        """Return a call as an event of its file, or None if it never ran."""
        events: list[Event] = self.period_of(journal, call).events(self.names.of_call(journal, call))
        return next((each for each in events if isinstance(each, FileCall) and each.call is call), None)

    def _proved(self, name: str, moment: Moment) -> FileState:
        if not self.roster.turn_count:
            return FileState("no_hash")
        return self.proof(self.period(moment.period), name).at(moment)

    def _with_guess(self, name: str, moment: Moment, state: FileState, tracker: VersionTracker) -> FileState:
        if state.data is not None:
            return state
        if tracker.data is None and tracker.exists is None:
            later = next(self.proofs(name, moment.period, self.roster.turn_count), None)
            if later and later.tracked:
                return state._replace(data=later.replays[0].data, exists=later.replays[0].exists)
        if state.doubt == "oversize" or (state.exists and not tracker.exists):
            return state
        return state._replace(data=tracker.data, exists=tracker.exists)

    def _first_changed(self, old: Roster) -> int:
        """Return the first period that may have changed. A checkpoint can be written a turn late."""
        first = self.roster.turn_count
        for journal in self.roster.journals.values():
            was = old.journals.get(journal.agent_id)
            if was and was.view is journal.view:
                continue
            tree = journal.view.tree
            if was and was.view.tree is not tree:
                return 0
            turn = (was and tree.turns.latest(was.view.at)) or next(iter(tree.turns.values), None)
            if turn:
                first = min(first, self.roster.period_at(journal, turn.line, turn.time) - 1)
        return first
