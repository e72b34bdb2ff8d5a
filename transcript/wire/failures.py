"""Why a call failed, read from its output."""

import re
from itertools import chain, filterfalse
from typing import NamedTuple

from transcript.wire.messages import LABEL_LENGTH

_WINDOW = 4096
_SHORT_LINES = 40
_EXIT_CODE = re.compile(r"Command failed with exit code: (-?\d{1,9})\.?")
_ABOUT_THE_RESULT = re.compile(
    r"(?:status|stop_reason|tool_name|tool_call_id|task_id|output_size_\w+|output_path|next_step): "
    r"|Tool output exceeded \d|\[(?:preview|elided): chars |\[Per-line truncation "
)
_STOPPED_WORDS = ("Command killed", "Command timed out", "Interrupted by ")
_STOPPED = re.compile(rf"^\s*(?:{'|'.join(_STOPPED_WORDS)})")
_CAUSE = re.compile(r"\b(?:fatal|panic(?:ked)?)\b|(?:error|exception)(?:\[\w+\]| \w+)?:", re.I)
_ERROR_WORDS = re.compile(r"error|fail|exception|fatal|denied|not found|no such", re.I)
_WORD = re.compile(r"[^\W_]")


class Failure(NamedTuple):
    summary: str
    exit_code: int | None

    @property
    def reason(self) -> str:
        return (
            self.summary if self.exit_code is None else f"exit {self.exit_code} · {self.summary}".rstrip(" ·")
        )


def read_failure(output: str) -> Failure:
    """Find the reason in a failed call's output. Tools put it first, and long command output last."""
    start, end = output[:_WINDOW], output[-_WINDOW:]
    exit_codes = _EXIT_CODE.findall(end) or _EXIT_CODE.findall(start)
    head = _lines(start)
    tail = _lines(end.rpartition("\n[preview: chars ")[2].partition("\n")[2] or end)[::-1]
    last_words = [(_CAUSE, tail), (_ERROR_WORDS, tail)]
    if (exit_codes and _is_long(output, head)) or output.startswith("Tool output exceeded"):
        searches = [*last_words, (_CAUSE, head), (_WORD, tail)]
    else:
        searches = [(_ERROR_WORDS, head), *last_words, (_WORD, head)]
    if any(words in end for words in _STOPPED_WORDS):
        searches.insert(0, (_STOPPED, tail))
    found = chain.from_iterable(filter(words.search, lines) for words, lines in searches)
    summary = next(filterfalse(_ABOUT_THE_RESULT.match, found), "").strip()
    return Failure(summary[:LABEL_LENGTH], int(exit_codes[-1]) if exit_codes else None)


def _lines(text: str) -> list[str]:
    return _EXIT_CODE.sub("", text).replace("<system>", "").replace("</system>", "\n").split("\n")


def _is_long(output: str, head: list[str]) -> bool:
    return len(output) > _WINDOW or len([*filterfalse(_ABOUT_THE_RESULT.match, head)]) > _SHORT_LINES
