"""What the monitor shows: its sessions in order, the selection, the mark, the title and the preview."""

import os
from collections import Counter
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

from vis.disk.liveness import State
from vis.features.sessions.board import Board
from vis.features.sessions.cards import ORDERS, URGENT, Card
from vis.features.sessions.home_index import HomeIndex
from vis.features.sessions.monitor_table import monitor_table
from vis.features.sessions.totals import TotalsCache
from vis.features.sessions.waiting_badge import waiting_words
from vis.kit.services import Services
from vis.render import figures
from vis.render.blocks import Detail, Words, note
from vis.render.layout import preload
from vis.render.row import Row
from vis.render.table import Table

_AT_WORK = (State.NEEDS_YOU, State.WORKING)
_OTHER_HOMES = "Use --home or $KIMI_CODE_HOME for another home. To open a folder or zip, run kimi-vis PATH."


class MonitorModel:
    def __init__(self, services: Services, wake: Callable[[], object]) -> None:
        """`wake` is called from another thread when `board.catch_up` has work to do."""
        self._home, self._clock = services.listed_home, services.clock
        index = HomeIndex(self._home, _current_directory(), self._clock)
        self.board = Board(index, services.sessions, wake, services.report_error)
        self.totals = TotalsCache(self.board, self._clock)
        self._orders = cycle(ORDERS)
        self._order = next(self._orders)
        self.filter = ""
        self.cards: list[Card] = []
        self.at_work: list[Card] = []
        """The cards that are working or need the user."""
        self.selected: str | None = None
        """The path of the session that the user has moved to. With None, the cursor stays at the top."""
        self.marked: Card | None = None

    @property
    def is_home_empty(self) -> bool:
        return self.board.is_listed and not self.board.index.total

    def may_reorder(self, filter_text: str) -> bool:
        """Whether another session may still come to the top. A filter or an order needs all of them read."""
        return self.board.is_busy if filter_text or self._order != URGENT else self.board.is_loading

    def next_order(self) -> None:
        self._order, self.selected = next(self._orders), None

    def arrange(self, filter_text: str, cursor: int) -> int:
        """Filter and sort the cards again, and return the new position of the cursor."""
        self.filter, self.cards = filter_text, self.board.arranged(filter_text, self._order)
        has_any = any(each.card.state in _AT_WORK for each in self.board.followed.values())
        self.at_work = [card for card in self.cards if card.state in _AT_WORK] if has_any else []
        found = (index for index, card in enumerate(self.cards) if card.entry.path == self.selected)
        return next(found, cursor) if self.selected else 0

    def table(self, width: int) -> Table[Card]:
        return monitor_table(width, self._order, self.totals, self._clock(), self.marked)

    def title(self) -> str:
        if not (total := self.board.index.total):
            return "sessions"
        states = Counter(each.card.state for each in self.board.followed.values())
        parts = [(f"{len(self.cards):,} of " if self.filter else "") + figures.count(total, "session")]
        if waiting := states[State.NEEDS_YOU]:
            parts.append(waiting_words(waiting))
        if new := len(self.board.unseen.keys() & self.board.index.cards.keys()):
            parts.append(f"{new} new")
        if working := states[State.WORKING]:
            parts.append(f"{working} working")
        return " · ".join([*parts, f"{self._order} first"])

    def subtitle(self) -> str:
        index = self.board.index
        if index.unread:
            return f"reading, {index.unread:,} to go"
        return f"⚠ {figures.count(len(index.troubles), 'folder')} cannot be read" if index.troubles else ""

    def preview_version(self, card: Card) -> object:
        """Return a value that changes when the card's preview must be made again."""
        second = self._clock() // 1000 if card.state in _AT_WORK else 0
        return card, self.totals.version(card), self.totals.findings(card), second

    def preview(self, card: Card, height: int) -> Detail:
        """Make the preview of a card that has a summary. It may load the session, so use another thread."""
        from vis.features.sessions.preview import session_preview

        followed = self.board.followed.get(card.entry.path)
        session = followed.session if followed else self.totals.load(card)
        detail = session_preview(card, session, self._clock(), height, self.totals.findings(card))
        preload(detail.blocks)
        return detail

    def empty_preview(self) -> Detail | None:
        if not self.is_home_empty:
            return None
        return Detail("where it looked", [Words([str(self._home / "sessions")]), Row([]), note(_OTHER_HOMES)])


def _current_directory() -> Path:
    try:
        return Path.cwd()
    except OSError:  # it has been deleted
        return Path(os.sep)
