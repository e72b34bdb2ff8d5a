"""Reading the lines that are not one plain record, and recovering what damaged ones still hold."""

import json
import math
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, NoReturn

import orjson

from transcript.values import Json, without_surrogates
from transcript.wire.catalogue import is_known

MAX_LINE_BYTES = 128 << 20
JSON_SPACE = b" \t\r"

# Limits on the work spent on objects that are not records. They keep recovery linear in the line's length.
_RESCANS = 16
_MISSES = 100_000

_OBJECT_START = re.compile(r'\{\s*"')
_RECORD_START = re.compile(r'\{"type":"')
_AFTER_RECORD = re.compile(r"\s*(?:\Z|[^\s,}\]])")
_FILLER = re.compile(r"[\s\0\ufeff]*")
_FRAGMENT_START = re.compile(r"(?:\A|\0)[\s\ufeff]*+\{")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_NUL_RUN = re.compile(rb"\0{2,}")


class Damage(NamedTuple):
    code: str
    message: str
    unparsable: bool = True
    """Kimi Code cannot parse the line, so it cuts the journal here when it resumes the session."""


class Salvage(NamedTuple):
    """What one physical line holds."""

    records: list[Json]
    numbers: int
    """How many of Kimi Code's record numbers the line takes. For a damaged line it is a guess."""
    damage: Damage | None = None
    fragments: int = 0
    """The number of partial records. Each may have had its own record number."""
    texts: tuple[str, ...] = ()
    """The records of a damaged line as they were written."""
    intact: int = 0
    """How many of the records come before the place where others may have been lost."""


NUL_BYTES = "nul_bytes"
STRAY = Damage("stray_value", "line is JSON but not a record", False)
INVALID_UTF8 = Damage("invalid_utf8", "line has invalid UTF-8, shown as \ufffd", False)
_TOO_LONG = Damage("line_too_long", f"line of more than {MAX_LINE_BYTES >> 20} MB was not read", False)
_TOO_DEEP = Damage("nested_too_deeply", "line is nested too deeply to be read", False)


def squeeze_nuls(raw: bytes) -> bytes:
    """Replace each run of NUL bytes with one. A crash can leave gigabytes of them."""
    if b"\0" not in raw:
        return raw
    return b"\0" if raw == bytes(len(raw)) else _NUL_RUN.sub(b"\0", raw)


class LongLine:
    """A line over the size limit. Only enough is kept to tell whether it can be a record."""

    def __init__(self, start: bytearray) -> None:
        self._opens = start[:1024].removeprefix(BOM_UTF8).lstrip(JSON_SPACE).startswith(b"{")
        self._closes = self._has_nul = False
        self.extend(start)

    def extend(self, piece: bytes | bytearray) -> None:
        self._has_nul |= b"\0" in piece
        if ending := piece[-1024:].rstrip(JSON_SPACE):
            self._closes = ending.endswith(b"}")

    def salvage(self) -> Salvage:
        if self._opens and self._closes and not self._has_nul:
            return Salvage([], 1, _TOO_LONG)
        return Salvage([], int(self._opens), _TOO_LONG._replace(unparsable=True), int(self._opens))


def salvage(raw: bytes | bytearray, *, starts_file: bool = False) -> Salvage:
    """Read one physical line, given without its line feed."""
    text = raw.decode("utf-8-sig" if starts_file else "utf-8", errors="replace").removesuffix("\r")
    if not text:
        return Salvage([], 0)
    try:
        value = _parse(text)
    except RecursionError:
        return Salvage([], 1, _TOO_DEEP) if _is_balanced(text) else _recover(text)
    except ValueError:
        return _recover(text)
    if not _has_type(value):
        return Salvage([], 1, STRAY)
    if "\ufffd" in text and text.count("\ufffd") > raw.count("\ufffd".encode()):
        return Salvage([value], 1, INVALID_UTF8, texts=(text,))
    return Salvage([value], 1)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def _finite(digits: str) -> float | None:
    return number if math.isfinite(number := float(digits)) else None


def _integer(digits: str) -> float | None:
    return int(digits) if len(digits) <= 20 else _finite(digits)


_decoder = json.JSONDecoder(parse_constant=_refuse, parse_float=_finite, parse_int=_integer)


def _parse(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return parse_refused(text)


def parse_refused(text: str) -> Any:
    """Parse valid JSON that orjson refuses: the lone surrogate of a cut emoji, or a number such as 1e999.

    Raises ValueError or RecursionError for anything else.
    """
    return json.loads(without_surrogates(json.dumps(_decoder.decode(text), ensure_ascii=False)))


def _has_type(value: object) -> bool:
    return type(value) is dict and type(value.get("type")) is str


def _is_balanced(text: str) -> bool:
    """Whether the brackets match. This is a quick check for a line that is too deep to parse."""
    bare = _STRING.sub("", text)
    return "\0" not in text and bare.count("{") == bare.count("}") and bare.count("[") == bare.count("]")


class _OneLine(str):
    """A string that skips each JSONDecodeError's search for line feeds, which would be quadratic."""

    def count(self, *_: Any) -> int:
        return 0

    def rfind(self, *_: Any) -> int:
        return -1


def _whole_records(text: str) -> Iterator[tuple[int, int, Json]]:
    """Yield each record with its start and end. A narrow search follows when the budget is used up."""
    text = _OneLine(text)
    position, first_unused = 0, _skip_filler(text, 0)
    for opening in (_OBJECT_START, _RECORD_START):
        budget, misses = _RESCANS * len(text), 0
        while budget > 0 and misses < _MISSES and (found := opening.search(text, position)):
            start = found.start()
            try:
                value, position = _decoder.raw_decode(text, start)
                ends_there = _AFTER_RECORD.match(text, position) is not None
                is_record = _is_record(value, start == first_unused, ends_there)
                record = _parse(text[start:position]) if is_record else None
            except (ValueError, RecursionError) as error:
                budget -= getattr(error, "pos", len(text)) - start
                position, record = start + 1, None
            if record is None:
                misses += 1
            else:
                yield start, position, record
                first_unused = _skip_filler(text, position)


def _skip_filler(text: str, position: int) -> int:
    filler = _FILLER.match(text, position)
    return filler.end() if filler else position


def _is_record(value: Json, nothing_before: bool, ends_there: bool) -> bool:
    """Whether an object is a record. Parts and events have a `type` too, so it needs two more signs."""
    if not _has_type(value):
        return False
    looks_right = is_known(value["type"]) or type(value.get("time")) is int
    return nothing_before + ends_there + looks_right >= 2


def _recover(text: str) -> Salvage:
    records: list[Json] = []
    texts: list[str] = []
    gaps: list[str] = []
    used = 0
    for start, end, record in _whole_records(text):
        gaps.append(text[used:start])
        records.append(record)
        texts.append(text[start:end])
        used = end
    gaps.append(text[used:])
    pieces = [sum(1 for _ in islice(_FRAGMENT_START.finditer(gap), _MISSES)) for gap in gaps]
    fragments = sum(pieces)
    suspicion = [(count, "\0" in gap, bool(gap.strip())) for count, gap in zip(pieces, gaps, strict=True)]
    worst_gap = suspicion.index(max(suspicion))
    numbers = len(records) or min(fragments, 1)
    return Salvage(records, numbers, _name(gaps, fragments), fragments, tuple(texts), worst_gap)


def _name(gaps: list[str], fragments: int) -> Damage:
    count = len(gaps) - 1
    saved = f"; {count} whole record{'s' if count > 1 else ''} recovered" if count else ""
    if any("\0" in gap for gap in gaps):
        return Damage(NUL_BYTES, f"line has NUL bytes{saved}")
    if gaps == ["\ufeff", ""]:
        return Damage("glued_line", f"line has a byte order mark that does not start the file{saved}")
    if count:
        return Damage("glued_line", f"line holds more than its record{saved}")
    if fragments:
        return Damage("cut_line", "record is cut short or garbled")
    return Damage("junk_line", "line is not JSON")
