"""Searching a block of lines for bytes. StringZilla is several times faster, but not all systems have it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

try:
    import stringzilla
except ImportError:
    stringzilla = None

_LIBRARY: Any = stringzilla or bytes
find: Callable[..., int] = _LIBRARY.find
rfind: Callable[..., int] = _LIBRARY.rfind
count: Callable[..., int] = _LIBRARY.count

Span = tuple[int, int]
_LONG_TEXT = 1000


def words_in(text: str, words: Iterable[str]) -> Iterator[str]:
    """Yield the words that a text contains. In a long text, this is twenty times as fast as `in`."""
    if len(text) < _LONG_TEXT:
        return filter(text.__contains__, words)
    data = text.encode(errors="surrogatepass")
    return (word for word in words if find(data, word.encode(errors="surrogatepass")) >= 0)


def lines_with(block: bytes, text: bytes, *, ignore_case: bool = False) -> list[Span]:
    """Return the start and end of each line that contains the text. Both are UTF-8."""
    if ignore_case and not stringzilla:
        return _lines_with_folded(block, text)
    search = stringzilla.utf8_uncased_search if ignore_case else find
    spans, stop, size = [], 0, len(block)
    while stop < size and (found := search(block, text, stop)) >= 0:
        stop = block.find(b"\n", found) + 1 or size
        spans.append((block.rfind(b"\n", 0, found) + 1, stop))
    return spans


def _lines_with_folded(block: bytes, text: bytes) -> list[Span]:
    """Fold each line on its own: most are ASCII, which is much faster to fold."""
    wanted, spans, start = text.decode().casefold(), [], 0
    for line in block.split(b"\n"):
        stop = min(start + len(line) + 1, len(block))
        if wanted in line.decode(errors="replace").casefold():
            spans.append((start, stop))
        start = stop
    return spans
