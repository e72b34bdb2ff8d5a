"""What a Write or an Edit does to the bytes of a file, forwards and backwards."""

import re
from collections.abc import Iterator
from hashlib import sha256
from io import BytesIO
from itertools import islice
from typing import Literal, NamedTuple

from transcript.history.bodies import Bodies
from transcript.history.nodes import Call
from transcript.history.view import View
from transcript.values import as_dict, without_surrogates

BOM = b"\xef\xbb\xbf"
_REPLACED = re.compile(r"Replaced (\d{1,9}) occurrence")
_PLACES_TRIED = 16


def digest_of(data: bytes) -> str:
    return sha256(data).hexdigest()


def split_lines(data: bytes) -> list[bytes]:
    """Split into lines, keeping their endings. Only a line feed ends a line."""
    return BytesIO(data).readlines()


def encoded(text: str) -> bytes:
    return (text if text.isascii() else without_surrogates(text)).encode()


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def is_crlf(data: bytes) -> bool:
    """Whether it has line breaks, and every one is CRLF."""
    return b"\r" in data and data.count(b"\r\n") == data.count(b"\n") == data.count(b"\r")


def as_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def as_crlf(data: bytes) -> bytes:
    return as_lf(data).replace(b"\n", b"\r\n")


def as_edited(data: bytes) -> bytes:
    """The text that an Edit matches against, and that a Read shows."""
    return (as_lf(data) if is_crlf(data) else data).removeprefix(BOM)


class Operation(NamedTuple):
    kind: Literal["overwrite", "append", "edit"]
    old: bytes
    new: bytes
    times: int = 1
    """How many places an Edit replaced. 0 means all of them, when no result gives the number."""
    keeps_bom: bool = True

    def applied(self, data: bytes | None) -> bytes | None:
        """Return the new content. None if `data` is unknown, or the call could not succeed on it."""
        if self.kind == "overwrite":
            return self.new
        if data is None:
            return None
        if self.kind == "append":
            return data + self.new
        pieces = as_edited(data).split(self.old) if self.old else []
        if len(pieces) < 2 or self.times not in (0, len(pieces) - 1):
            return None
        text = self.new.join(pieces)
        bom = BOM if self.keeps_bom and data.startswith(BOM) else b""
        return bom + (as_crlf(text) if is_crlf(data) else text)

    def origins(self, data: bytes) -> Iterator[bytes]:
        """Yield the possible contents before the operation. Only a hash can tell which one is right."""
        if self.kind == "append" and data.endswith(self.new):
            yield data.removesuffix(self.new)
        if self.kind != "edit" or not self.new:
            return
        forms = [(self.old, self.new), *([(as_crlf(self.old), as_crlf(self.new))] if b"\r" in data else [])]
        for old, new in forms:
            places = islice(re.finditer(re.escape(new), data), _PLACES_TRIED) if data.count(new) > 1 else ()
            singly = [data[: place.start()] + old + data[place.end() :] for place in places]
            for origin in [data.replace(new, old), *singly] if new in data else ():
                yield origin
                if not self.keeps_bom and not origin.startswith(BOM):
                    yield BOM + origin


def read_operation(view: View, bodies: Bodies, call: Call) -> Operation | None:
    """Read the operation as it ran, after any hook rewrote it. None if the record does not say."""
    if call.is_foreign:
        return None
    request = bodies.request(call, view.at)
    arguments, display = as_dict(request.arguments), request.display
    answer = bodies.result(call.result_line).text if view.call_state(call) == "done" else ""
    if call.name == "Write":
        content = display.get("content", arguments.get("content"))
        appends = answer.startswith("Appended") or (
            arguments.get("mode") == "append" and not answer.startswith("Wrote")
        )
        kind: Literal["append", "overwrite"] = "append" if appends else "overwrite"
        return Operation(kind, b"", encoded(content)) if type(content) is str else None
    old = display.get("before", arguments.get("old_string"))
    new = display.get("after", arguments.get("new_string"))
    if type(new) is not str or type(old) is not str or not old:
        return None
    stated = _REPLACED.match(answer)
    count = int(stated[1]) if stated else int(arguments.get("replace_all") is not True)
    return Operation("edit", encoded(old), encoded(new), count, view.tree.generation.at(call.line) == 4)
