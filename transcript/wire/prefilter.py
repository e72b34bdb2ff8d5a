"""Selects the lines that may match a search, without decoding them. It keeps too many, never too few."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from transcript.wire import byte_search
from transcript.wire.byte_search import Span, lines_with

# Characters that JSON, or the XML around a `!` command, may escape; and those that replace invalid bytes.
_ESCAPABLE = re.compile(r"""[\x00-\x1f"\\/<>&'\ud800-\udfff\ufffd]""")
_OTHER_ESCAPE = re.compile(rb"\\u(?!001b\[[0-9;]*+m)")
_IN_COLOUR_CODES = b"\\[;0123456789ubmUBM"
_PART, _THINKING = b'"content.part"', b'"type":"think"'
_STEP_END = b'"type":"step.end"'
_SHELL_SEAM = b"</bash-stdout><bash-stderr>"


def clue_of(literal: str, *, is_caseless_regex: bool) -> bytes:
    """Return the longest part of a text that JSON stores unescaped. It may be empty."""
    runs = _ESCAPABLE.split(literal)
    if is_caseless_regex:  # such a regex matches İ with `i`, and case folding does not
        runs = [piece for run in runs for piece in re.split("[iıIİ]", run)]
    return max(runs, key=len).encode()


def length_to_pause(data: bytes) -> int:
    """Return where to end a block: after a step if possible, else after a line. A split step is slow."""
    return data.find(b"\n", max(byte_search.find(data, _STEP_END), 0)) + 1


@cache
def _spellings(clue: bytes) -> list[bytes]:
    """Return each spelling of the clue's first non-ASCII letter. A block with none of them cannot match."""
    letter = next((char for char in clue.decode().casefold() if "\x7f" < char <= "\uffff"), None)
    if letter is None:
        return [b""]
    return [char.encode() for char in map(chr, range(0x80, 0x10000)) if letter in char.casefold()]


class LinePrefilter:
    """Takes the blocks of one journal, in order. A match has one of `clues`, if any are given.

    It also keeps each line that has one of `also`.
    """

    def __init__(self, clues: Sequence[bytes], *, ignore_case: bool, also: Sequence[bytes] = ()) -> None:
        self._clues = clues
        self._ignore_case = ignore_case
        self._spellings = [each for clue in clues for each in _spellings(clue)] if ignore_case else [b""]
        self._also = also
        self._is_in_reply = False
        """Whether the last block ended in the middle of a reply."""

    def lines(self, block: bytes) -> list[Span]:
        if not self._clues:
            return lines_with(block, b"{")
        escaped = lines_with(block, b"\\u")
        text = b"".join([block[start:stop] for start, stop in escaped])
        if _OTHER_ESCAPE.search(text):  # the escape may stand for any character
            spans = {*escaped, *self._candidates(block)}
        elif any(not each or byte_search.find(block, each) >= 0 for each in self._spellings):
            spans = {*(escaped if self._matches_without_colours(text) else ()), *self._candidates(block)}
        else:  # a letter is missing, so only steps that span several blocks can match
            spans = {*self._replies_in_pieces(block, max(byte_search.rfind(block, _STEP_END), 0))}
        for clue in self._also:
            spans.update(lines_with(block, clue))
        return sorted(spans)

    def _candidates(self, block: bytes) -> Iterator[Span]:
        for clue in self._clues:
            yield from lines_with(block, clue, ignore_case=self._ignore_case)
        yield from lines_with(block, _SHELL_SEAM)
        yield from _with_several_parts(block)
        yield from self._replies_in_pieces(block, 0)

    def _matches_without_colours(self, text: bytes) -> bool:
        """Deleting every byte of the colour codes, from the clue too, is much quicker than stripping them."""
        rests = (clue.translate(None, _IN_COLOUR_CODES) for clue in self._clues)
        stripped = text.translate(None, _IN_COLOUR_CODES)
        return any(not rest or lines_with(stripped, rest, ignore_case=self._ignore_case) for rest in rests)

    def _replies_in_pieces(self, block: bytes, start: int) -> Iterator[Span]:
        """Yield the lines of steps that span blocks, and of replies in several records after `start`."""
        if self._is_in_reply:
            end = byte_search.find(block, _STEP_END)
            yield from _lines_between(block, 0, end)
            if end < 0:
                return
            self._is_in_reply, start = False, max(start, end)
        part = byte_search.find(block, _PART, start)
        while part >= 0:
            first, last, pieces = part, part, 1
            while (part := byte_search.find(block, _PART, last + 1)) >= 0 and byte_search.rfind(
                block, _STEP_END, last, part
            ) < 0:
                last, pieces = part, pieces + 1
            self._is_in_reply = part < 0 and byte_search.rfind(block, _STEP_END, last) < 0
            is_whole = pieces == 1 or (pieces == 2 and _is_thought_and_text(block, first, last))
            if self._is_in_reply or not is_whole:
                yield from _lines_between(block, first, byte_search.find(block, _STEP_END, last))


def _is_thought_and_text(block: bytes, first: int, second: int) -> bool:
    """Whether only the first of two parts is thinking. With keys in an unusual order, the answer is no."""
    last_thought = byte_search.rfind(block, _THINKING, first, block.find(b"\n", second))
    return first < last_thought < block.find(b"\n", first, second)


def _lines_between(block: bytes, first: int, last: int) -> Iterator[Span]:
    """Yield all lines between two positions (-1 is the end). Calls are included, as they end a reply."""
    start = block.rfind(b"\n", 0, first) + 1
    stop = len(block) if last < 0 else block.find(b"\n", last) + 1 or len(block)
    return ((start + begin, start + end) for begin, end in lines_with(block[start:stop], b"{"))


def _with_several_parts(block: bytes) -> Iterator[Span]:
    """Yield the lines of messages and results whose parts are joined into one text."""
    seam = b'}, {"' if block.startswith(b'{"type": ') else b'},{"type":"t'
    for start, stop in lines_with(block, seam):
        line = block[start:stop]
        if (
            byte_search.count(line, b'"text"') > 2 or byte_search.count(line, b'"think"') > 2
        ):  # a part has the word twice
            yield start, stop
