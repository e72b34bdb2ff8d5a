"""Finds any number of fixed texts in a longer one, in time that does not grow with their number."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

from transcript.wire import byte_search

_RUN = re.compile(r"[A-Za-z0-9]+")
_AS_RUNS = bytes(code if code < 128 and chr(code).isalnum() else 32 for code in range(256))
_ANCHOR_LENGTHS = (8, 6, 4, 3, 2, 1)
_MOST_DIRECT = 40
_BLOCK = 8192
_MOST_REMEMBERED = 1 << 17


def places_of(word: str, text: str) -> Iterator[int]:
    place = text.find(word)
    while place >= 0:
        yield place
        place = text.find(word, place + 1)


class TextFinder:
    """Each text has an anchor: a few of its letters and digits in a row, or else its first character.

    The shortest anchors are searched for one by one. For the rest, a block is split into words, and each
    new word is looked through once.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts: dict[str, tuple[int, str]] = {}
        """Each with its anchor and the offset of that."""
        self._spans: dict[str, set[tuple[int, int]]] = {}
        """By anchor, its offset in a text and the length of that text."""
        uses: Counter[str] = Counter()
        for text in dict.fromkeys(texts):
            offset, anchor = min(_possible_anchors(text), key=lambda each: (-len(each[1]), uses[each[1]]))
            uses[anchor] += 1
            self._texts[text] = offset, anchor
            self._spans.setdefault(anchor, set()).add((offset, len(text)))
        self._few = [text.encode() for text in self._texts] if len(self._texts) <= _MOST_DIRECT else None
        anchors = sorted(self._spans, key=len)
        self._direct, others = anchors[:_MOST_DIRECT], anchors[_MOST_DIRECT:]
        self._lengths = {len(anchor) for anchor in others if _RUN.match(anchor)}
        symbols = "".join(anchor for anchor in others if not _RUN.match(anchor))
        self._symbol = re.compile(f"[{re.escape(symbols)}]") if symbols else None
        self._without_anchor: set[bytes] = set()
        self._anchors_in = lru_cache(_MOST_REMEMBERED)(self._search_word)

    def find(self, text: str) -> Iterator[tuple[int, str]]:
        """Each occurrence and its start, in no order. They may overlap."""
        for base in range(0, len(text), _BLOCK):
            block = text[base : base + _BLOCK + _ANCHOR_LENGTHS[0]]
            for anchor in self._anchors(block):
                for place in places_of(anchor, block):
                    for offset, length in self._spans[anchor] if place < _BLOCK else ():
                        start = base + place - offset
                        found = text[start : start + length] if start >= 0 else ""
                        if len(found) == length and self._texts.get(found) == (offset, anchor):
                            yield start, found

    def is_in(self, data: bytes) -> bool:
        """Whether UTF-8 bytes hold any of the texts. With few texts, this is much faster than `find`."""
        if self._few is None:
            return any(self.find(data.decode()))
        return max(map(partial(byte_search.find, data), self._few), default=-1) >= 0

    def _anchors(self, block: str) -> set[str]:
        anchors = set(byte_search.words_in(block, self._direct))
        if self._symbol:
            anchors.update(self._symbol.findall(block))
        if not self._lengths:
            return anchors
        words = block.encode("ascii", "replace").translate(_AS_RUNS).split()
        for word in set(words) - self._without_anchor:
            if found := self._anchors_in(word):
                anchors.update(found)
            else:
                self._without_anchor.add(word)
        if len(self._without_anchor) > _MOST_REMEMBERED:
            self._without_anchor.clear()
        return anchors

    def _search_word(self, word: bytes) -> list[str]:
        text, anchors = word.decode(), self._spans
        return [
            piece
            for length in self._lengths
            for start in range(len(text) - length + 1)
            if (piece := text[start : start + length]) in anchors
        ]


def _possible_anchors(text: str) -> list[tuple[int, str]]:
    """The end of each run, as keys of one provider start alike."""
    anchors = []
    for run in _RUN.finditer(text):
        length = next(each for each in _ANCHOR_LENGTHS if each <= len(run[0]))
        anchors.append((run.end() - length, run[0][-length:]))
    return anchors or [(0, text[0])]
