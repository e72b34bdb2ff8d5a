"""Finding the few lines of a journal that matter, without decoding the others."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

import orjson

from transcript.values import Json
from transcript.wire import byte_search
from transcript.wire.byte_search import lines_with
from transcript.wire.damage import salvage
from transcript.wire.lines import blocks_of_lines, decode_line
from transcript.wire.prefilter import length_to_pause
from vis.disk.files import SessionFiles

CHUNK = 384 << 10
"""Small enough to stay in the processor's cache for several passes."""
_PAUSE_WITHIN = 16 << 10

# After it has freed one larger block, glibc reuses the memory of chunks. Otherwise it maps each chunk anew.
bytes(16 * CHUNK)


def blocks(files: SessionFiles, path: str) -> Iterator[bytes]:
    """Read a file as blocks of whole lines. Raises OSError."""
    with files.open(path, buffering=0) as file:
        yield from blocks_of_lines(_chunks(file))


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    """Read chunks that end at a line end where possible, so that they need no cutting and joining."""
    start, size = 0, os.fstat(file.fileno()).st_size
    while (length := size - start) > 0:
        if length > CHUNK:
            file.seek(start + CHUNK)
            length = CHUNK + length_to_pause(file.read(_PAUSE_WITHIN))
            file.seek(start)
        if not (chunk := file.read(length)):
            return
        yield chunk
        start += len(chunk)


def checked_blocks(files: SessionFiles, path: str, on_damage: Callable[[], object]) -> Iterator[bytes]:
    """Read a journal's blocks. Calls `on_damage` at the first line that is torn or lacks an outer brace."""
    is_damaged = False
    for index, block in enumerate(blocks(files, path)):
        if not is_damaged and not _has_only_objects(block):
            lines = enumerate(block.split(b"\n"))
            flaws = (salvage(line, starts_file=not index and not place).damage for place, line in lines)
            if is_damaged := any(flaws):
                on_damage()
        yield block


def records_with(
    block: bytes, clues: Sequence[bytes], on_damage: Callable[[], object] | None = None
) -> list[Json]:
    """Decode the lines that contain one of the clues. Damaged lines are recovered as in a full read."""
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
    return has_ends and byte_search.count(block, end + b"{") + 1 == byte_search.count(block, b"\n")
