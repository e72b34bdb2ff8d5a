"""Search over all the sessions of the home. Enter on a hit opens its place."""

from contextlib import closing
from functools import lru_cache, partial
from typing import ClassVar, NamedTuple

from rich.cells import set_cell_size

from vis.disk.errors import SessionError
from vis.disk.locate import session_at
from vis.disk.survey.run import Observer
from vis.features.search.everywhere import SessionHits, search_home
from vis.features.search.hit_rows import date_and_folder, hit_row
from vis.features.search.keys import MAX_HITS
from vis.features.search.panel import Hits
from vis.features.search.query import REGEX_PREFIX, Highlighter, Query, typed_query
from vis.features.search.run import Hit
from vis.features.search.scan import Stopped
from vis.kit.job import BackgroundJob, Cancelled
from vis.kit.list_screen import ListScreen
from vis.kit.panel import Place, Position, Work
from vis.kit.services import Services
from vis.render import figures
from vis.render.blocks import Detail
from vis.render.keys import Key
from vis.render.row import Row, muted, shortened
from vis.session.session import Session
from vis.widgets.hints import OwnKeys, hints_for


class _Found(NamedTuple):
    session: SessionHits
    hit: Hit
    date: str
    """The day on which the session was last active."""
    folder: str


class _Search:
    """One search, which `run` fills in from another thread."""

    def __init__(self, typed: str) -> None:
        self.typed, self.query = typed, typed_query(typed)
        self.found: list[_Found] = []
        self.sessions = 0
        self.troubles: list[str] = []
        self.remark = "searching…"

    def run(self, services: Services, job: BackgroundJob) -> None:
        observer = Observer(
            self.troubles.append, lambda done, total: job.report(f"searching… {done:,} of {total:,}")
        )
        try:
            with closing(search_home(services.listed_home, self.query, observer)) as sessions:
                for session in sessions:
                    self.sessions += 1
                    date, folder = date_and_folder(session.path)
                    self.found += (_Found(session, hit, date, folder) for hit in session.hits)
                    if len(self.found) >= MAX_HITS:
                        raise Stopped
            damaged = figures.count(len(self.troubles), "session")
            self.remark = f"⚠ {damaged} damaged or unreadable" if self.troubles else ""
        except (Stopped, Cancelled):
            self.remark = "stopped early"
        except SessionError as error:
            self.remark = f"stopped: {error}"


class SearchScreen(ListScreen):
    """The search over a home. It keeps its hits while the app runs, so they can be opened one by one."""

    KEYS: ClassVar[OwnKeys] = [
        Key(
            "open",
            "enter",
            "Search for what was typed; then open the hit's place",
            lambda self: self.choose(),
        ),
        Key("back", "escape", "Back to the monitor", lambda self: self.action_leave()),
        *ListScreen.KEYS,
    ]

    def __init__(self, services: Services) -> None:
        super().__init__(
            services, f"Search all sessions · a capital makes case matter · {REGEX_PREFIX} starts a regex"
        )
        self._searching = BackgroundJob(self, services.report_error, self._show)
        self.backgrounds = [self._searching, self.previews]
        self._search: _Search | None = None
        self._previewed: _Found | None = None
        self._loaded = lru_cache(1)(lambda path: Session(session_at(path)))

    def on_mount(self) -> None:
        self._show()

    def on_unmount(self) -> None:
        self._searching.stop()

    def is_ready_for(self, key: str, *, in_burst: bool) -> bool:
        return key == "back" or not (in_burst and self._searching.is_busy)

    def on_input_changed(self) -> None:
        self._show()

    def choose(self) -> None:
        if self._is_new:
            self._start(self.typed.value)
        elif found := self._row:
            agent_id, line = found.hit.agent_id, found.hit.line

            def place_in(session: Session) -> Place:
                session.load(agent_id)  # the branch that has the line is known only then
                return Place(agent_id, line)

            self.services.open(
                found.session.path, Position(agent_id), lambda host: Work(partial(place_in, host.session))
            )

    def moved(self) -> None:
        search, found, before = self._search, self._row, self._previewed
        self._previewed = found
        if search is None or found is None:
            self.previews.cancel()
            self.preview.show(None)
        elif found is not before:
            self.previews.submit(partial(self._detail, search.query, found), self.preview.show)

    def action_leave(self) -> None:
        self._searching.stop()
        self.app.pop_screen()

    @property
    def _is_new(self) -> bool:
        return bool(self.typed.value) and (self._search is None or self._search.typed != self.typed.value)

    @property
    def _row(self) -> _Found | None:
        return self._search.found[self.rows.cursor] if self._search and self.rows.count else None

    def _start(self, typed: str) -> None:
        try:
            search = _Search(typed)
        except SessionError as error:
            self.services.tell(str(error), "warning")
            return
        self._searching.cancel()
        self._search, self.rows.cursor = search, 0
        self._loaded.cache_clear()
        self.preview.highlight(Highlighter(search.query))
        self._searching.submit(partial(search.run, self.services, self._searching), lambda _: None)
        self._show()

    def _show(self) -> None:
        search = self._search
        found, remark = (search.found, search.remark) if search else ([], "")
        remark = self._searching.progress or remark
        is_searching = remark.startswith("searching")
        empty = (
            "Searching…" if is_searching else "Nothing was found." if search else "Type a text, then Enter."
        )
        count = len(found)
        self.rows.show(
            count, partial(_draw, found), self.rows.cursor, empty=empty, reveal=not self.rows.cursor
        )
        title = "all sessions"
        if search:
            title = (
                f"{figures.count(count, 'hit')} in {figures.count(search.sessions, 'session')}, newest first"
            )
        enter = "open" if count and not self._is_new else "search"
        self.frame(
            title, remark, hints_for(self.KEYS, {"list_up list_down": "move", "open": enter, "back": "back"})
        )
        self.moved()

    def _detail(self, query: Query, found: _Found) -> Detail | None:
        session = self._loaded(found.session.path)
        scene = session.load(found.hit.agent_id) if found.hit.agent_id in session.agents else None
        hits = Hits()
        hits.begin(session, query, None)
        detail = hits.detail(scene, found.hit) if scene else None
        return detail and detail._replace(where=f"{found.session.id} · {detail.where}")


def _draw(found: list[_Found], index: int, width: int) -> Row:
    session, hit, date, folder = found[index]
    cells = ((date, 10), (folder, max(width // 12, 8)), (session.title[:200], width // 6))
    date, folder, title = (set_cell_size(shortened(text, room), room) + " " for text, room in cells)
    row = hit_row(None, hit, width - sum(room + 1 for _, room in cells), 8 if width > 120 else 0)
    is_first = not index or found[index - 1].session is not session
    row = row if width > 100 else row._replace(right=row.right[:-1])  # the text matters more than its count
    return row._replace(left=[muted(date + folder), (title, "bold") if is_first else muted(title), *row.left])
