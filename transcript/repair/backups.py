"""Compares a journal with the backup that Kimi Code made before it cut the journal."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from transcript.values import Json, as_dict, as_text, as_time
from transcript.wire.lines import LineReader
from transcript.wire.migrations import Protocol


def compare_backup(journal: Iterable[tuple[int, Json]], backup: Iterable[bytes]) -> tuple[int, int]:
    """The first line at which the backup differs, or 0, and the number of records that only it has."""
    kept = Counter(_identity(record) for _, record in journal)
    odd_lines: list[int] = []
    reader = LineReader(lambda line, damage: odd_lines.append(line) if damage.unparsable else None)
    first = lost = 0
    for line, record in _migrated(reader, backup):
        if kept[identity := _identity(record)] > 0:
            kept[identity] -= 1
        elif record["type"] != "metadata":
            first, lost = first or line, lost + 1
    differences = [*odd_lines[:1], first, reader.line_count + 1 if reader.torn else 0]
    return min(filter(None, differences), default=0), lost


def _migrated(reader: LineReader, chunks: Iterable[bytes]) -> Iterator[tuple[int, Json]]:
    protocol = None
    for line, record in chain(chain.from_iterable(map(reader.feed, chunks)), reader.pause()):
        protocol = protocol or Protocol(record)
        yield line, protocol.migrate(record)


def _identity(record: Json) -> int:
    """A hash of the fields that stay the same when a journal is migrated or repaired."""
    event = as_dict(record.get("event"))
    return hash((record["type"], as_time(record.get("time")), as_text(event.get("uuid"))))
