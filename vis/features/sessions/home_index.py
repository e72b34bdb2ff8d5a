"""The monitor's index of a home. It lists sessions at once, summarises them in batches, and polls them."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice
from pathlib import Path

from vis.disk.errors import SessionError
from vis.disk.home import bucket_suffix, session_directories
from vis.disk.summaries import Health, HomeScan, SessionEntry, WorkDirectory, scan, scan_newest
from vis.features.sessions.cards import Card, card_of
from vis.features.sessions.home_changes import HomeChanges, locked_ids, session_stamp
from vis.session.following.status import listed_state

FIRST_SCAN = 200
"""In a larger home, this many sessions are shown before the rest have been looked at."""
NEWEST_POLLED, POLLED_IN_TURN = 20, 40
"""Old releases do not mark a session that they resume, so each poll checks the newest and a few others."""


class HomeIndex:
    """A card for each session. One thread scans, reads and polls; another may read `cards` meanwhile."""

    def __init__(self, home: Path, cwd: Path, clock: Callable[[], int]) -> None:
        self._home = home
        self._here = WorkDirectory(cwd)
        self._buckets = tuple(map(bucket_suffix, self._here.spellings))
        self._clock = clock
        self.troubles: list[str] = []
        """A line for each folder of sessions that could not be read."""
        self.cards: dict[str, Card] = {}
        """By path, newest first. Keys are never added in place, since another thread iterates it."""
        self.version = 0
        """Grows when a card changes."""
        self.has_the_top = False
        """Whether the session that belongs at the top is certainly listed."""
        self._left_out = 0
        self._listing: HomeScan | None = None
        self._changes = HomeChanges(home)
        self._has_polled = False
        self._locked: set[str] = set()
        self._stamps: dict[str, object] = {}
        self._unread: list[SessionEntry] = []
        """The next to be read is last."""
        self._unpolled: list[str] = []

    @property
    def is_scanned(self) -> bool:
        return self._listing is not None

    @property
    def is_partial(self) -> bool:
        """Whether only the sessions for a first screen have been listed."""
        return bool(self._left_out)

    @property
    def total(self) -> int:
        return len(self.cards) + self._left_out

    @property
    def unread(self) -> int:
        return len(self._unread) + self._left_out

    def scan(self) -> None:
        """List the sessions: at the first call only enough for a screen. Raises SessionError."""
        troubles: list[str] = []
        directories, left_out = [each.path for each in session_directories(self._home, troubles)], 0
        self._locked, has_the_top = locked_ids(self._home), True
        if not self.is_scanned and len(directories) > FIRST_SCAN:
            entries, has_the_top = scan_newest(directories, FIRST_SCAN, self._precedence)
            left_out = len(directories) - len(entries)
        else:
            entries = list(scan(directories, {path: card.entry for path, card in self.cards.items()}))
        listing = HomeScan(self._home, entries)
        cards = {each.path: self.cards.get(each.path) or _unread_card(each) for each in listing.entries}
        unread = [each for each in reversed(listing.entries) if each.path not in self._stamps]
        # Those that will go to the top are read first, so that the order stays stable.
        unread.sort(key=lambda entry: self._precedence(entry.path))
        self.cards, self._unread, self._left_out, self._listing = cards, unread, left_out, listing
        self.troubles, self.has_the_top = troubles, has_the_top
        self.version += 1
        if troubles and not cards:
            raise SessionError(troubles[0])

    def read_these(self, paths: Sequence[str]) -> None:
        """Summarise these sessions now, if they are unread."""
        for path in paths:
            self._read_once(path)

    def read_more(self, seconds: float) -> None:
        if self.is_partial and not self._unread:
            self.scan()
        deadline = time.monotonic() + seconds
        while self._unread and time.monotonic() < deadline:
            self._read_once(self._unread.pop().path)

    def poll(self, visible: Sequence[str], followed: Collection[str]) -> None:
        """Update the sessions that were added, removed or changed. `followed` ones need no check."""
        marked = set() if self.is_partial else self._changes.poll()
        if not self.is_partial and not self._has_polled:
            marked ^= self.cards.keys()  # to the first poll, all are new
            self._has_polled = True
        if marked and self.troubles:
            self.scan()
        self._unpolled = self._unpolled or list(self.cards)
        others = (path for path in self.cards if path not in followed)
        polled = {*visible, *islice(others, NEWEST_POLLED), *self._unpolled[-POLLED_IN_TURN:]}
        del self._unpolled[-POLLED_IN_TURN:]
        changed = (path for path in polled if path not in followed and self._has_changed(path))
        self.refresh({*marked, *changed})

    def refresh(self, paths: Collection[str]) -> None:
        """Read these sessions again."""
        if not paths:
            return
        stamps = {path: session_stamp(path) for path in paths}
        found = {each.path: self._card(each) for each in scan(filter(os.path.isdir, paths))}
        self._stamps |= {path: stamps[path] for path in found}
        if any(found.get(path) != self.cards.get(path) for path in paths):
            kept = (card for path, card in self.cards.items() if path not in stamps)
            self.cards = _newest_first([*kept, *found.values()])
            self.version += 1

    def _has_changed(self, path: str) -> bool:
        if (card := self.cards.get(path)) is None or card.summary is None:
            return False
        return card.summary.health is Health.UNREADABLE or session_stamp(path) != self._stamps[path]

    def _precedence(self, path: str) -> int:
        """Guess how near the top a session belongs, without reading its files. Higher is nearer."""
        bucket, _, session_id = path.rpartition(os.sep)
        return 2 if session_id in self._locked else int(bucket.endswith(self._buckets))

    def _read_once(self, path: str) -> None:
        if (card := self.cards.get(path)) and card.summary is None:
            self._stamps[path] = session_stamp(path)
            self.cards[path] = self._card(next(scan([path], {path: card.entry}), card.entry))
            self.version += 1

    def _card(self, entry: SessionEntry) -> Card:
        assert self._listing
        now = self._clock()
        summary = self._listing.summarise(entry, now)
        state = None if summary.running else listed_state(summary, now)
        return card_of(entry, summary, state, is_here=self._here.is_named_by(summary.cwd))


def _unread_card(entry: SessionEntry) -> Card:
    return Card(entry, words=entry.id.casefold())


def _newest_first(cards: Iterable[Card]) -> dict[str, Card]:
    return {card.entry.path: card for card in sorted(cards, key=lambda card: -card.entry.updated_at)}
