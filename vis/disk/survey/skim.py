"""Finding the few lines of a journal that matter, without decoding the others."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import stringzilla
from orjson import JSONDecodeError, loads

from transcript.values import Json
from transcript.wire.damage import salvage
from transcript.wire.lines import blocks_of_lines
from vis.disk.files import SessionFiles

CHUNK = 1 << 18
"""Small enough to stay in the processor's cache for several passes."""

Span = tuple[int, int]
Find = Callable[[bytes, bytes, int], int]

find: Callable[..., int] = stringzilla.find
"""As `bytes.find`, and several times as fast."""
count: Callable[..., int] = stringzilla.count
find_in_any_case: Find = stringzilla.utf8_uncased_search


def blocks(files: SessionFiles, path: str) -> Iterator[bytes]:
    """A file as blocks of whole lines. Raises OSError."""
    with files.open(path) as file:
        yield from blocks_of_lines(iter(partial(file.read, CHUNK), b""))


def line_around(block: bytes, position: int) -> Span:
    return block.rfind(b"\n", 0, position) + 1, block.find(b"\n", position) + 1 or len(block)


def lines_with(block: bytes, clue: bytes, finder: Find = find) -> list[Span]:
    spans, stop, size = [], 0, len(block)
    while stop < size and (found := finder(block, clue, stop)) >= 0:
        stop = block.find(b"\n", found) + 1 or size
        spans.append((block.rfind(b"\n", 0, found) + 1, stop))
    return spans


def records_with(
    files: SessionFiles, path: str, clues: Sequence[bytes], on_damage: Callable[[], object]
) -> Iterator[Json]:
    """At least the records whose line has one of the clues, as a full read recovers them. Raises OSError.

    Damage is noticed in those lines, and in any line that does not have braces at both ends.
    """
    for index, block in enumerate(blocks(files, path)):
        if _has_only_objects(block):
            spans = sorted({span for clue in clues for span in lines_with(block, clue)})
        else:
            spans = lines_with(block, b"\n") + (
                [] if block.endswith(b"\n") else [line_around(block, len(block))]
            )
        for start, stop in spans:
            try:
                record = loads(block[start:stop])
                is_plain = type(record["type"]) is str
            except (JSONDecodeError, LookupError, TypeError):
                is_plain = False
            if is_plain:
                yield record
                continue
            found = salvage(block[start:stop].removesuffix(b"\n"), starts_file=not index and not start)
            if found.damage:
                on_damage()
            yield from found.records


def _has_only_objects(block: bytes) -> bool:
    end = b"}\r\n" if block.endswith(b"\r\n") else b"}\n"
    has_ends = block.startswith(b"{") and block.endswith(end)
    return has_ends and count(block, end + b"{") + 1 == count(block, b"\n")
