"""The usage screen: the tokens of all sessions, by time, project, model or session."""

from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen

from vis.disk.errors import SessionError
from vis.disk.survey.period import Period
from vis.disk.survey.run import Observer
from vis.features.usage.report import BY_TIME, KEYS, UsageGroup, key_of, report
from vis.features.usage.spending import Spending, spending_in
from vis.features.usage.usage_rows import UsageTable
from vis.kit.job import BackgroundJob
from vis.kit.services import Services
from vis.render import figures
from vis.render.keys import Key
from vis.render.row import NAME, WARN, Row, Span, muted
from vis.session.spending.money import Prices, read_prices
from vis.widgets.fixed_lines import Lines
from vis.widgets.hints import Footer, HasKeys, OwnKeys, hints_for
from vis.widgets.line_scroller import border_text
from vis.widgets.row_list import RowList

_GROUPINGS = list(KEYS)


class _OpenedRow(NamedTuple):
    """A row that the user has opened to see its sessions."""

    by: str
    key: str
    cursor: int


class UsageScreen(Screen[None], HasKeys):
    DEFAULT_CSS = """
    UsageScreen #table {
        border: round $primary;
        border-title-color: $foreground;
        border-subtitle-color: $foreground 70%;
    }
    UsageScreen Lines { height: auto; }
    UsageScreen RowList { height: 1fr; }
    """
    AUTO_FOCUS = "RowList"
    KEYS: ClassVar[OwnKeys] = [
        Key("usage_next", "right l tab", "Next grouping", lambda self: self.action_regroup(1)),
        Key("usage_previous", "left h shift+tab", "Previous grouping", lambda self: self.action_regroup(-1)),
        Key(
            "open", "enter", "Into the row's sessions, or into the session", lambda self: self.action_go_in()
        ),
        Key("usage_reload", "r", "Read again", lambda self: self.action_read()),
        Key("close", "escape q", "Back", lambda self: self.action_leave()),
    ]

    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services = services
        self._reading = BackgroundJob(self, services.report_error, self._show_progress)
        self.backgrounds = [self._reading]
        self._tabs, self._heading, self._total = (
            Lines(id=name) for name in ("groupings", "heading", "total")
        )
        self._footer = Footer()
        self._tabs.clicked = self._group_by
        self._list = RowList(id="usage", on_choose=self.action_go_in)
        self._box = Container(self._heading, self._list, self._total, id="table")
        self._spending: list[Spending] = []
        self._troubles: list[str] = []
        self._prices = Prices()
        self._by = _GROUPINGS[0]
        self._levels: list[_OpenedRow] = []
        self._report = report([], self._by, self._prices)
        self._tables: dict[int, UsageTable] = {}

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self._box, self._footer)

    def on_mount(self) -> None:
        self.action_read()

    def on_unmount(self) -> None:
        self._reading.cancel()

    def is_ready_for(self, key: str, *, in_burst: bool) -> bool:
        return key != "open" or not self._reading.is_busy

    def action_read(self) -> None:
        if not self._reading.is_busy:
            self._reading.submit(self._read, self._take)
            self._show_progress()
            self._show(self._list.cursor, empty="Reading the sessions…")

    def action_regroup(self, direction: int) -> None:
        self._group_by(_GROUPINGS[(_GROUPINGS.index(self._by) + direction) % len(_GROUPINGS)])

    def action_leave(self) -> None:
        if self._levels:
            self._by, _, cursor = self._levels.pop()
            self._show(cursor)
        else:
            self.app.pop_screen()

    def _group_by(self, name: str) -> None:
        if name.strip() in KEYS:
            self._by = name.strip()
            self._show(0, empty="Reading the sessions…" if self._reading.is_busy else "")

    def action_go_in(self) -> None:
        if not self._report.groups:
            return
        group = self._group_at(self._list.cursor)
        if self._by == "session":
            self._services.open(group.parts[0].path)
        else:
            self._levels.append(_OpenedRow(self._by, group.key, self._list.cursor))
            self._group_by("session")

    def _read(self) -> tuple[list[Spending], list[str]]:
        troubles: list[str] = []
        observer = Observer(
            troubles.append, lambda done, total: self._reading.report(f"reading, {total - done:,} to go")
        )
        try:
            self._prices = read_prices()
            return list(
                spending_in(self._services.listed_home, Period(), observer, with_models=True)
            ), troubles
        except SessionError as error:
            return [], [str(error)]

    def _show_progress(self) -> None:
        job = self._reading
        self._box.border_subtitle = border_text(job.progress or "reading") if job.is_busy else ""

    def _take(self, found: tuple[list[Spending], list[str]]) -> None:
        self._spending, self._troubles = found
        self._show(self._list.cursor)

    def _show(self, cursor: int, *, empty: str = "") -> None:
        spending = self._spending
        for level in self._levels:
            spending = [each for each in spending if key_of(each, level.by) == level.key]
        self._report, self._tables = report(spending, self._by, self._prices), {}
        count = len(self._report.groups)
        self._list.show(count, self._draw, cursor, empty=empty or "No tokens were spent.")
        self._box.border_title = border_text(" › ".join(["tokens", *(each.key for each in self._levels)]))
        self._tabs.show(lambda width: [Row(list(map(self._tab, _GROUPINGS)))])
        self._heading.show(lambda width: [self._table(width).heading()])
        self._total.show(lambda width: self._last_rows(width) if count else self._warnings())
        enter = "open" if self._by == "session" else "its sessions"
        labels = {"up down": "move", "usage_previous usage_next": "group", "open": enter}
        labels |= {"usage_reload": "read again", "close": "back"}
        self._footer.offer(hints_for([*self.KEYS, *RowList.KEYS], labels))

    def _tab(self, name: str) -> Span:
        return (f" {name} ", f"bold reverse {NAME}") if name == self._by else muted(f" {name} ")

    def _last_rows(self, width: int) -> list[Row]:
        table = self._table(width)
        return [table.row(self._report.total), *table.notes(), *self._warnings()]

    def _warnings(self) -> list[Row]:
        if not self._troubles:
            return []
        count = figures.count(len(self._troubles), "warning")
        return [Row([(f"⚠ {count}, which `kimi-vis usage` prints: {self._troubles[0]}", WARN)])]

    def _group_at(self, index: int) -> UsageGroup:
        """Return the group in this row. Days, weeks and months are shown newest first."""
        return self._report.groups[-1 - index if self._by in BY_TIME else index]

    def _draw(self, index: int, width: int) -> Row:
        return self._table(width).row(self._group_at(index))

    def _table(self, width: int) -> UsageTable:
        if width not in self._tables:
            self._tables[width] = UsageTable(self._report, width)
        return self._tables[width]
