"""Makes session text safe for a terminal. All output passes through here.

Colour codes become styles, other escape sequences are dropped, and control characters are shown.
"""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.text import Text

_COLOUR = r"\x1b\[[0-9;]{0,64}m"
# An unterminated string sequence is kept, since dropping it would drop the rest of its line.
_SEQUENCE = (
    r"\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]|\x1b[\]PX^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)|\x1b[()][0-9A-B]"
)
_ESCAPES = re.compile(_SEQUENCE)
_LINE_BREAK = re.compile("\r+\n|[\r\x85\u2028\u2029]")
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_CONTROLS = re.compile(_CONTROL)
_BREAKS_AND_TABS = re.compile(r"[\n\t]\s*")


def _picture(match: re.Match[str]) -> str:
    if match.lastindex:
        return match[0]
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def plain(text: str) -> str:
    """A text without colour. Line feeds and tabs are the only control characters left."""
    if text.isprintable():
        return text
    text = _ESCAPES.sub("", text) if "\x1b" in text else text
    if text.replace("\n", " ").replace("\t", " ").isprintable():
        return text
    return _CONTROLS.sub(_picture, _LINE_BREAK.sub("\n", text))


def one_line(text: str) -> str:
    return text if text.isprintable() else _BREAKS_AND_TABS.sub(" ", plain(text).strip("\n"))


def coloured(text: str) -> "Text":
    from rich.text import Text

    if "\x1b" not in text:
        return Text(plain(text))
    text = _LINE_BREAK.sub("\n", re.sub(f"({_COLOUR})|{_SEQUENCE}", r"\1", text))
    styled = Text.from_ansi(re.sub(f"({_COLOUR})|{_CONTROL}", _picture, text))
    styled.stylize("not conceal not blink not blink2")
    return styled
