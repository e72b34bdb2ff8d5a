"""Scrubs a journal line by line, so that its line numbers and its damage stay the same."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

from transcript.values import Json
from transcript.wire.contents import is_conversation, reply_part
from transcript.wire.damage import INVALID_UTF8, MAX_LINE_BYTES, STRAY, Salvage, salvage, squeeze_nuls
from transcript.wire.lines import decode_line
from vis.features.masking.scrubber import Scrubber

_BLOCK = 1 << 20
_PIECE = re.compile(r"(?<![^\0])([\s\ufeff]*+)([^\0])[^\0]*")
_MAX_HELD_LINES = 100_000


class JournalLine(NamedTuple):
    raw: bytes
    records: list[Json]
    damaged: Salvage | None = None

    @property
    def text(self) -> str:
        return self.raw.decode(errors="replace").removesuffix("\n")


def read_lines(file: BinaryIO) -> Iterator[JournalLine]:
    """Read a journal. A line over the size limit is cut short."""
    held, is_first = bytearray(), True
    damage: list[bool] = []
    note_damage = partial(damage.append, True)
    for piece in iter(partial(file.readline, _BLOCK), b""):
        ends = piece.endswith(b"\n")
        if ends and not held and not is_first:
            records = decode_line(piece, note_damage)
            if not damage:
                yield JournalLine(piece, records)
                continue
            damage.clear()
        if len(held) <= MAX_LINE_BYTES:
            held += squeeze_nuls(piece)
        elif ends:
            held += b"\n"
        if ends:
            yield _salvaged(bytes(held), is_first)
            held, is_first = bytearray(), False
    if held:
        yield _salvaged(bytes(held), is_first)


def _salvaged(raw: bytes, is_first: bool) -> JournalLine:
    found = salvage(raw.removesuffix(b"\n"), starts_file=is_first)
    return JournalLine(raw, found.records, found if found.damage else None)


def scrubbed_lines(lines: Iterable[JournalLine], scrubber: Scrubber) -> Iterator[bytes]:
    for run in _by_reply(lines):
        if len(run) > 1:
            scrubber.parts([part for line in run for part in map(reply_part, line.records) if part])
        for line in run:
            records = [*map(scrubber.line, line.records)]
            scrubbed = _as_damaged(line.text, line.damaged, records) if line.damaged else b"".join(records)
            yield scrubbed + b"\n" if line.raw.endswith(b"\n") else scrubbed


def _by_reply(lines: Iterable[JournalLine]) -> Iterator[list[JournalLine]]:
    """Group the lines of one reply, as a provider can split a secret between its parts."""
    run: list[JournalLine] = []
    for line in lines:
        run.append(line)
        records = line.records
        goes_on = len(run) > 1 and not any(map(is_conversation, records))
        if not (goes_on or any(map(reply_part, records))) or len(run) > _MAX_HELD_LINES:
            yield run
            run = []
    yield run


def _as_damaged(line: str, found: Salvage, records: list[bytes]) -> bytes:
    damage = found.damage
    if damage is INVALID_UTF8:
        return records[0][:-1] + b',"invalid":"\xff"}'
    if damage and not damage.unparsable:
        return b"0" if damage is STRAY else b"[" * _BLOCK + b"]" * _BLOCK
    pieces, rest = [], line
    for text, record in zip(found.texts, records, strict=True):
        gap, _, rest = rest.partition(text)
        pieces += [_stand_in(gap), record]
    return b"".join([*pieces, _stand_in(rest)])


def _stand_in(gap: str) -> bytes:
    """Replace damaged text, which cannot be checked, with the same kind of damage."""
    return _PIECE.sub(lambda piece: piece[1] + ('{"cut' if piece[2] == "{" else "junk"), gap).encode()
