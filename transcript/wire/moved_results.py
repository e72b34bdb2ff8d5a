"""Results that were too large for the model, and whose text Kimi Code saved to a file."""

import re
from typing import NamedTuple

_HEAD_LENGTH = 2000
_PATH_IN_HEAD = re.compile(r"^output_path: (.+?)\r?$", re.M)
_IN_OLD_FOLDER = re.compile(r"[/\\]tool-results[/\\]")
_CUT_LINES_START = "\n[Per-line truncation "
_CUT_LINES_NOTE = re.compile(r"(.*)\noutput_path: (.+?)\]?\r?$", re.M)
_SAVED_PART = re.compile(r"the first (\d{1,12}) characters")


class MovedResult(NamedTuple):
    path: str
    """The path as recorded, on the machine that ran the session."""
    has_cut_lines: bool
    """True if the model got every line with the long ones cut. False if it got a preview."""
    saved_characters: int | None
    """How much of the text the file has, if the text was too long for the file too."""


def read_moved(output: str) -> MovedResult | None:
    """Find where a result's text was saved. A preview says so first, and a result with cut lines last."""
    head = output[:_HEAD_LENGTH]
    title = head.partition("\n")[0]
    if (found := _PATH_IN_HEAD.search(head)) and ("exceeded" in title or _IN_OLD_FOLDER.search(found[1])):
        return MovedResult(found[1], False, _saved_characters(title))
    start = output.rfind(_CUT_LINES_START)
    if start >= 0 and (note := _CUT_LINES_NOTE.match(output, start + 1)):
        return MovedResult(note[2], True, _saved_characters(note[1]))
    return None


def _saved_characters(notice: str) -> int | None:
    return int(found[1]) if (found := _SAVED_PART.search(notice)) else None
