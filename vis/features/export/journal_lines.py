"""A journal, scrubbed line for line, so that its numbering and its damage stay as they were."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

from transcript.values import Json, as_dict
from transcript.wire.catalogue import LOOP_EVENT, MESSAGE
from transcript.wire.damage import INVALID_UTF8, MAX_LINE_BYTES, STRAY, Salvage, salvage, squeeze_nuls
from vis.features.export.scrubber import Scrubber

_BLOCK = 1 << 20
_PIECE = re.compile(r"(?<![^\0])([\s\ufeff]*+)([^\0])[^\0]*")
_MAX_HELD_LINES = 100_000


class Line(NamedTuple):
    raw: bytes
    found: Salvage

    @property
    def text(self) -> str:
        return self.raw.decode(errors="replace").removesuffix("\n")


def read_lines(file: BinaryIO) -> Iterator[Line]:
    """Of a line over the limit, only the start is kept."""
    held, is_first = bytearray(), True
    for piece in iter(partial(file.readline, _BLOCK), b""):
        ends = piece.endswith(b"\n")
        held += squeeze_nuls(piece) if len(held) <= MAX_LINE_BYTES else b"\n" * ends
        if ends:
            yield Line(bytes(held), salvage(held[:-1], starts_file=is_first))
            held, is_first = bytearray(), False
    if held:
        yield Line(bytes(held), salvage(held, starts_file=is_first))


def scrubbed_lines(lines: Iterable[Line], scrubber: Scrubber) -> Iterator[bytes]:
    for run in _by_reply(lines):
        if len(run) > 1:
            scrubber.parts([part for line in run for part in map(_part, line.found.records) if part])
        for line in run:
            yield _scrubbed(line, scrubber) + b"\n" * line.raw.endswith(b"\n")


def _part(record: Json) -> Json:
    return as_dict(as_dict(record.get("event")).get("part"))


def _by_reply(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """A provider can cut a reply anywhere, so the lines of its parts come together, and others singly."""
    run: list[Line] = []
    for line in lines:
        run.append(line)
        records = line.found.records
        goes_on = len(run) > 1 and not any(record["type"] in (LOOP_EVENT, MESSAGE) for record in records)
        if not (goes_on or any(map(_part, records))) or len(run) > _MAX_HELD_LINES:
            yield run
            run = []
    yield run


def _scrubbed(line: Line, scrubber: Scrubber) -> bytes:
    damage, records = line.found.damage, [scrubber.line(each) for each in line.found.records]
    if damage is None:
        return b"".join(records)
    if damage is INVALID_UTF8:
        return records[0][:-1] + b',"invalid":"\xff"}'
    if not damage.unparsable:
        return b"0" if damage is STRAY else b"[" * _BLOCK + b"]" * _BLOCK
    pieces, rest = [], line.text
    for text, record in zip(line.found.texts, records, strict=True):
        gap, _, rest = rest.partition(text)
        pieces += [_stand_in(gap), record]
    return b"".join([*pieces, _stand_in(rest)])


def _stand_in(gap: str) -> bytes:
    """Half a record cannot be checked, as nothing says what it came from. Only the kind of damage stays."""
    return _PIECE.sub(lambda piece: piece[1] + ('{"cut' if piece[2] == "{" else "junk"), gap).encode()
