"""A rule is a pattern that is tried where a text has one of its keywords, and reads only a short way.

That keeps the time linear in any text, although Python's patterns can backtrack.
"""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from vis.features.export.secrets.found import Secret, is_placeholder, secret_after

Reader = Callable[[str, re.Match[str]], Iterator[Secret]]
"""Gets a text and a match in it."""
REACH = 1024
_REACH_BACK = 100


class MaskRule:
    def __init__(self, keywords: str, pattern: str, read: Reader, *, looks_back: bool = False) -> None:
        """The keywords are in lower case. The pattern starts at one, unless it `looks_back`."""
        self.keywords = keywords.split()
        self._pattern = re.compile(pattern)
        self._read = read
        self._looks_back = looks_back

    def secrets_at(self, text: str, place: int) -> Iterator[Secret]:
        if self._looks_back:
            match = self._pattern.search(text, max(place - _REACH_BACK, 0), place + _REACH_BACK)
        else:
            match = self._pattern.match(text, place, place + REACH)
        return self._read(text, match) if match else iter(())


def places_of(word: str, text: str) -> Iterator[int]:
    place = text.find(word)
    while place >= 0:
        yield place
        place = text.find(word, place + 1)


def last_group(match: re.Match[str]) -> int:
    return max((number for number, group in enumerate(match.groups(), 1) if group), default=0)


def literal(kind: str, text: str, match: re.Match[str]) -> Iterator[Secret]:
    """The last group is the secret."""
    group = last_group(match)
    if is_placeholder(value := match[group]):
        return
    lead = text[match.start() : match.start(group)]
    yield secret_after(kind, lead, value)
    if lead[-1:].isalnum():  # in `-pword`, it is no word of its own
        yield Secret(kind, value, lead[-2:])
    if unquote(value) != value:
        yield Secret(kind, unquote(value), part_of=value)
