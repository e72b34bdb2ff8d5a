"""The monitor: every session of the home with its state, live, and narrowed as the user types."""

import os
from collections import Counter
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import ClassVar

from textual.screen import Screen

from vis.disk.liveness import State
from vis.features.sessions.board import Board
from vis.features.sessions.cards import ORDERS, URGENT, Card
from vis.features.sessions.home_index import HomeIndex
from vis.features.sessions.monitor_table import monitor_table
from vis.features.sessions.totals import TotalsCache
from vis.kit.list_screen import ListScreen
from vis.kit.panel import Position
from vis.kit.services import Services
from vis.render import figures
from vis.render.blocks import Detail, Words, note
from vis.render.keys import Key
from vis.render.layout import preload
from vis.render.row import Row, muted
from vis.render.sanitise import one_line
from vis.render.table import Table
from vis.widgets.background import Background
from vis.widgets.hints import OwnKeys, hints_for, key_help

_TICK_SECONDS = 1.0
_QUIET_TICKS = 5
"""While nothing happens the clocks move only this often: painting them is most of what idling costs."""
_COUNTING_SECONDS = 0.15
_DEMO_ROW = Row([("Open the demo", "bold"), muted("  a made-up session, which needs no Kimi Code")])


class Monitor(ListScreen):
    """There is one for the life of the app, and it goes on following while a session is on the screen."""

    KEYS: ClassVar[OwnKeys] = [
        Key(
            "open",
            "enter",
            "Open the session, at the agent that needs you if one does",
            lambda self: self.choose(),
        ),
        Key("search_all", "/ ctrl+f", "Search all sessions", lambda self: self.action_search_all()),
        Key(
            "compare",
            "=",
            "Mark; then compare with another, or a fork with its parent",
            lambda self: self.action_compare(),
        ),
        Key("usage", "ctrl+t", "Usage over all sessions", lambda self: self.action_show_usage()),
        Key(
            "monitor_sort",
            "tab",
            "Order: urgent, newest, oldest, largest or most agents first",
            lambda self: self.action_sort(),
        ),
        Key("copy_id", "ctrl+y", "Copy the id", lambda self: self.action_copy_id()),
        Key("help", "? f1", "Help", lambda self: self.action_help()),
        Key(
            "back",
            "escape",
            "Clear the filter, then the mark; then go back or quit",
            lambda self: self.action_leave(),
        ),
        *ListScreen.KEYS,
    ]

    def __init__(self, services: Services) -> None:
        super().__init__(services, "Type to filter by title, state, folder, prompt or id")
        index = HomeIndex(services.listed_home, _current_directory(), services.clock)
        wake = partial(self.call_later, self._catch_up)
        self._board = Board(index, services.sessions, wake, services.report_error)
        self._totals = TotalsCache(self._board, services.clock)
        self._counting = Background(self, services.report_error)
        self.backgrounds = [self._board, self._counting, self.previews]
        self._orders = cycle(ORDERS)
        self._order = next(self._orders)
        self._cards: list[Card] = []
        self._chosen: str | None = None
        """The path of the session that the user has moved to. Without one the cursor keeps to the top."""
        self._marked: Card | None = None
        self._ticks_since_change = 0
        self._lines: list[Row] = []
        self._previewed: tuple[str, object] = ("", None)
        self._search: Screen[None] | None = None

    def on_mount(self) -> None:
        self._show()
        self.call_after_refresh(self._board.start)
        self.set_interval(_TICK_SECONDS, self._move_clocks)

    def on_unmount(self) -> None:
        self._board.close()

    def on_screen_resume(self) -> None:
        self.typed.select_all()  # the filter holds, and typing begins a new one
        self._show()

    def on_resize(self) -> None:
        self.call_after_refresh(self._redraw)

    @property
    def is_painted(self) -> bool:
        """Whether the first scan has ended."""
        return self._board.is_listed

    def is_ready_for(self, key: str, *, in_burst: bool) -> bool:
        """Which session is on top is known once the home is scanned, and under a filter once all are read."""
        if key == "back":
            return True
        is_rearranged = bool(self.typed.value) or self._order != URGENT
        may_change = self._board.is_busy if is_rearranged else self._board.is_loading
        return self.is_painted and not (in_burst and may_change)

    def on_input_changed(self) -> None:
        self._chosen = None
        self._show()

    def choose(self) -> None:
        if card := self._card:
            standing = card.status
            asks = standing is not None and standing.state is State.NEEDS_YOU
            self.services.open(
                card.entry.path, Position(standing.scene.agent_id) if standing and asks else None
            )
        elif self._offers_demo:
            self.services.open_demo()

    def moved(self) -> None:
        self._chosen = card.entry.path if (card := self._card) else None
        self._fill_in()

    def action_sort(self) -> None:
        self._order, self._chosen = next(self._orders), None
        self._show()

    def action_copy_id(self) -> None:
        if card := self._card:
            self.services.copy(one_line(card.entry.id), f"Copied: {card.entry.id}")

    def action_help(self) -> None:
        from vis.widgets.dialogs import TextDialog

        self.app.push_screen(TextDialog(key_help({"In the monitor": self.KEYS})))

    def action_leave(self) -> None:
        if self.typed.value:
            self.typed.clear()
        elif self._marked:
            self._marked = None
            self._show()
        elif self._covers_a_session:
            self.app.pop_screen()
        else:
            self.app.exit()

    def action_compare(self) -> None:
        """The first press marks a session. The second compares it with another, or a fork with its parent."""
        card, marked = self._card, self._marked
        if card is None:
            return
        self._marked = None if marked else card
        parent = card.summary and card.summary.forked_from
        if marked is None:
            self.services.tell(
                "= on another session compares the two" + ", = again with its parent" * bool(parent)
            )
        elif marked.entry.path != card.entry.path:
            self._open_comparison(marked.entry.path, card.entry.path)
        elif parent:
            self._open_comparison(parent, card.entry.path)
        self._show()

    def _open_comparison(self, left: str, right: str) -> None:
        from vis.features.compare.keys import compare_with_session

        self.services.open(left, None, lambda host: compare_with_session(host, right))

    def action_search_all(self) -> None:
        from vis.features.search.screen import SearchScreen

        if self._search is None:
            self._search = SearchScreen(self.services)
            self.app.install_screen(self._search, "search")
        self.app.push_screen(self._search)

    def action_show_usage(self) -> None:
        from vis.features.usage.screen import UsageScreen

        self.app.push_screen(UsageScreen(self.services))

    @property
    def _card(self) -> Card | None:
        return self._cards[self.rows.cursor] if self.rows.cursor < len(self._cards) else None

    @property
    def _offers_demo(self) -> bool:
        return self.is_painted and not self._board.index.total

    @property
    def _covers_a_session(self) -> bool:
        return len(self.app.screen_stack) > 2  # the lowest is Textual's own

    def _catch_up(self) -> None:
        self._ticks_since_change = 0
        self._board.catch_up()
        self.services.announce()
        self._board.let_go()
        self._show()

    def _move_clocks(self) -> None:
        self._ticks_since_change += 1
        if self._ticks_since_change < _QUIET_TICKS or not self._ticks_since_change % _QUIET_TICKS:
            self._redraw()

    def _redraw(self) -> None:
        if self.is_active and self._fill_in():
            self.rows.redraw()

    def _counted(self, _: None) -> None:
        self.call_later(self._redraw)  # by when the worker is free for the next rows

    def _show(self) -> None:
        if not self.is_active:
            return
        self._cards = cards = self._board.arranged(self.typed.value, self._order)
        paths = (index for index, card in enumerate(cards) if card.entry.path == self._chosen)
        cursor = next(paths, self.rows.cursor) if self._chosen else 0
        empty = "Looking for sessions…" if not self.is_painted else "No session matches."
        count = 1 if self._offers_demo else len(cards)
        self.rows.show(count, self._draw, cursor, empty=empty, reveal=self._chosen is None)
        self.heading.show(self._heading_rows)
        self._show_frame()
        self._fill_in()

    def _show_frame(self) -> None:
        index, wanted = self._board.index, self.typed.value
        states = Counter(each.card.state for each in self._board.followed.values())
        waiting, working = states[State.NEEDS_YOU], states[State.WORKING]
        title = [
            f"{len(self._cards):,} of " * bool(wanted) + figures.count(index.total, "session"),
            f"{waiting} need{'s' * (waiting == 1)} you" * bool(waiting),
            f"{working} working" * bool(working),
            f"{self._order} first",
        ]
        unreadable = f"⚠ {figures.count(len(index.troubles), 'folder')} cannot be read" * bool(index.troubles)
        remark = f"reading, {index.unread:,} to go" if index.unread else unreadable
        leave = "clear" if wanted or self._marked else "back" if self._covers_a_session else "quit"
        labels = {"open": "open", "search_all": "search all", "compare": "compare", "usage": "usage"}
        labels |= {"monitor_sort": "sort", "copy_id": "copy id", "help": "help", "back": leave}
        hints = hints_for(self.KEYS, labels, typing=bool(wanted))
        self.frame(" · ".join(filter(None, title)) if index.total else "sessions", remark, hints)

    def _heading_rows(self, width: int) -> list[Row]:
        if self._offers_demo:
            return [Row([self._board.trouble or "No sessions were found."]), Row([])]
        return [self._table(width).heading()]

    def _table(self, width: int) -> Table[Card]:
        return monitor_table(width, self._order, self._totals, self.services.clock(), self._marked)

    def _draw(self, index: int, width: int) -> Row:
        return self._table(width).row(self._cards[index]) if self._cards else _DEMO_ROW

    def _fill_in(self) -> bool:
        """Start what the rows in sight and the preview lack. Whether any of those rows has changed."""
        in_sight = self._cards[self.rows.top : self.rows.top + self.rows.size.height]
        self._board.in_sight = [card.entry.path for card in in_sight]
        self._show_preview()
        if not self._counting.is_busy and (stale := self._totals.stale(in_sight)):
            count = partial(self._totals.count, stale, _COUNTING_SECONDS)
            self._counting.submit(count, self._counted, asked=False)
        before, self._lines = self._lines, list(map(self._table(self.rows.size.width).row, in_sight))
        return before != self._lines

    def _show_preview(self) -> None:
        card, before = self._card, self._previewed
        if card is None or (summary := card.summary) is None:
            self.previews.cancel()
            self._previewed = ("", None)
            if (
                advice := _where_it_looked(self.services.listed_home) if self._offers_demo else None
            ) != self.preview.detail:
                self.preview.show(advice)
            return
        followed, now, height = (
            self._board.followed.get(card.entry.path),
            self.services.clock(),
            self.preview.size.height,
        )
        second = now // 1000 if card.state in (State.NEEDS_YOU, State.WORKING) else 0
        self._previewed = card.entry.path, (card, self._totals.version(card), second, height)

        def make() -> Detail:
            from vis.features.sessions.preview import session_preview

            detail = session_preview(
                summary, followed.session if followed else self._totals.load(card), now, height
            )
            preload(detail.blocks)
            return detail

        if self._previewed != before:
            is_same = before[0] == card.entry.path
            self.previews.submit(make, partial(self.preview.show, keep_place=is_same), asked=not is_same)


def _current_directory() -> Path:
    try:
        return Path.cwd()
    except OSError:  # it has been deleted
        return Path(os.sep)


def _where_it_looked(home: Path) -> Detail:
    advice = (
        "Another home is named by --home or $KIMI_CODE_HOME. A directory or zip opens with kimi-vis PATH."
    )
    return Detail("where it looked", [Words([str(home / "sessions")]), Row([]), note(advice)])
