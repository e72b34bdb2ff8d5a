"""Splits a journal's bytes into lines and records, in whatever pieces they arrive."""

from array import array
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import accumulate, islice

from orjson import JSONDecodeError, loads

from transcript.values import Json
from transcript.wire.damage import (
    JSON_SPACE,
    MAX_LINE_BYTES,
    Damage,
    LongLine,
    Salvage,
    salvage,
    squeeze_nuls,
)
from transcript.wire.numbering import Numbering

Records = Iterator[tuple[int, Json]]


class SharedLine(int):
    """The line number of a record that shares a damaged line with other records."""

    index = 0
    records_after = 0

    @classmethod
    def of(cls, line: int, index: int, records_after: int = 0) -> "SharedLine":
        shared = cls(line)
        shared.index, shared.records_after = index, records_after
        return shared


def decode_line(raw: bytes, on_damage: Callable[[], object] | None = None) -> list[Json]:
    """The records on one physical line, as stored: one, unless the line is empty or damaged."""
    try:
        record = loads(raw)
        if type(record["type"]) is str:
            return [record]
    except (JSONDecodeError, LookupError, TypeError):
        pass
    found = salvage(raw.removesuffix(b"\n"))
    if found.damage and on_damage:
        on_damage()
    return found.records


class _OpenLine:
    """A line with no line feed yet. Runs of NULs are shortened, and a line that is too long is dropped."""

    def __init__(self) -> None:
        self.held = bytearray()
        self.too_long: LongLine | None = None

    def extend(self, piece: bytes) -> None:
        if self.too_long:
            self.too_long.extend(piece)
            return
        self.held += squeeze_nuls(piece)
        if len(self.held) > MAX_LINE_BYTES:
            self.too_long, self.held = LongLine(self.held), bytearray()


def blocks_of_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the lines that `LineReader` sees, in blocks and not decoded. A line that is too long is empty."""
    line = _OpenLine()
    for chunk in chunks:
        first, last = chunk.find(b"\n"), chunk.rfind(b"\n") + 1
        if last and (line.held or line.too_long):
            line.extend(chunk[:first])
            yield b"".join((line.held, memoryview(chunk)[first:last]))  # one copy: this runs over gigabytes
            line = _OpenLine()
        elif last:
            yield chunk[:last]
        line.extend(chunk[last:])
    if line.held:
        yield bytes(line.held)


class LineReader:
    """Yields each record with its physical line, and remembers where every line lies in the file."""

    def __init__(self, on_damage: Callable[[int, Damage], None]) -> None:
        self.ends = array("q", [0])
        """Line `n` is the bytes from `ends[n - 1]` up to `ends[n]`."""
        self.oversized: dict[int, bytes] = {}
        """Replacement bytes for the lines that must not be read back from the file."""
        self.numbering = Numbering()
        self.size = 0
        self.misread = False
        """True if a last line that seemed complete has grown. The journal must then be read again."""
        self._on_damage = on_damage
        self._tail = _OpenLine()
        self._tail_taken = False

    @property
    def line_count(self) -> int:
        return len(self.ends) - 1

    @property
    def tail(self) -> bytes:
        return bytes(self._tail.held)

    @property
    def torn(self) -> bool:
        """Whether the bytes end in the middle of a record."""
        return bool(self._tail.too_long or self._tail.held.removeprefix(BOM_UTF8).strip())

    def feed(self, chunk: bytes) -> Records:
        pieces = BytesIO(chunk)  # three times as fast as `split`
        ending = pieces.readline()
        self._extend_tail(ending.removesuffix(b"\n"))
        if not ending.endswith(b"\n"):
            return
        self.size += 1
        if self._tail_taken:
            self._tail_taken, self.ends[-1] = False, self.size
        else:
            yield from self._take_tail(self.salvage_tail())
        whole = pieces.readlines()
        rest = b"" if chunk.endswith(b"\n") else whole.pop()
        first_line = len(self.ends)
        self.ends.extend(islice(accumulate(map(len, whole), initial=self.size), 1, None))
        self.size = self.ends[-1]
        for line, raw in enumerate(whole, first_line):
            try:
                record = loads(raw)
                plain = type(record["type"]) is str
            except (JSONDecodeError, LookupError, TypeError):
                plain = False
            if plain:
                yield line, record
            else:
                yield from self._accept(line, salvage(raw[:-1]))
        self._extend_tail(rest)

    def pause(self) -> Records:
        """Read a last line with no line feed, unless it is torn. Call it when the bytes run out."""
        found = self.salvage_tail()
        if found.records or (found.damage and not found.damage.unparsable):
            yield from self._take_tail(found)
            self._tail_taken = True

    def salvage_tail(self) -> Salvage:
        """What the bytes after the last line would hold if they ended here."""
        if self._tail.too_long:
            return self._tail.too_long.salvage()
        return salvage(self._tail.held, starts_file=not self.line_count)

    def _extend_tail(self, piece: bytes) -> None:
        self.size += len(piece)
        if self._tail_taken:
            self.misread |= bool(piece.strip(JSON_SPACE))
        else:
            self._tail.extend(piece)

    def _take_tail(self, found: Salvage) -> Records:
        line = len(self.ends)
        if self.size - self.ends[-1] > len(self._tail.held) + 1:
            self.oversized[line] = self.tail
        self.ends.append(self.size)
        self._tail = _OpenLine()
        return self._accept(line, found)

    def _accept(self, line: int, found: Salvage) -> Records:
        self.numbering.note(line, found)
        if found.damage:
            self._on_damage(line, found.damage)
        if len(found.records) == 1:
            yield line, found.records[0]
            return
        for index, record in enumerate(found.records):
            yield SharedLine.of(line, index, len(found.records) - index - 1), record
