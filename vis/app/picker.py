"""The picker: every session of the home, narrowed as the user types."""

import os
import time
import weakref
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Input

from vis.app.background import Background
from vis.app.header import hints_row
from vis.app.services import Services
from vis.disk.errors import SessionError
from vis.disk.home_index import ORDERS, Card, HomeIndex
from vis.disk.summaries import first_prompt_and_last_reply
from vis.features.sessions.session_rows import heading_row, session_preview, session_row, unread_row
from vis.kit.pacing import rest_after
from vis.render import figures
from vis.render.blocks import Detail, Words, note
from vis.render.row import Row, muted
from vis.render.sanitise import one_line
from vis.widgets.detail_pane import DetailPane
from vis.widgets.fixed_lines import Lines
from vis.widgets.line_scroller import border_text
from vis.widgets.row_list import RowList

REFRESH_SECONDS = 2.0
_FIRST_SLICE_SECONDS, _SLICE_SECONDS = 0.05, 0.25
_DEMO_ROW = Row([("Open the demo", "bold"), muted("  a made-up session, which needs no Kimi Code")])


class Picker(Screen[None]):
    DEFAULT_CSS = """
    Picker Input, Picker Input:focus { height: 1; border: none; padding: 0 1; background: $foreground 6%; }
    Picker #shelf, Picker #preview {
        border: round $foreground 25%;
        border-title-color: $foreground;
        border-subtitle-color: $foreground 70%;
    }
    Picker #shelf { border: round $primary; height: 3fr; }
    Picker #preview { height: 2fr; }
    Picker.wide #body { layout: horizontal; }
    Picker.wide #shelf { width: 2fr; height: 1fr; }
    Picker.wide #preview { width: 1fr; height: 1fr; }
    """
    AUTO_FOCUS = "Input"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,ctrl+n", "move(1)"),
        Binding("up", "move(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("pageup", "page(-1)"),
        Binding("tab", "sort"),
        Binding("ctrl+y", "copy_id"),
        Binding("escape", "leave"),
    ]

    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services = services
        self._home_index = HomeIndex(services.home, _current_directory(), services.clock)
        self._reading, self._previews = (Background(self, services.report_error) for _ in range(2))
        self.backgrounds = [self._reading, self._previews]
        self._filter = Input(placeholder="Type to filter by title, folder, prompt or id")
        self._list = RowList(id="sessions", on_choose=self._open, on_move=self._moved)
        self._preview = DetailPane(services.report_error, id="preview")
        self._list.can_focus = self._preview.can_focus = False
        self._heading, self._footer = Lines(id="columns"), Lines(id="footer")
        self._box = Container(self._heading, self._list, id="shelf")
        self._orders = cycle(ORDERS)
        self._order = next(self._orders)
        self._cards: list[Card] = []
        self._chosen: str | None = None
        """The path of the session that the user has moved to. Without one the cursor keeps to the top."""
        self._previewed: Card | None = None
        self._trouble = ""
        self._rest_until = 0.0
        self._is_listed = False

    def compose(self) -> ComposeResult:
        yield self._filter
        yield Container(self._box, self._preview, id="body")
        yield self._footer

    def on_mount(self) -> None:
        self._show()
        self.call_after_refresh(self._scan)
        self.set_interval(REFRESH_SECONDS, self._scan)

    @property
    def is_painted(self) -> bool:
        """Whether the first scan has ended."""
        return self._home_index.is_scanned or bool(self._trouble)

    def is_ready_for(self, key: str, *, in_burst: bool) -> bool:
        """Which session is on top is known once the home is scanned, and under a filter once all are read."""
        if key == "escape":
            return True
        is_rearranged = bool(self._filter.value) or self._order != next(iter(ORDERS))
        return self._is_listed and not (in_burst and is_rearranged and self._reading.is_busy)

    def on_input_changed(self) -> None:
        self._chosen = None
        self._show()

    @on(Input.Submitted)
    def _open(self) -> None:
        if card := self._card:
            self._services.open(card.entry.path)
        elif self._offers_demo:
            self._open_demo()

    def _moved(self) -> None:
        self._chosen = card.entry.path if (card := self._card) else None
        self._show_preview()

    def action_move(self, lines: int) -> None:
        self._list.action_move(lines)

    def action_page(self, direction: int) -> None:
        self._list.action_page(direction)

    def action_sort(self) -> None:
        self._order, self._chosen = next(self._orders), None
        self._show()

    def action_copy_id(self) -> None:
        if card := self._card:
            self._services.copy(one_line(card.entry.id), f"Copied: {card.entry.id}")

    def action_leave(self) -> None:
        if self._filter.value:
            self._filter.clear()
        elif self._covers_a_session:
            self.app.pop_screen()
        else:
            self.app.exit()

    @property
    def _card(self) -> Card | None:
        return self._cards[self._list.cursor] if self._list.cursor < len(self._cards) else None

    @property
    def _offers_demo(self) -> bool:
        return self.is_painted and not self._home_index.total

    @property
    def _covers_a_session(self) -> bool:
        return len(self.app.screen_stack) > 2  # the lowest is Textual's own

    def _in_sight(self) -> list[Card]:
        return self._cards[self._list.top : self._list.top + self._list.size.height]

    def _scan(self) -> None:
        began, in_sight = time.monotonic(), self._in_sight()

        def scan() -> str:
            try:
                self._home_index.scan()
            except SessionError as error:
                return str(error)
            self._home_index.read(in_sight, _FIRST_SLICE_SECONDS)
            return ""

        def scanned(trouble: str) -> None:
            self._trouble, self._rest_until = trouble, rest_after(began)
            self._is_listed = True
            self._read_on()

        if not self._reading.is_busy and began >= self._rest_until:
            self._reading.submit(scan, scanned)

    def _read_on(self) -> None:
        self._show()
        if self._home_index.unread:
            waiting = [card for card in self._in_sight() if card.summary is None]
            read = partial(self._home_index.read, waiting, 0 if waiting else _SLICE_SECONDS)
            self._reading.submit(read, lambda _: self._read_on())

    def _show(self) -> None:
        home_index, wanted = self._home_index, self._filter.value
        self._cards = cards = home_index.arranged(wanted, self._order)
        paths = (index for index, card in enumerate(cards) if card.entry.path == self._chosen)
        cursor = next(paths, self._list.cursor) if self._chosen else 0
        empty = "Looking for sessions…" if not self.is_painted else "No session matches."
        count = 1 if self._offers_demo else len(cards)
        self._list.show(count, self._draw, cursor, empty=empty, reveal=self._chosen is None)
        self._heading.show(self._heading_rows)
        counted = f"{len(cards):,} of " * bool(wanted) + figures.count(home_index.total, "session")
        self._box.border_title = border_text(
            f"{counted} · {self._order} first" if home_index.total else "sessions"
        )
        troubles = len(home_index.troubles)
        unreadable = f"⚠ {figures.count(troubles, 'folder')} cannot be read" if troubles else ""
        progress = f"reading, {home_index.unread:,} to go" if home_index.unread else ""
        self._box.border_subtitle = border_text(progress or unreadable)
        leave = "clear" if wanted else "back" if self._covers_a_session else "quit"
        hints = [("↑ ↓", "move"), ("Enter", "open"), ("Tab", "sort"), ("Ctrl+Y", "copy id"), ("Esc", leave)]
        self._footer.show(lambda width: [hints_row(hints)])
        self._show_preview()

    def _heading_rows(self, width: int) -> list[Row]:
        if self._offers_demo:
            return [Row([self._trouble or "No sessions were found."]), Row([])]
        return [heading_row(width)]

    def _draw(self, index: int, width: int) -> Row:
        if index >= len(self._cards):
            return _DEMO_ROW
        entry, summary, is_here, _ = self._cards[index]
        now = self._services.clock()
        return session_row(summary, now, width, is_here=is_here) if summary else unread_row(entry, now, width)

    def _show_preview(self) -> None:
        card, before = self._card, self._previewed
        self._previewed = card
        if card is None or (summary := card.summary) is None:
            self._previews.cancel()
            self._preview.show(_where_it_looked(self._services.home) if self._offers_demo else None)
        elif card != before:
            same = before is not None and before.entry.path == card.entry.path
            self._previews.submit(
                lambda: session_preview(summary, *first_prompt_and_last_reply(card.entry)),
                partial(self._preview.show, keep_place=same),
            )

    def _open_demo(self) -> None:
        from vis.demo.play import staged_demo

        stage = ExitStack()
        directory = stage.enter_context(staged_demo(self._services.clock(), live=True))
        weakref.finalize(self.app, stage.close)  # at the latest when the process ends
        self._services.open(str(directory))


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
