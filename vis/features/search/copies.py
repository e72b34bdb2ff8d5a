"""Finding text that is stored twice only once, without losing text whose only copy is the second."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from transcript.wire.catalogue import APPROVAL, ERROR
from transcript.wire.texts import CALL
from vis.features.search.query import Match

_MAX_REMEMBERED = 500_000
_ONLY_OF_THEIR_SUBJECT = (APPROVAL, CALL, ERROR)
"""Kinds that are copies only within one call: a second request to run the same command is a new hit."""


class Find(NamedTuple):
    """The matches in one text of a record, or in a side file."""

    line: int | None
    """None for a file that no record points to."""
    kind: str
    matches: list[Match]
    is_copy: bool
    subject: str = ""
    path: str = ""


class Copies:
    """The texts seen in a whole session: a forked agent repeats its source, and each its system prompt."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def leave_out(self, turns: Iterable[list[Find]]) -> Iterator[Find]:
        """Drop copies.

        A copy can come one turn before its original, like a queued prompt, or any time after.
        """
        for finds, later in pairwise(chain(turns, [[]])):
            if len(self._seen) > _MAX_REMEMBERED:
                self._seen.clear()
            originals = (find for find in (*finds, *later) if not find.is_copy)
            near = {match.key for find in originals for match in find.matches}
            subjects = {find.subject for find in finds if not find.is_copy}
            for find in finds:
                if matches := self._news(find, near, subjects):
                    self._seen.update(match.key for match in matches)
                    if find.kind in _ONLY_OF_THEIR_SUBJECT:
                        subjects.add(find.subject)
                    yield find._replace(matches=matches)

    def _news(self, find: Find, near: set[int], subjects: set[str]) -> list[Match]:
        if not find.is_copy:
            return find.matches
        if find.subject and find.subject in subjects:
            return []
        if find.subject and find.kind in _ONLY_OF_THEIR_SUBJECT:
            return find.matches
        return [match for match in find.matches if match.key not in self._seen and match.key not in near]
