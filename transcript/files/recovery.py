"""Recovers the bytes behind a hash, by trying the contents that calls and their results suggest."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from transcript.files.events import ABSENT, OVERSIZE, Event, FileCall, FileHash
from transcript.files.operations import Operation, digest_of
from transcript.files.packing import Packed, Packer, unpacked
from transcript.files.readings import FileRead

_CANDIDATES = 64

Backup = Callable[[str, int], bytes | None]
"""Returns the backup with this hash and size, if it still exists."""
_Clue = FileHash | FileRead | tuple[Operation, bool]
"""An operation is paired with whether it certainly took effect."""


class Contents:
    """File contents by hash. Every entry has been checked against its hash."""

    def __init__(self, backup: Backup) -> None:
        self._backup = backup
        self._found: dict[str, Packed | None] = {ABSENT: ()}
        self._packer = Packer()

    def get(self, hashed: FileHash) -> bytes | None:
        return self.find(hashed.digest, hashed.size)

    def find(self, digest: str, size: int) -> bytes | None:
        return unpacked(self._found[digest]) if self._has(digest, size) else None

    def _has(self, digest: str, size: int) -> bool:
        if digest not in self._found and (data := self._backup(digest, size)) is not None:
            self._found[digest] = self._packer.pack(data)
        return digest in self._found

    def lacks(self, events: Iterable[Event]) -> list[FileHash]:
        hashes = (each for each in events if isinstance(each, FileHash) and each.digest != OVERSIZE)
        return [each for each in hashes if not self._has(each.digest, each.size)]

    def __contains__(self, data: bytes) -> bool:
        return digest_of(data) in self._found

    def recover(self, events: Sequence[Event]) -> None:
        """Replay and reverse one file's calls from every known content, until no new hash is matched."""
        wanted: dict[int, set[str]] = {}
        for hashed in self.lacks(events):
            wanted.setdefault(hashed.size, set()).add(hashed.digest)
        clues = _clues(events) if wanted else []
        passes, forwards = 0, True
        while any(wanted.values()) and passes < 2:
            known = len(self._found)
            self._sweep(clues if forwards else reversed(clues), wanted, forwards)
            passes, forwards = 1 if len(self._found) > known else passes + 1, not forwards

    def _sweep(self, clues: Iterable[_Clue], wanted: dict[int, set[str]], forwards: bool) -> None:
        candidates: list[bytes] = []
        for clue in clues:
            if isinstance(clue, FileHash):
                known = unpacked(self._found.get(clue.digest))
                candidates = candidates if known is None else [known]
                continue
            if isinstance(clue, FileRead):
                made = clue.variants()
                kept = [each for each in candidates if each not in made and clue.agrees(each)]
            elif forwards:
                results = map(clue[0].applied, candidates or [b""])
                made, kept = [each for each in results if each is not None], [] if clue[1] else candidates
            else:
                made = [origin for each in candidates for origin in clue[0].origins(each)]
                kept = [] if clue[1] else candidates
            for data in made:
                if (digests := wanted.get(len(data))) and (digest := digest_of(data)) in digests:
                    digests.remove(digest)
                    self._found[digest] = self._packer.pack(data)
            candidates = [*islice(dict.fromkeys(made + kept), _CANDIDATES)]


def racing_writes(events: Sequence[Event]) -> list[FileCall]:
    """Return the writes that overlapped a write by another agent."""
    writes = [
        each for each in events if isinstance(each, FileCall) and each.writes and each.outcome != "failed"
    ]
    racing: set[int] = set()
    for index, write in enumerate(writes):
        for later in range(index + 1, len(writes)):
            if writes[later].start >= write.stop:
                break
            if write.races(writes[later]):
                racing |= {index, later}
    return [writes[index] for index in sorted(racing)]


def _clues(events: Sequence[Event]) -> list[_Clue]:
    clues: list[_Clue] = []
    racing = {use.call for use in racing_writes(events)}
    pages: FileRead | None = None
    for event in events:
        if isinstance(event, FileHash):
            clues.append(event)
        elif not event.writes:
            if (reading := event.reading()) and (pages := reading.joined(pages)).is_whole:
                clues.append(pages)
        elif event.outcome != "failed" and (operation := event.operation()):
            clues.append((operation, event.outcome == "done" and event.call not in racing))
            pages = None
    return clues
