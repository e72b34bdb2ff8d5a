"""Line differences between two texts."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from transcript.differences import shared_start

MAX_MATCHED_LINES = 2000
"""Matching is quadratic at worst, so a longer changed stretch is shown as removed and added whole."""


def diff_lines(before: str, after: str) -> list[str]:
    """Every line of both, each led by a space, `-` or `+`."""
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    return [
        *(f" {line}" for line in old[:head]),
        *_changed(old[head : len(old) - tail], new[head : len(new) - tail]),
        *(f" {line}" for line in old[len(old) - tail :]),
    ]


def diff_counts(lines: list[str]) -> tuple[int, int]:
    """Lines added and removed."""
    return sum(line[0] == "+" for line in lines), sum(line[0] == "-" for line in lines)


def _changed(old: list[str], new: list[str]) -> Iterator[str]:
    short = max(len(old), len(new)) <= MAX_MATCHED_LINES
    edits = (
        SequenceMatcher(None, old, new).get_opcodes() if short else [("replace", 0, len(old), 0, len(new))]
    )
    for kind, old_start, old_stop, new_start, new_stop in edits:
        yield from (f"{' ' if kind == 'equal' else '-'}{line}" for line in old[old_start:old_stop])
        yield from (f"+{line}" for line in new[new_start:new_stop] if kind != "equal")
