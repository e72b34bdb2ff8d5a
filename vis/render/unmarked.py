"""Removes Markdown marks from a text, for a one-line row."""

import re

_MARKS = re.compile(
    r"""
      ^[ ]*(?:\#{1,6}[ ]|```.*)                                 # a heading's or a fence's
    | `+(?P<code>[^`\n]*)`*                                     # its text keeps any stars
    | (?<![A-Za-z0-9/*(])\*\*(?=[^\s/*.])(?P<strong>.*?)(?:(?<=\S)\*\*|\Z)  # a label may end before it does
    """,
    re.MULTILINE | re.VERBOSE,
)


def unmarked(text: str) -> str:
    return _MARKS.sub(lambda found: found["code"] or unmarked(found["strong"] or ""), text) if text else ""
