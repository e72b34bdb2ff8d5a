"""Reading the lines that are not one plain record, and recovering what damaged ones still hold."""

import json
import re
from typing import Any, NamedTuple, NoReturn

import orjson

from transcript.values import Json, without_surrogates
from transcript.wire.catalogue import is_known

MAX_LINE_BYTES = 128 << 20
_RESCANS = 32  # how often recovery may pass over one line, which keeps it linear
_OBJECT_START = re.compile(r'\{\s*"')
_AFTER_RECORD = re.compile(r"\s*(?:\Z|[^\s,}\]])")
_NUL_RUN = re.compile(rb"\0{2,}")
_BOM = "\ufeff"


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
    """Pieces of records, each of which may have had a number of its own."""


TOO_LONG = Salvage(
    [], 1, Damage("line_too_long", f"line of more than {MAX_LINE_BYTES >> 20} MB was not read", False)
)
_TOO_DEEP = Salvage([], 1, Damage("nested_too_deeply", "line is nested too deeply to be read", False))
_STRAY = Damage("stray_value", "line is JSON but not a record", False)
_INVALID_UTF8 = Damage("invalid_utf8", "line has invalid UTF-8, shown as \ufffd", False)


def squeeze_nuls(raw: bytes) -> bytes:
    """A crash can leave gigabytes of NULs; one says as much."""
    if b"\0\0" not in raw:
        return raw
    return b"\0" if raw.count(0) == len(raw) else _NUL_RUN.sub(b"\0", raw)


def salvage(raw: bytes) -> Salvage:
    """Read one physical line, given without its line feed."""
    text = raw.decode(errors="replace").removeprefix(_BOM).removesuffix("\r")
    if not text:
        return Salvage([], 0)
    try:
        value = _parse(text)
    except RecursionError:
        return _TOO_DEEP
    except ValueError:
        return _recover(text)
    if not _has_type(value):
        return Salvage([], 1, _STRAY)
    mangled = text.count("\ufffd") > raw.count("\ufffd".encode())
    return Salvage([value], 1, _INVALID_UTF8 if mangled else None)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


_decoder = json.JSONDecoder(parse_constant=_refuse)


def _parse(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        # Output cut through an emoji leaves a lone surrogate: valid JSON that only `json` reads.
        return orjson.loads(without_surrogates(json.dumps(_decoder.decode(text), ensure_ascii=False)))


def _has_type(value: object) -> bool:
    return type(value) is dict and type(value.get("type")) is str


def _recover(text: str) -> Salvage:
    records: list[Json] = []
    gaps: list[str] = []
    position = used = 0
    budget = _RESCANS * len(text)
    while budget > 0 and (found := _OBJECT_START.search(text, position)):
        start = found.start()
        try:
            _, position = _decoder.raw_decode(text, start)
            value = _parse(text[start:position])
        except (ValueError, RecursionError) as error:
            budget -= getattr(error, "pos", len(text))
            position = start + 1
            continue
        # Parts and events inside a cut record have a `type` too; they must not pass for records.
        if not _has_type(value) or not _AFTER_RECORD.match(text, position):
            continue
        if start == used or is_known(value["type"]) or type(value.get("time")) is int:
            gaps.append(text[used:start])
            records.append(value)
            used = position
    gaps.append(text[used:])
    fragments = sum(piece.lstrip().startswith("{") for gap in gaps for piece in gap.split("\0"))
    return Salvage(records, len(records) or min(fragments, 1), _name(text, records, fragments), fragments)


def _name(text: str, records: list[Json], fragments: int) -> Damage:
    count = len(records)
    saved = f"; {count} whole record{'s' * (count > 1)} recovered" if count else ""
    if "\0" in text:
        return Damage("nul_bytes", f"line has NUL bytes{saved}")
    if records:
        return Damage("glued_line", f"line holds more than its record{saved}")
    if fragments:
        return Damage("cut_line", "record is cut short or garbled")
    return Damage("junk_line", "line is not JSON")
