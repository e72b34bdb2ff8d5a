"""The sessions of a home for the picker: listed at once, summarised a slice at a time, and kept fresh."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from vis.disk.errors import SessionError
from vis.disk.home import bucket_suffix, session_directories
from vis.disk.summaries import (
    Health,
    HomeScan,
    SessionEntry,
    SessionSummary,
    WorkDirectory,
    scan,
    scan_newest,
)

FIRST_SCAN = 200
"""In a larger home, this many sessions are shown before the rest have been looked at."""


class Card(NamedTuple):
    entry: SessionEntry
    summary: SessionSummary | None
    """None until it has been read."""
    is_here: bool
    """It worked in the current directory."""
    words: str
    """What a filter looks at, in lower case."""


ORDERS: dict[str, Callable[[Card], float]] = {
    "newest": lambda card: not card.is_here,
    "oldest": lambda card: (card.summary and card.summary.created_at) or card.entry.updated_at,
    "largest": lambda card: -card.entry.size,
    "most agents": lambda card: -(card.summary.agent_count if card.summary else len(card.entry.journals)),
}
"""Sort keys. Among equals the newest comes first."""


def _was_unreadable(card: Card) -> bool:
    return card.summary is not None and card.summary.health is Health.UNREADABLE


class HomeIndex:
    """A card for each session. One thread scans and reads; another may call `arranged` meanwhile."""

    def __init__(self, home: Path, cwd: Path, clock: Callable[[], int]) -> None:
        self._home = home
        self._here = WorkDirectory(cwd)
        self._buckets = tuple(map(bucket_suffix, self._here.spellings))
        self._clock = clock
        self.troubles: list[str] = []
        """A line for each folder of sessions that could not be read."""
        self._left_out = 0
        self._listing: HomeScan | None = None
        self._cards: dict[str, Card] = {}
        """By path, newest first. Keys are never added in place, since another thread iterates it."""
        self._unread: list[SessionEntry] = []
        """The next to be read is last."""

    @property
    def is_scanned(self) -> bool:
        return self._listing is not None

    @property
    def total(self) -> int:
        return len(self._cards) + self._left_out

    @property
    def unread(self) -> int:
        return len(self._unread) + self._left_out

    def scan(self) -> None:
        """Take in new, changed and deleted sessions. Raises SessionError."""
        troubles: list[str] = []
        directories, left_out = list(session_directories(self._home, troubles)), 0
        if not self.is_scanned and len(directories) > FIRST_SCAN:
            entries = scan_newest(directories, FIRST_SCAN, self._is_elsewhere)
            left_out = len(directories) - len(entries)
        else:
            known = {path: card.entry for path, card in self._cards.items() if not _was_unreadable(card)}
            entries = list(scan(directories, known))
        listing, cards, unread = HomeScan(self._home, entries), {}, []
        for entry in listing.entries:
            card = self._cards.get(entry.path) or Card(entry, None, False, entry.id.casefold())
            cards[entry.path] = card
            if card.summary is None or card.summary.running or card.entry != entry or _was_unreadable(card):
                unread.append(entry)
        # Those that will go to the top are read first, so that the list holds still.
        unread.sort(key=lambda entry: self._is_elsewhere(entry.path))
        self._cards, self._unread, self._left_out, self._listing = cards, unread[::-1], left_out, listing
        self.troubles = troubles
        if troubles and not cards:
            raise SessionError(troubles[0])

    def read(self, in_sight: Sequence[Card], seconds: float) -> None:
        """Summarise these afresh, then others for a while."""
        if self._left_out and not self._unread:
            self.scan()
        deadline = time.monotonic() + seconds
        for card in in_sight:
            if known := self._cards.get(card.entry.path):
                self._summarise(known.entry)
        while self._unread and time.monotonic() < deadline:
            self._summarise(self._unread.pop())

    def arranged(self, wanted: str, order: str) -> list[Card]:
        """The cards that have every word of the filter."""
        cards = list(self._cards.values())
        for word in wanted.casefold().split():
            cards = [card for card in cards if word in card.words]
        return sorted(cards, key=ORDERS[order])

    def _is_elsewhere(self, path: str) -> bool:
        """A guess from its bucket's name, before its `state.json` has been read."""
        return not path.rpartition(os.sep)[0].endswith(self._buckets)

    def _summarise(self, entry: SessionEntry) -> None:
        assert self._listing
        summary = self._listing.summarise(entry, self._clock())
        texts = (summary.id, summary.title, summary.last_prompt, summary.cwd, *summary.remarks)
        words = "\n".join(filter(None, (*texts, "running" * summary.running))).casefold()
        self._cards[entry.path] = Card(entry, summary, self._here.is_named_by(summary.cwd), words)
