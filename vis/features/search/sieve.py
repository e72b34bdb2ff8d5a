"""Which lines of a journal may match, told from their bytes. It lets too many through, never too few."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from vis.disk.survey.skim import STEP_END, Span, count, find, find_in_any_case, line_around, lines_with, rfind
from vis.features.search.query import Query

# What JSON, or the XML around a `!` command, may spell otherwise even without `\u`; and what stands for
# bytes that are no text.
_ESCAPABLE = re.compile(r"""[\x00-\x1f"\\/<>&'\ud800-\udfff\ufffd]""")
_OTHER_ESCAPE = re.compile(rb"\\u(?!001b\[[0-9;]*+m)")
_IN_COLOUR_CODES = b"\\[;0123456789ubmUBM"
_PART, _THINKING = b'"content.part"', b'"type":"think"'
_SHELL_SEAM = b"</bash-stdout><bash-stderr>"


@lru_cache(1)
def clue_of(query: Query) -> bytes:
    """The longest run that every match has and that JSON spells as it is. It may be empty."""
    runs = _ESCAPABLE.split(query.literal)
    if query.is_regex and query.ignores_case:  # it takes İ for an `i`, which case folding does not
        runs = [piece for run in runs for piece in re.split("[iı]", run)]
    return max(runs, key=len).encode()


@cache
def _spellings(clue: bytes) -> list[bytes]:
    """All that folds to one of the clue's letters beyond ASCII. Finding those is quicker than folding."""
    letter = next((char for char in clue.decode().casefold() if "\x7f" < char <= "\uffff"), None)
    if letter is None:
        return [b""]
    return [char.encode() for char in map(chr, range(0x80, 0x10000)) if letter in char.casefold()]


class LinePrefilter:
    """For the blocks of one journal, in order."""

    def __init__(self, query: Query, also: Sequence[bytes] = ()) -> None:
        self._clue = clue_of(query)
        self._find = find_in_any_case if query.ignores_case else find
        self._spellings = _spellings(self._clue) if query.ignores_case else [b""]
        self._also = also
        self._is_in_reply = False
        """The last block ended in a step that has a part."""

    def lines(self, block: bytes) -> list[Span]:
        if not self._clue:
            return lines_with(block, b"{")
        escaped = lines_with(block, b"\\u")
        text = b"".join([block[start:stop] for start, stop in escaped])
        if _OTHER_ESCAPE.search(text):  # any character can hide behind it
            spans = {*escaped, *self._where_it_may_lie(block)}
        elif any(not each or find(block, each) >= 0 for each in self._spellings):
            spans = {*(escaped if self._is_between_colours(text) else ()), *self._where_it_may_lie(block)}
        else:  # a letter is lacking, so only the steps that go on in other blocks can match
            spans = {*self._replies_in_pieces(block, max(rfind(block, STEP_END), 0))}
        for clue in self._also:
            spans.update(lines_with(block, clue))
        return sorted(spans)

    def _where_it_may_lie(self, block: bytes) -> Iterator[Span]:
        yield from lines_with(block, self._clue, self._find)
        yield from lines_with(block, _SHELL_SEAM)
        yield from _with_several_parts(block)
        yield from self._replies_in_pieces(block, 0)

    def _is_between_colours(self, text: bytes) -> bool:
        """Deleting every byte of the colour codes, from the clue too, is much quicker than stripping them."""
        rest = self._clue.translate(None, _IN_COLOUR_CODES)
        return not rest or self._find(text.translate(None, _IN_COLOUR_CODES), rest, 0) >= 0

    def _replies_in_pieces(self, block: bytes, start: int) -> Iterator[Span]:
        """The steps that go on in another block, and those from `start` whose reply is in several records."""
        if self._is_in_reply:
            end = find(block, STEP_END)
            yield from _lines_between(block, 0, end)
            if end < 0:
                return
            self._is_in_reply, start = False, max(start, end)
        part = find(block, _PART, start)
        while part >= 0:
            first, last, pieces = part, part, 1
            while (part := find(block, _PART, last + 1)) >= 0 and rfind(block, STEP_END, last, part) < 0:
                last, pieces = part, pieces + 1
            self._is_in_reply = part < 0 and rfind(block, STEP_END, last) < 0
            is_whole = pieces == 1 or (pieces == 2 and _is_thought_and_text(block, first, last))
            if self._is_in_reply or not is_whole:
                yield from _lines_between(block, first, find(block, STEP_END, last))


def _is_thought_and_text(block: bytes, first: int, second: int) -> bool:
    """Whether only the first of two parts is thinking. With keys in an unusual order, the answer is no."""
    last_thought = rfind(block, _THINKING, first, block.find(b"\n", second))
    return first < last_thought < block.find(b"\n", first, second)


def _lines_between(block: bytes, first: int, last: int) -> Iterator[Span]:
    """From the line of one position to that of another, or to the end. Calls too, as they end a reply."""
    start, stop = line_around(block, first)[0], len(block) if last < 0 else line_around(block, last)[1]
    return ((start + begin, start + end) for begin, end in lines_with(block[start:stop], b"{"))


def _with_several_parts(block: bytes) -> Iterator[Span]:
    """The messages and results whose parts are joined to one text."""
    seam = b'}, {"' if block.startswith(b'{"type": ') else b'},{"type":"t'
    for start, stop in lines_with(block, seam):
        line = block[start:stop]
        if count(line, b'"text"') > 2 or count(line, b'"think"') > 2:  # a part has the word twice
            yield start, stop
