"""Counts the matches of a Grep or Glob call, ignoring the notices in its result."""

import re
from typing import NamedTuple

from transcript.values import Json

_NOTICE = re.compile(
    r"No (?:more |non-sensitive )?matches (?:found|at offset|collected)|Found \d+ (?:total|matches$)"
    r"|Showing matches \d|Continue with the same search|To remove the match-count limit"
    r"|Character limit reached|Filtered \d+ sensitive|Results truncated to \d|Only the first \d"
    r"|\[(?:Output truncated|stdout truncated|Truncated) at |(?:Grep|Glob) (?:timed out|completed with)"
    r"|rg: |<system>|\[Per-line truncation |output_path: |next_step: |--$"
)
_INCOMPLETE = re.compile(
    r"truncated at \d|Only the first|timed out|completed with|partial result|incomplete", re.I
)
_TOTAL = re.compile(r"(?:\(total: |^Showing matches \S+ of )(\d{1,12})", re.M)
_OCCURRENCES = re.compile(r"Found (\d{1,12}) total")
_COUNT = re.compile(r":(\d{1,12})$")
_LINE_NUMBER = re.compile(r"(?:^|:)\d+(:)|(?:^|-)\d+-")
_NUMBERED_MATCH = re.compile(r"(?:^|:)\d+:")
_CONTEXT_OPTIONS = ("-A", "-B", "-C")


class MatchCount(NamedTuple):
    shown: int
    total: int
    """The number of matches. It is a lower bound unless `complete` is true."""
    complete: bool
    with_context: bool = False
    """True if matches cannot be told apart from their context lines, so both are counted."""


def count_matches(arguments: Json, output: str) -> MatchCount | None:
    """What a search found; None for an output of which only a preview was recorded."""
    if output.startswith("Tool output exceeded"):
        return None
    lines: list[str] = []
    notices = ""
    for line in filter(None, output.replace("\r\n", "\n").split("\n")):
        if _NOTICE.match(line):
            notices += f"{line}\n"
        else:
            lines.append(line)
    complete, paged = not _INCOMPLETE.search(notices), _TOTAL.search(notices)
    mode = arguments.get("output_mode")
    if mode == "count_matches":
        summary = _OCCURRENCES.search(notices)
        total = int(summary[1]) if summary else sum(int(n[1]) for n in map(_COUNT.search, lines) if n)
        return MatchCount(total, total, complete and bool(summary or not paged))
    has_context = mode == "content" and any(arguments.get(name) for name in _CONTEXT_OPTIONS)
    if has_context and arguments.get("-n") is not False:
        shown = sum(_is_match(line) for line in lines)
        return MatchCount(shown, shown, complete and not paged)
    if "No matches found" in notices or "No non-sensitive matches found" in notices:
        lines = []  # anything else was added by a hook
    elif mode == "content" and arguments.get("-n") is not False:
        lines = [line for line in lines if _NUMBERED_MATCH.search(line)] or lines
    return MatchCount(len(lines), int(paged[1]) if paged else len(lines), complete, has_context)


def _is_match(line: str) -> bool:
    """Whether a line is a match (`path:12:text`), not context (`path-12-text`). Paths may hold `-12-`."""
    first = _LINE_NUMBER.search(line)
    return bool(first and first[1]) or bool(re.match(r"[^\s:]*\.\w+:\d+:", line))
