"""The content that a Read showed. A Read hides a BOM, pure CRLF and whether the file ends with a newline."""

import re
from typing import NamedTuple

from transcript.files.operations import BOM, as_crlf, as_edited, encoded, is_crlf
from transcript.history.bodies import Bodies
from transcript.history.nodes import Call

_NUMBER = re.compile(rb"^ *\d{1,9}\t", re.M)
_TOTAL = re.compile(r"Total lines in file: (\d{1,9})\.")
_ALTERED = re.compile(r" fragment: |truncated|transcoded")
_MISSING = re.compile(r"does not exist\.?$")


class FileRead(NamedTuple):
    lines: list[bytes]
    first: int = 1
    total: int = 0
    exists: bool = True
    escapes_cr: bool = False
    """The file has mixed line endings, so each CR is shown as a backslash and an `r`."""

    @property
    def is_whole(self) -> bool:
        return len(self.lines) == self.total

    def agrees(self, data: bytes) -> bool:
        shown = as_edited(data).replace(b"\r", b"\\r")
        lines = shown.removesuffix(b"\n").split(b"\n") if shown else []
        return len(lines) == self.total and lines[self.first - 1 :][: len(self.lines)] == self.lines

    def joined(self, earlier: "FileRead | None") -> "FileRead":
        """Join this page to the earlier pages, if it continues where they end."""
        if (
            earlier
            and earlier.total == self.total
            and earlier.first == 1 < self.first <= len(earlier.lines) + 1
        ):
            return self._replace(lines=earlier.lines[: self.first - 1] + self.lines, first=1)
        return self

    def variants(self, like: bytes = b"\n") -> list[bytes]:
        """Return the contents that can give this whole Read, starting with the format of `like`."""
        text = b"\n".join(self.lines)
        if self.escapes_cr:
            texts = [re.sub(rb"(?m)\\r$", b"\r", text), text.replace(b"\\r", b"\r")]
        else:
            texts = [text]
        ends = [b"\n", b""] if like.endswith(b"\n") and self.lines else [b"", b"\n"]
        forms = [each + end for each in texts for end in ends]
        if not self.escapes_cr:
            crlf = [*map(as_crlf, forms)]
            forms = crlf + forms if is_crlf(like) else forms + crlf
        return [bom + form for bom in ([BOM, b""] if like.startswith(BOM) else [b"", BOM]) for form in forms]


def parse_read(bodies: Bodies, call: Call) -> FileRead | None:
    """Parse a Read's result. None unless it has the file's uncut lines, or says that it is missing."""
    if call.is_foreign:
        return None
    if call.failure:
        return FileRead([], exists=False) if _MISSING.search(call.failure.summary) else None
    result = bodies.result(call.result_line)
    output, status = result.text, result.note
    if not status and output.endswith("</system>"):
        output, _, status = output.rpartition("<system>")
        output = output.removesuffix("\n")
    stated = _TOTAL.search(status)
    if stated and stated[1] == "0":
        return FileRead([])
    numbered = encoded(output)
    text, count = _NUMBER.subn(b"", numbered)
    lines = text.split(b"\n")
    if count != len(lines) or _ALTERED.search(status):
        return None
    first = int(numbered[: numbered.index(b"\t")])
    if not stated and first != 1:
        return None
    return FileRead(lines, first, int(stated[1]) if stated else count, escapes_cr="carriage-return" in status)
