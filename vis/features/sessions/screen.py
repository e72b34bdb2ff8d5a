"""The monitor's screen: a live list of the home's sessions, which typing filters."""

from functools import partial
from typing import ClassVar

from textual.screen import Screen

from vis.disk.errors import SessionError
from vis.disk.liveness import State
from vis.features.sessions.cards import Card
from vis.features.sessions.monitor import MonitorModel
from vis.features.sessions.monitor_table import MARKS
from vis.features.sessions.preview_grid import PreviewGrid
from vis.kit.job import BackgroundJob
from vis.kit.list_screen import ListScreen
from vis.kit.panel import Position
from vis.kit.services import Services
from vis.render.blocks import Detail, Facts, Heading
from vis.render.keys import Key, shown_key
from vis.render.row import Row, muted
from vis.render.sanitise import one_line
from vis.widgets.hints import OwnKeys, hints_for, key_help

_TICK_SECONDS = 1.0
_QUIET_TICKS = 5
"""While nothing happens, times are redrawn only once in this many ticks, to save CPU."""
_COUNTING_SECONDS = 0.15
_DEMO_ROW = Row([("Open the demo", "bold"), muted("  a made-up session, which needs no Kimi Code")])


class Monitor(ListScreen):
    """The app has one monitor, which keeps following sessions while another screen is shown."""

    KEYS: ClassVar[OwnKeys] = [
        Key(
            "open",
            "enter",
            "Open the session, at the agent that needs you if one does",
            lambda self: self.choose(),
        ),
        Key(
            "resume",
            "ctrl+r",
            "Resume it in Kimi Code; if it is open, say in which terminal",
            lambda self: self.action_resume(),
        ),
        Key("mark_seen", "ctrl+g", "Mark it as seen", lambda self: self.action_mark_seen()),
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
        self._model = MonitorModel(services, partial(self.call_later, self._catch_up))
        self._board = self._model.board
        self._counting = BackgroundJob(self, services.report_error)
        self.backgrounds = [self._board, self._counting, self.previews]
        self._ticks_since_change = 0
        self._visible_rows: list[Row] = []
        self._grid = PreviewGrid(self, self._model)
        self._search: Screen[None] | None = None

    def on_mount(self) -> None:
        self._show()
        self.call_after_refresh(self._board.start)
        self.set_interval(_TICK_SECONDS, self._move_clocks)

    def on_unmount(self) -> None:
        self._board.close()

    def on_screen_resume(self) -> None:
        self.typed.select_all()  # the filter stays until the user types a new one
        self._board.catch_up()
        self._show()

    def on_resize(self) -> None:
        self.call_after_refresh(self._redraw)

    @property
    def is_painted(self) -> bool:
        """Whether the first scan has ended."""
        return self._board.is_listed

    def is_ready_for(self, key: str, *, in_burst: bool) -> bool:
        """Keys that were typed ahead wait until it is known which session is on top."""
        if key == "back":
            return True
        return self.is_painted and not (in_burst and self._model.may_reorder(self.typed.value))

    def on_input_changed(self) -> None:
        self._model.selected = None
        self._show()

    def choose(self) -> None:
        if card := self._card:
            self._model.selected = card.entry.path  # the cursor stays on it, wherever it moves meanwhile
            self._board.mark_seen(card.entry.path)
            waiting = card.status if card.state is State.NEEDS_YOU else None
            self.services.open(card.entry.path, Position(waiting.scene.agent_id) if waiting else None)
        elif self._model.is_home_empty:
            self.services.open_demo()

    def moved(self) -> None:
        self._model.selected = card.entry.path if (card := self._card) else None
        self._show_frame()
        self._update_visible()

    def action_resume(self) -> None:
        from vis.features.sessions.resume import resume_launch

        if (card := self._card) is None:
            return
        try:
            launch = resume_launch(card)
        except (SessionError, OSError) as error:
            self.services.tell(f"Not resumed: {error}", "warning")
            return
        self._model.selected = card.entry.path
        self.action_mark_seen()
        self.services.run_program(*launch)

    def action_mark_seen(self) -> None:
        if card := self._card:
            self._board.mark_seen(card.entry.path)
            self._show()

    def action_sort(self) -> None:
        self._model.next_order()
        self._show()

    def action_copy_id(self) -> None:
        if card := self._card:
            self.services.copy(one_line(card.entry.id), card.entry.id)

    def action_help(self) -> None:
        from vis.widgets.dialogs import TextDialog

        blocks = [Heading("Marks"), Facts(MARKS), *key_help({"In the monitor": self.KEYS}).blocks]
        self.app.push_screen(TextDialog(Detail("Help", blocks)))

    def action_leave(self) -> None:
        if self.typed.value:
            self.typed.clear()
        elif self._model.marked:
            self._model.marked = None
            self._show()
        elif self._has_session_below:
            self.app.pop_screen()
        else:
            self.app.exit()

    def action_compare(self) -> None:
        """The first press marks a session. The second compares it with another, or a fork with its parent."""
        card, marked = self._card, self._model.marked
        if card is None:
            return
        self._model.marked = None if marked else card
        parent = card.summary and card.summary.forked_from
        if marked is None:
            key = shown_key("compare", "=")
            again = f", {key} again with its parent" if parent else ""
            self.services.tell(f"{key} on another session compares the two{again}")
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
        return self._model.cards[self.rows.cursor] if self.rows.cursor < len(self._model.cards) else None

    @property
    def _has_session_below(self) -> bool:
        return len(self.app.screen_stack) > 2  # the lowest is Textual's own

    def _catch_up(self) -> None:
        self._ticks_since_change = 0
        self._board.catch_up()
        self.services.announce()
        self._board.release_ended()
        self._show()

    def _move_clocks(self) -> None:
        self._ticks_since_change += 1
        if self._ticks_since_change < _QUIET_TICKS or not self._ticks_since_change % _QUIET_TICKS:
            self._redraw()

    def _redraw(self) -> None:
        if self.is_active and self._update_visible():
            self.rows.redraw()

    def _counted(self, _: None) -> None:
        self.call_later(self._redraw)  # by then the worker is free for the next rows

    def _show(self) -> None:
        if not self.is_active:
            return
        cursor = self._model.arrange(self.typed.value, self.rows.cursor)
        empty = "Looking for sessions…" if not self.is_painted else "No session matches."
        count = 1 if self._model.is_home_empty else len(self._model.cards)
        self.rows.show(count, self._draw, cursor, empty=empty, reveal=self._model.selected is None)
        self.heading.show(self._heading_rows)
        self._show_frame()
        self._update_visible()

    def _show_frame(self) -> None:
        wanted = self.typed.value
        leave = "clear" if wanted or self._model.marked else "back" if self._has_session_below else "quit"
        labels = {"open": "open"}
        if card := self._card:
            labels["resume"] = "terminal" if card.is_running else "resume"
            labels |= {"mark_seen": "seen"} if card.is_new else {}
        labels |= {"search_all": "search all", "compare": "compare", "usage": "usage"}
        labels |= {"monitor_sort": "sort", "copy_id": "copy id", "help": "help", "back": leave}
        hints = hints_for(self.KEYS, labels, typing=bool(wanted))
        self.frame(self._model.title(), self._model.subtitle(), hints)

    def _heading_rows(self, width: int) -> list[Row]:
        if self._model.is_home_empty:
            return [Row([self._board.trouble or "No sessions were found."]), Row([])]
        return [self._model.table(width).heading()]

    def _draw(self, index: int, width: int) -> Row:
        return self._model.table(width).row(self._model.cards[index]) if self._model.cards else _DEMO_ROW

    def _update_visible(self) -> bool:
        """Start loading what the visible rows and the preview need. Return whether a row has changed."""
        visible = self._model.cards[self.rows.top : self.rows.top + self.rows.size.height]
        self._board.visible = [card.entry.path for card in visible]
        if self._grid.show(self._card):
            self.call_after_refresh(self._redraw)
        if not self._counting.is_busy and (stale := self._model.totals.stale(visible)):
            count = partial(self._model.totals.count, stale, _COUNTING_SECONDS)
            self._counting.submit(count, self._counted, asked=False)
        before, self._visible_rows = (
            self._visible_rows,
            list(map(self._model.table(self.rows.size.width).row, visible)),
        )
        return before != self._visible_rows
