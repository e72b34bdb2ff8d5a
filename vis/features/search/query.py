"""What is searched for, and finding it in one text."""

import re
import time
from collections.abc import Iterator
from functools import partial
from math import prod
from typing import Any, NamedTuple

from transcript.wire.prefilter import clue_of
from vis.disk.errors import SessionError
from vis.features.search.regex_literals import required_clues

MAX_LINES = 200
"""Matching lines that are looked for in one text."""
REGEX_SECONDS = 2.0
"""What a regex may take to find one match, and a second more for each million characters."""
MAX_REPEATS = 100_000
REGEX_PREFIX = "re:"

_IGNORE_CASE = "(?i)"
_BEFORE, _EXCERPT = 60, 240
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_REGEX_SYNTAX = re.compile(r"\\[pPN]\{[^}]*\}|\\x..|\\u....|\\.|\(\?P")
_COUNTED_REPEAT = re.compile(r"(\)?)\{0*([0-9]{1,12})")
_PAINT_SECONDS = 0.05
_PAINTS_APART = 0.2


class Match(NamedTuple):
    """A line of text that matches."""

    key: int
    """Equal for equal lines."""
    excerpt: str
    start: int
    stop: int
    """The match is `excerpt[start:stop]`."""


class Query:
    """A text or regex. Case matters only if it has a capital. Raises SessionError if it cannot be used."""

    def __init__(self, text: str, *, is_regex: bool = False) -> None:
        if not text:
            raise SessionError("the text to search for is empty")
        self.text = text
        self.is_regex = is_regex
        letters = _REGEX_SYNTAX.sub("", text) if is_regex else text
        self.ignores_case = letters == letters.lower() or (is_regex and text.startswith(_IGNORE_CASE))
        flags = re.MULTILINE | (re.IGNORECASE if self.ignores_case else 0)
        self._pattern: Any = _compile_regex(text, flags) if is_regex else re.compile(re.escape(text), flags)
        find_clue = partial(clue_of, is_caseless_regex=is_regex and self.ignores_case)
        clues = required_clues(text.removeprefix(_IGNORE_CASE), find_clue) if is_regex else [find_clue(text)]
        self.clues = list(filter(None, clues))
        """Every match contains one of these, unless there are none."""
        literals = [clue.decode() for clue in self.clues] if is_regex else [text]
        self._literals = [each.casefold() if self.ignores_case else each for each in literals]

    def is_in(self, text: str) -> bool:
        """Whether a text has a match. Raises SessionError for a slow regex."""
        return bool(self.matches(text)) if self.is_regex else self._has_a_literal(text)

    def _has_a_literal(self, text: str) -> bool:
        """`in` is many times faster than a pattern."""
        searched = text.casefold() if self.ignores_case else text
        return any(map(searched.__contains__, self._literals))

    def matches(self, text: str) -> list[Match]:
        if "\x1b" in text:
            text = _COLOUR_CODES.sub("", text)
        if self._literals and not self._has_a_literal(text):
            return []
        found: list[Match] = []
        position, seconds = 0, REGEX_SECONDS + len(text) / 1e6
        try:
            while len(found) < MAX_LINES and (match := self.first(text, position, len(text), seconds)):
                start, stop = match.span()
                line_end = text.find("\n", stop - 1) + 1 or len(text)
                found.append(_match_in(text, text.rfind("\n", 0, start) + 1, start, stop, line_end))
                position = line_end
        except TimeoutError:
            raise SessionError(f"the regex took more than {seconds:.0f} s on one text") from None
        return found

    def first(self, text: str, start: int, stop: int, seconds: float) -> re.Match[str] | None:
        """The first match that is not empty. Raises TimeoutError."""
        if self.is_regex:
            every = self._pattern.finditer(text, start, stop, concurrent=True, timeout=seconds)
            return next((each for each in every if each.end() > each.start()), None)
        match: re.Match[str] | None = self._pattern.search(text, start, stop)
        return match


def typed_query(typed: str) -> Query:
    """Parse a query typed in the app, where a prefix replaces `--regex`. Raises SessionError."""
    return Query(typed.removeprefix(REGEX_PREFIX), is_regex=typed.startswith(REGEX_PREFIX))


class Highlighter:
    """A query for the UI thread. A regex that is slow there is left unmarked, rather than hold up a key."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self._last_used = self._spent = 0.0

    def search(self, text: str, start: int = 0, stop: int | None = None) -> re.Match[str] | None:
        began = time.thread_time()  # a wait for another thread is not the regex's fault
        if time.monotonic() - self._last_used > _PAINTS_APART:
            self._spent = 0
        if self._query.is_regex and self._spent >= _PAINT_SECONDS:
            return None
        try:
            return self._query.first(text, start, len(text) if stop is None else stop, _PAINT_SECONDS)
        except TimeoutError:
            self._spent = _PAINT_SECONDS
            return None
        finally:
            self._last_used = time.monotonic()
            self._spent += time.thread_time() - began

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        position = 0
        while match := self.search(text, position):
            yield match
            position = match.end()


def _compile_regex(text: str, flags: int) -> Any:
    """A pattern of the `regex` library, which unlike `re` can be stopped and lets other threads run."""
    import regex

    # It writes counted repeats out in full, so `a{999999999}` would take all memory.
    counts = [(after_group, int(count) or 1) for after_group, count in _COUNTED_REPEAT.findall(text)]
    innermost = max((count for after_group, count in counts if not after_group), default=1)
    if innermost * prod(count for after_group, count in counts if after_group) > MAX_REPEATS:
        raise SessionError(f"the regex asks for more than {MAX_REPEATS:,} repeats")
    try:
        return regex.compile(text, flags)
    except (regex.error, ValueError, LookupError, OverflowError, RecursionError, MemoryError) as error:
        raise SessionError(f"not a valid regex: {error}") from None


def _match_in(text: str, line_start: int, start: int, stop: int, line_end: int) -> Match:
    begin = line_start if line_end - line_start <= _EXCERPT else max(line_start, start - _BEFORE)
    end = min(line_end, begin + _EXCERPT)
    stop = min(stop, end)
    before = ("…" if begin > line_start else "") + text[begin:start].lstrip()
    after = text[stop:end].rstrip() + ("…" if end < line_end - 1 else "")
    key = hash(text[line_start:line_end].strip())
    return Match(key, before + text[start:stop] + after, len(before), len(before) + stop - start)
