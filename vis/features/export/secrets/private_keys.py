"""Private keys in PEM and PuTTY form. Their lines are found by the line that begins or ends them."""

import re
from collections.abc import Iterator

from vis.features.export.secrets import found
from vis.features.export.secrets.found import Secret, looks_random

_REACH = 16 << 10
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{4,}={0,3}")
_LONE_WORD = re.compile(r"(?:^|\t) *+(\w[\w+/=-]{7,}+)[ \r]*+$", re.M)
_KEY_EDGE = re.compile(r"(?:BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,20}-*|Private-Lines: \d+")


def private_keys(text: str) -> Iterator[Secret]:
    """Line by line, since each copy has its own line numbers, indentation and escapes, or is cut short."""
    edges = [not edge.startswith("END") for edge in _KEY_EDGE.findall(text)]
    between = _KEY_EDGE.split(text.replace("\\n", "\n").replace("\\r", ""))
    for body, begins, ends in zip(
        between, [False, *edges], [*(not each for each in edges), False], strict=False
    ):
        if begins or ends:
            yield from _lines(body[:_REACH] if begins else body[-_REACH:], begins, ends)


def _lines(body: str, begins: bool, ends: bool) -> Iterator[Secret]:
    runs, is_whole = _KEY_LINE.findall(body), begins and ends
    lines = [run for run in runs if looks_random(run) or (len(run) >= (20 if is_whole else 60))]
    lines += _LONE_WORD.findall(body if is_whole else "\n".join(body.split("\n")[:2]) if begins else "")
    if lines:
        last_line = [run for run in runs[-1:] if ends and not run.isdigit()]
        yield from (Secret(found.PRIVATE_KEY, line, part_of=lines[0]) for line in lines + last_line)
