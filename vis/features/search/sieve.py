"""Which lines of a journal may match, told from their bytes. It lets too many through, never too few."""

import re
from collections.abc import Iterator, Sequence

from vis.disk.survey.skim import Span, count, find, find_in_any_case, line_around, lines_with
from vis.features.search.query import Query

# What JSON, or the XML around a `!` command, may spell otherwise even without `\u`; and what stands for
# bytes that are no text.
_ESCAPABLE = re.compile(r"""[\x00-\x1f"\\/<>&'\ud800-\udfff\ufffd]""")
_COLOUR_CODE = re.compile(rb"\\u001b\[[0-9;?]*[A-Za-z]")
_PART, _STEP_END, _THINKING = b'"content.part"', b'"type":"step.end"', b'"type":"think"'
_SHELL_SEAM = b"</bash-stdout><bash-stderr>"
_SEAMS = (b'},{"type":"t', b'}, {"type": "t')


def clue_of(query: Query) -> bytes:
    """The longest run that every match has and that JSON spells as it is. It may be empty."""
    return max(_ESCAPABLE.split(query.literal), key=len).encode()


class Sieve:
    """For the blocks of one journal, in order."""

    def __init__(self, query: Query, also: Sequence[bytes] = ()) -> None:
        self._clue = clue_of(query)
        self._find = find_in_any_case if query.ignores_case else find
        # A regex takes them for an `i`, which Unicode's case folding does not.
        has_i = query.is_regex and query.ignores_case and any(map(query.literal.count, "iı"))
        self._clue = max(re.split(rb"i|\xc4\xb1", self._clue), key=len) if has_i else self._clue
        self._also = (*also, _SHELL_SEAM)
        self._is_in_reply = False
        """The last block ended in a step that has a part."""

    def lines(self, block: bytes) -> list[Span]:
        if not self._clue:
            return lines_with(block, b"{")
        spans = {
            *lines_with(block, self._clue, self._find),
            *self._escaped(block),
            *_with_several_parts(block),
            *self._replies_in_pieces(block),
        }
        for clue in self._also:
            spans.update(lines_with(block, clue))
        return sorted(spans)

    def _escaped(self, block: bytes) -> Iterator[Span]:
        """Any character can hide behind `\\u`. Most such escapes are colour codes, which only part a word."""
        for start, stop in lines_with(block, b"\\u"):
            line = block[start:stop]
            plain = _COLOUR_CODE.sub(b"", line)
            if find(plain, b"\\u") >= 0 or find(line, b"\\\\u") >= 0 or self._find(plain, self._clue, 0) >= 0:
                yield start, stop

    def _replies_in_pieces(self, block: bytes) -> Iterator[Span]:
        """The steps whose text or thinking is in several records, or may go on in another block."""
        if self._is_in_reply:
            end = find(block, _STEP_END)
            yield from _lines_between(block, 0, end)
            if end < 0:
                return
            self._is_in_reply, part = False, find(block, _PART, end)
        else:
            part = find(block, _PART)
        while part >= 0:
            if (end := find(block, _STEP_END, part)) < 0:
                self._is_in_reply = True
                yield from _lines_between(block, part, end)
                return
            following = find(block, _PART, part + 1)
            if 0 <= following < end:
                second, following = following, find(block, _PART, following + 1)
                if 0 <= following < end or _thinks(block, part) == _thinks(block, second):
                    yield from _lines_between(block, part, end)
                    following = find(block, _PART, end)
            part = following


def _thinks(block: bytes, position: int) -> bool:
    return find(block, _THINKING, *line_around(block, position)) >= 0


def _lines_between(block: bytes, first: int, last: int) -> Iterator[Span]:
    """From the line of one position to that of another, or to the end. Calls too, as they end a reply."""
    start, stop = line_around(block, first)[0], len(block) if last < 0 else line_around(block, last)[1]
    return ((start + begin, start + end) for begin, end in lines_with(block[start:stop], b"{"))


def _with_several_parts(block: bytes) -> Iterator[Span]:
    """The messages and results whose parts are joined to one text."""
    for seam in _SEAMS:
        for start, stop in lines_with(block, seam):
            line = block[start:stop]
            if count(line, b'"text"') > 2 or count(line, b'"think"') > 2:  # a part has the word twice
                yield start, stop
