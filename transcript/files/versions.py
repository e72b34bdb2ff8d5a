"""The successive versions of a file, as far as they are known, and the author of each line."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from transcript.files.events import ABSENT, Event, FileCall, FileHash, Moment
from transcript.files.operations import digest_of, split_lines
from transcript.files.proof import Proof
from transcript.files.readings import FileRead
from transcript.files.recovery import Contents
from transcript.files.roster import Roster
from transcript.line_edits import line_edits

Author = FileCall | Literal["before", "outside", "unknown"]


class Version(NamedTuple):
    moment: Moment
    data: bytes | None
    exists: bool | None
    by: Author
    """The call that wrote it, or else the reason why this content was found."""
    earlier: bytes | None = None
    """The previous version's content."""
    is_stale: bool = False
    """True if `earlier` is known to differ from the real previous content."""
    is_hashed: bool = False


class VersionTracker:
    """Follows one file through its periods. Hashes and Reads correct the result of replaying the calls."""

    def __init__(self, roster: Roster, contents: Contents, data: bytes | None, exists: bool | None) -> None:
        self.data, self.exists = data, exists
        self._roster, self._contents = roster, contents
        self._is_written = data is not None
        self._is_stale = False
        self.is_seen = False
        """Whether the agent has seen any of the file. If not, an overwrite cannot have copied its lines."""
        self._pages: FileRead | None = None
        self._found_in: int | None = None
        """The period in which a hash or a Read last showed the file."""

    def through(self, proofs: Iterable[Proof], start: Moment | None, stop: Moment) -> Iterator[Version]:
        for proof in proofs:
            for event in proof.events:
                if (start and event.start < start) or (
                    event.stop if isinstance(event, FileCall) else event.start
                ) > stop:
                    continue
                yield from self.take(event, proof)

    def take(self, event: Event, proof: Proof) -> Iterator[Version]:
        if event is proof.closing and proof.is_checkpoint_doubtful:
            self._is_stale = True
        elif isinstance(event, FileHash):
            yield from self._hashed(event)
        elif event.writes:
            yield from self._written(event)
        elif not proof.is_confirmed_at(event.start):
            yield from self._read(event)

    def continue_from(self, other: "VersionTracker") -> None:
        """Take over the content from the tracker of another session, which used the file meanwhile."""
        self.data, self.exists, self._is_stale = other.data, other.exists, other._is_stale
        other.data = None

    def found(self, moment: Moment, data: bytes, exists: bool, is_hashed: bool = False) -> Version:
        since = moment.period if self._found_in is None else self._found_in
        is_unknown = self._is_stale or self._roster.missing_in(since, moment.period)
        self._found_in = moment.period
        by: Author = "before" if not self._is_written else "unknown" if is_unknown else "outside"
        version = Version(moment, data, exists, by, self.data, self._is_stale, is_hashed)
        self.data, self.exists, self._is_stale = data, exists, False
        return version

    def _hashed(self, hashed: FileHash) -> Iterator[Version]:
        data = self._contents.get(hashed)
        if data is None and self.data is not None and digest_of(self.data) == hashed.digest:
            data = self.data  # another session wrote it
        if data is None:
            self.data, self.exists, self._is_stale = self.data if self.exists else None, True, True
        else:
            yield self.found(hashed.start, data, hashed.digest != ABSENT, is_hashed=True)

    def _read(self, use: FileCall) -> Iterator[Version]:
        if not (reading := use.reading()):
            return
        self.is_seen = True
        pages = self._pages = reading.joined(self._pages)
        if self.data is not None and self.exists == reading.exists and reading.agrees(self.data):
            return
        if pages.is_whole:
            variants = pages.variants(self.data or b"\n")
            data = next((each for each in variants if each in self._contents), variants[0])
            yield self.found(use.stop, data, reading.exists)
        else:
            self.data, self.exists, self._is_stale = self.data if self.exists else None, True, True

    def _written(self, use: FileCall) -> Iterator[Version]:
        self._is_written = True
        self._is_stale |= use.outcome == "unclear"
        if use.outcome != "done":
            return
        operation = use.operation()
        earlier, was_stale = self.data, self._is_stale
        data = operation.applied(earlier) if operation else None
        self._is_stale = data is None or (was_stale and not (operation and operation.kind == "overwrite"))
        self.data, self.exists, self._pages = earlier if data is None else data, True, None
        yield Version(
            use.stop, self.data, True, use, earlier, was_stale and self.is_seen and not self._is_stale
        )
        self.is_seen = True


class Blame:
    """Tracks the author of each line across versions. An unchanged line keeps its author."""

    def __init__(self, first: bytes = b"") -> None:
        self._data = first
        self._authors: list[Author | int] = [*range(len(split_lines(first)))]
        self.removers: dict[int, Author] = {}
        """Who removed each line, by its index in the first content."""
        self._unproved: set[bytes] = set()
        """The lines that calls have added or removed since the last hash."""

    @property
    def authors(self) -> list[Author]:
        return ["before" if isinstance(each, int) else each for each in self._authors]

    def take(self, version: Version) -> None:
        if version.data is not None and version.data != self._data:
            self._change(
                version.data, "unknown" if version.is_stale and version.by != "before" else version.by
            )
        if version.is_hashed:
            self._unproved.clear()

    def _change(self, data: bytes, by: Author) -> None:
        head, old, new = _differing_lines(self._data, data)
        authors: list[Author | int] = []
        for kind, old_start, old_stop, new_start, new_stop in line_edits(old, new):
            earlier = self._authors[head + old_start : head + old_stop]
            if kind == "equal":
                authors += earlier
                continue
            involved = old[old_start:old_stop] + new[new_start:new_stop]
            author = "unknown" if by == "outside" and not self._unproved.isdisjoint(involved) else by
            if isinstance(by, FileCall):
                self._unproved.update(involved)
            self.removers.update((each, author) for each in earlier if isinstance(each, int))
            authors += [author] * (new_stop - new_start)
        self._data, self._authors[head : head + len(old)] = data, authors


def _differing_lines(old: bytes, new: bytes) -> tuple[int, list[bytes], list[bytes]]:
    """Strip the common first and last lines. Return the count of first lines, and both remainders."""
    from rapidfuzz.distance import Postfix, Prefix

    start = old.rfind(b"\n", 0, Prefix.similarity(old, new)) + 1
    shared = Postfix.similarity(old[start:], new[start:])
    newline = old.find(b"\n", len(old) - shared)
    end = len(old) - newline - 1 if newline >= 0 else 0
    before, after = (split_lines(each[start : len(each) - end]) for each in (old, new))
    return old.count(b"\n", 0, start), before, after
