"""Finding the few lines of a journal that matter, without decoding the others."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

import orjson
import stringzilla

from transcript.values import Json
from transcript.wire.damage import salvage
from transcript.wire.lines import blocks_of_lines, decode_line
from vis.disk.files import SessionFiles

CHUNK = 384 << 10
"""It stays in the processor's cache for several passes."""
_PAUSE_WITHIN = 16 << 10

STEP_END = b'"type":"step.end"'

Span = tuple[int, int]
Finder = Callable[[bytes, bytes, int], int]

find: Callable[..., int] = stringzilla.find
"""As `bytes.find`, and several times as fast."""
rfind: Callable[..., int] = stringzilla.rfind
count: Callable[..., int] = stringzilla.count
find_in_any_case: Finder = stringzilla.utf8_uncased_search


def blocks(files: SessionFiles, path: str) -> Iterator[bytes]:
    """A file as blocks of whole lines. Raises OSError."""
    with files.open(path, buffering=0) as file:
        yield from blocks_of_lines(_chunks(file))


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    """Each ends with a line where it can, which spares cutting and joining them."""
    start, size = 0, os.fstat(file.fileno()).st_size
    while (length := size - start) > 0:
        if length > CHUNK:
            file.seek(start + CHUNK)
            length = CHUNK + _up_to_a_pause(file.read(_PAUSE_WITHIN))
            file.seek(start)
        if not (chunk := file.read(length)):
            return
        yield chunk
        start += len(chunk)


def _up_to_a_pause(data: bytes) -> int:
    """A step's end is best, as search has to decode a step that lies in two blocks."""
    return data.find(b"\n", max(find(data, STEP_END), 0)) + 1


def checked_blocks(files: SessionFiles, path: str, on_damage: Callable[[], object]) -> Iterator[bytes]:
    """A journal's blocks. The first line that is torn, or lacks a brace at either end, is told as damage."""
    is_damaged = False
    for index, block in enumerate(blocks(files, path)):
        if not is_damaged and not _has_only_objects(block):
            lines = enumerate(block.split(b"\n"))
            flaws = (salvage(line, starts_file=not index and not place).damage for place, line in lines)
            if is_damaged := any(flaws):
                on_damage()
        yield block


def line_around(block: bytes, position: int) -> Span:
    return block.rfind(b"\n", 0, position) + 1, block.find(b"\n", position) + 1 or len(block)


def lines_with(block: bytes, clue: bytes, finder: Finder = find) -> list[Span]:
    spans, stop, size = [], 0, len(block)
    while stop < size and (found := finder(block, clue, stop)) >= 0:
        stop = block.find(b"\n", found) + 1 or size
        spans.append((block.rfind(b"\n", 0, found) + 1, stop))
    return spans


def records_with(
    block: bytes, clues: Sequence[bytes], on_damage: Callable[[], object] | None = None
) -> list[Json]:
    """The records of the lines that have one of the clues, as a full read recovers them."""
    found = [spans for clue in clues if (spans := lines_with(block, clue))]
    spans = found[0] if len(found) == 1 else sorted(set().union(*found))
    lines = [block[start:stop] for start, stop in spans]
    with suppress(orjson.JSONDecodeError, LookupError, TypeError):
        records: list[Json] = orjson.loads(b"[%b]" % b",".join(lines))  # twice as fast as one by one
        if [type(record["type"]) for record in records] == [str] * len(lines):
            return records
    return [record for line in lines for record in decode_line(line, on_damage)]


def _has_only_objects(block: bytes) -> bool:
    end = b"}\r\n" if block.endswith(b"\r\n") else b"}\n"
    has_ends = block.startswith(b"{") and block.endswith(end)
    return has_ends and count(block, end + b"{") + 1 == count(block, b"\n")
