"""Reading JSON values whose type cannot be trusted, and writing JSON."""

from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

Json = dict[str, Any]

END_OF_TIME = 253_370_764_800_000  # the year 9999 in epoch ms, where datetime stops
MAX_WRITTEN_DEPTH = 200  # orjson reads 1,024 levels but writes only 254
_EPOCH = datetime.fromtimestamp(0, UTC)


def as_text(value: object) -> str:
    return value if type(value) is str else ""


def as_dict(value: object) -> Json:
    return value if type(value) is dict else {}


def as_list(value: object) -> list[Any]:
    return value if type(value) is list else []


def as_dicts(value: object) -> list[Json]:
    return [each for each in value if type(each) is dict] if type(value) is list else []


def as_int(value: object) -> int | None:
    """A number, or the decimal string that loop events use for turn ids."""
    if type(value) is int:
        return value if abs(value) < 1 << 53 else None
    if type(value) is float:
        return as_int(round(value))
    if type(value) is str and value.isdecimal() and len(value) < 16:
        return int(value)
    return None


def as_time(value: object) -> int:
    """Epoch milliseconds, or 0 for a time that is absent or impossible."""
    time = as_int(value) or 0
    return time if 0 < time < END_OF_TIME else 0


def iso_time(time: int) -> str | None:
    moment = _EPOCH + timedelta(milliseconds=time)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if time else None


def present(**fields: Any) -> Json:
    """Return the fields that are not None. The model omits optional fields instead of writing null."""
    return {name: value for name, value in fields.items() if value is not None}


def dump_json(value: Any, *, indent: bool = False) -> bytes:
    option = orjson.OPT_INDENT_2 if indent else 0
    try:
        return orjson.dumps(value, option=option)
    except orjson.JSONEncodeError:
        return orjson.dumps(_writable(value, MAX_WRITTEN_DEPTH), option=option)


def without_surrogates(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _writable(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return without_surrogates(value)
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 64:
        return float(value)
    if not isinstance(value, dict | list | tuple):
        return value
    if not depth:
        return "[nested too deeply]"
    if isinstance(value, dict):
        return {without_surrogates(key): _writable(each, depth - 1) for key, each in value.items()}
    return [_writable(each, depth - 1) for each in value]
