"""The author of each line of a file as it is now, over all the sessions that wrote to it."""

import heapq
from bisect import insort
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from transcript.files.events import ABSENT, OVERSIZE, AgentJournal, Event, FileCall, FileHash
from transcript.files.history import FileHistory
from transcript.files.operations import BOM, Operation, as_lf, digest_of, split_lines
from transcript.files.proof import Proof
from transcript.files.surviving_lines import surviving_lines
from transcript.files.versions import Author, Blame, Version

_REMEMBERED_VERSIONS = 64
_SHORTEST_FINDABLE_EDIT = 12
"""A shorter new text could be in the file by chance."""


class SessionFile(NamedTuple):
    """The file in one session, which may have reached it by several names."""

    history: FileHistory
    names: Collection[str]


def authors_across(sessions: Sequence[SessionFile], now: bytes) -> list[FileCall | None]:
    """Return the call that wrote each line of `now`, or None where no call is known to have."""
    readers = [_SessionEvents(each.history.with_backup(now), each.names) for each in sessions]
    _drop_inherited_copies(readers)
    blame, previous = _CautiousBlame(), None
    for reader, event in _in_order([each for each in readers if each.events]):
        if previous and previous is not reader:
            reader.tracker.continue_from(previous.tracker)
        previous = reader
        for version in reader.versions(event):
            blame.take(version)
    blame.take_found(now, is_hashed=True)
    return [
        each if isinstance(each, FileCall) and not _is_inherited(each.journal, each.call.line) else None
        for each in blame.authors
    ]


def _is_inherited(journal: AgentJournal, line: float) -> bool:
    return line <= journal.view.tree.forked_line.at(journal.view.at)


class _TimedEvent(NamedTuple):
    time: int
    event: Event
    name: str
    is_inherited: bool
    opening: str
    """The hash with which the event's turn began. Empty if there is none."""
    closing: str

    @property
    def stamp(self) -> tuple[int, str]:
        """What identifies the event in every fork's copy of it."""
        return self.time, self.event.digest if isinstance(self.event, FileHash) else self.event.call.id


class _SessionEvents:
    """One session's events of the file that are still to be replayed."""

    def __init__(self, history: FileHistory, names: Collection[str]) -> None:
        self._history = history
        self.tracker = history.new_tracker()
        self._proof: tuple[object, Proof] | None = None
        self.events = deque(heapq.merge(*map(self._events_of, names), key=lambda each: each.event.start))

    def versions(self, timed: _TimedEvent) -> Iterator[Version]:
        key = index, name = timed.event.start.period, timed.name
        if not self._proof or self._proof[0] != key:
            self._proof = key, self._history.proof(self._history.period(index), name)
        return self.tracker.take(timed.event, self._proof[1])

    def _events_of(self, name: str) -> Iterator[_TimedEvent]:
        main = self._history.roster.main
        for period in map(self._history.period, range(self._history.roster.turn_count)):
            events = period.events(name) if name in period.uses else []
            hashes = (each for each in events if isinstance(each, FileHash))
            digests = {each.closes: each.digest for each in hashes if each.digest not in (ABSENT, OVERSIZE)}
            ends = digests.get(False, ""), digests.get(True, "")
            for event in events:
                if isinstance(event, FileHash):
                    # A checkpoint leaves out an unchanged file, but also one that is being saved just then.
                    if event.closes and event.digest == ends[0]:
                        continue
                    journal, line = main, int(event.start.line)
                    time = main.bodies.time_at(line)
                else:
                    journal, line = event.journal, event.call.line
                    time = event.call.result_time or event.call.time
                yield _TimedEvent(time, event, name, _is_inherited(journal, line), *ends)


def _drop_inherited_copies(readers: list[_SessionEvents]) -> None:
    """Replay each event once. A fork's copy stays only if its parent is gone, and is then nobody's."""
    events = chain.from_iterable(reader.events for reader in readers)
    stamps = {each.stamp for each in events if not each.is_inherited}
    for reader in readers:
        reader.tracker.is_seen = any(each.is_inherited for each in reader.events)
        reader.events = deque(
            each for each in reader.events if not (each.is_inherited and each.stamp in stamps)
        )
        stamps.update(each.stamp for each in reader.events)


def _in_order(readers: list[_SessionEvents]) -> Iterator[tuple[_SessionEvents, _TimedEvent]]:
    """Merge by time. A turn that began with a new hash waits for the turn that ended with it."""
    readers.sort(key=lambda each: each.events[0].time)
    seen = {""}
    while readers:
        reader, waiting = readers[0], set[_SessionEvents]()
        while (first := reader.events[0]).opening not in seen and reader not in waiting:
            waiting.add(reader)
            sources = (each for each in readers if each.events[0].closing == first.opening)
            reader = next((each for each in sources if each is not reader), reader)
        if reader in waiting and reader.events[0].opening in {each.events[0].closing for each in waiting}:
            reader = readers[0]  # the hashes form a circle, so time decides
        timed = reader.events.popleft()
        seen.add(timed.event.digest if isinstance(timed.event, FileHash) else timed.opening)
        yield reader, timed
        readers.remove(reader)
        if reader.events:
            insort(readers, reader, key=lambda each: each.events[0].time)


class _CautiousBlame(Blame):
    """A blame for a file that others change too. Line ends and a BOM make no difference to it."""

    def __init__(self) -> None:
        super().__init__()
        self._by_hash: dict[str, list[Author | int]] = {}
        """The authors of the latest hashed versions, for when a checkout or a revert brings one back."""
        self._unplaced: list[tuple[FileCall, Operation]] = []
        """The Edits of content that is not known. The next known content may show where they were made."""

    def take(self, version: Version) -> None:
        by, data = version.by, version.data
        if not isinstance(by, FileCall):
            self.take_found(data or b"", is_hashed=version.is_hashed)
            return
        operation = by.operation() if data == version.earlier or self._unplaced else None
        if operation and operation.kind == "overwrite":
            self._unplaced.clear()
        elif operation and data == version.earlier and len(operation.new.strip()) >= _SHORTEST_FINDABLE_EDIT:
            self._unplaced.append((by, operation))
        if data is None or data == version.earlier:
            return
        if version.is_stale:
            self._change_unseen(_comparable(data))
        else:
            self._change(_comparable(data), by)

    def take_found(self, data: bytes, *, is_hashed: bool) -> None:
        """Take a content that a hash, a Read or the disk showed."""
        placed: list[tuple[FileCall, Operation]] = []
        while self._unplaced:
            use, edit = self._unplaced.pop()
            before = Operation("edit", edit.new, edit.old, edit.times).applied(data)
            if before is not None and edit.applied(before) == data:
                placed.append((use, edit))
                data = before
        self._change_unseen(_comparable(data))
        for use, edit in reversed(placed):
            data = edit.applied(data) or b""
            self._change(_comparable(data), use)
        self._unproved.clear()
        if is_hashed:
            self._remember()

    def _change_unseen(self, data: bytes) -> None:
        if data == self._data:
            return
        self._remember()
        if (authors := self._by_hash.get(digest_of(data))) is None:
            new = split_lines(data)
            calls = [each.call if isinstance(each, FileCall) else None for each in self._authors]
            kept = surviving_lines(split_lines(self._data), new, calls)
            authors = [self._authors[kept[at]] if at in kept else "unknown" for at in range(len(new))]
        self._data, self._authors = data, [*authors]

    def _remember(self) -> None:
        digest = digest_of(self._data)
        self._by_hash.pop(digest, None)
        self._by_hash[digest] = [*self._authors]
        if len(self._by_hash) > _REMEMBERED_VERSIONS:
            del self._by_hash[next(iter(self._by_hash))]


def _comparable(data: bytes) -> bytes:
    text = (as_lf(data) if b"\r" in data else data).removeprefix(BOM)
    return text if text.endswith(b"\n") or not text else text + b"\n"
