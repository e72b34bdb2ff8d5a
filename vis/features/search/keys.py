"""`/`, `n` and `N`: asking for a search, running it off the UI thread, and stepping through its hits."""

import threading
import time
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple, cast

from transcript.wire.texts import RECORD, REMINDER, SYSTEM_PROMPT, TOOLS
from vis.disk.errors import SessionError
from vis.features.search.panel import HitOrder, Hits
from vis.features.search.query import Highlighter, Query
from vis.features.search.run import Hit, search
from vis.kit.pacing import rest_after
from vis.kit.panel import Ask, Place, Select
from vis.render import figures

if TYPE_CHECKING:
    from vis.app.session_screen import SessionScreen

MAX_HITS = 50_000
REGEX_PREFIX = "re:"
_PROMPT = f"search · a capital makes case matter · {REGEX_PREFIX} starts a regex"
_WITHOUT_A_ROW = (RECORD, REMINDER, SYSTEM_PROMPT, TOOLS)
_TICK_SECONDS = 0.2


class _Outcome(NamedTuple):
    found: list[Hit]
    is_cut_short: bool
    warning: str


def _has_row(hit: Hit) -> bool:
    return hit.line is not None and hit.kind not in _WITHOUT_A_ROW


class SearchKeys:
    def __init__(self, screen: "SessionScreen") -> None:
        self._screen = screen
        self._hits = cast(Hits, screen.view_named("Hits"))
        self._background = screen.background()
        self._stop = threading.Event()
        self._typed = ""
        self._wanted: HitOrder | None = None
        """The first hit from here on is to be shown as soon as it is known."""
        self._asked_at = screen.navigator.position
        self._searched_revision = 0
        self._rest_until = 0.0
        self._timer = screen.set_interval(_TICK_SECONDS, self._tick, pause=True)

    def ask(self) -> None:
        self._screen.react(Ask(_PROMPT, self._start, self._typed))

    def step(self, direction: int) -> None:
        hits = self._hits
        if not (total := len(hits.found)):
            self._screen.app.tell(hits.empty_text)
            return
        here = self._here()
        index = hits.index_from(here)
        if direction < 0 or (index < total and hits.order_of(hits.found[index]) == here):
            index += direction
        if hits.is_searching and not 0 <= index < total:
            self._screen.app.tell("Still searching…")
        else:
            self._show(hits.found[index % total])

    def cancel(self) -> bool:
        """False if there was no search to end."""
        if self._hits.query is None:
            return False
        self._begin(None)
        self._catch_up()
        return True

    def remark(self) -> str:
        hits = self._hits
        if hits.query is None:
            return ""
        total = len(hits.found)
        current = self._screen.main.row if self._screen.main.panel is hits else hits.current
        if current and total:
            counted = f"{min(hits.index_from(hits.order_of(current)) + 1, total):,} of {total:,}"
        else:
            counted = figures.count(total, "hit") if total else "no hits"
        if hits.is_searching:
            return f"{counted} · searching…" if total else "searching…"
        return f"{counted} · stopped early" if hits.is_cut_short else counted

    def _start(self, typed: str) -> str | None:
        self._typed = typed
        try:
            text = typed.removeprefix(REGEX_PREFIX)
            query = Query(text, is_regex=text != typed) if typed else None
        except SessionError as error:
            return str(error)
        self._begin(query)
        if query:
            position = self._asked_at = self._screen.navigator.position
            # From the newest row, the next hit is the agent's first.
            self._wanted = self._hits.order(position.agent_id, position.line or 0)
            self._run(query, self._hits.found)
        return None

    def _begin(self, query: Query | None) -> None:
        self._stop.set()
        self._background.cancel()
        self._wanted = None
        self._hits.begin(self._screen.session, query)
        for pane in (self._screen.main.widget, self._screen.detail_pane):
            pane.highlight(Highlighter(query) if query else None)
        (self._timer.resume if query else self._timer.pause)()

    def _run(self, query: Query, found: list[Hit]) -> None:
        screen, stop = self._screen, threading.Event()
        self._stop, self._searched_revision = stop, screen.session.revision

        def is_stopped() -> bool:
            return stop.is_set() or not screen.is_attached

        def work() -> _Outcome:
            troubles: list[str] = []
            try:
                for hit in islice(search(screen.session, query, troubles.append, is_stopped), MAX_HITS):
                    found.append(hit)
            except SessionError as error:
                return _Outcome(found, True, f"The search was stopped: {error}.")
            if len(found) == MAX_HITS:
                return _Outcome(found, True, f"The search was stopped at {MAX_HITS:,} hits.")
            return _Outcome(found, False, next(iter(troubles), "" if found else f"Not found: {query.text}"))

        self._background.submit(work, partial(self._finish, time.monotonic()), asked=self._hits.is_searching)

    def _finish(self, began: float, outcome: _Outcome) -> None:
        hits = self._hits
        warning = outcome.warning if hits.is_searching else ""
        hits.found, hits.is_cut_short, hits.is_searching = outcome.found, outcome.is_cut_short, False
        hits.take_roster(self._screen.session)
        self._rest_until = rest_after(began)
        self._catch_up()
        if warning:
            self._screen.app.tell(warning, "warning")

    def _tick(self) -> None:
        hits = self._hits
        if hits.is_searching:
            self._catch_up()
        elif hits.query and not hits.is_cut_short and self._is_out_of_date():
            self._run(hits.query, [])

    def _is_out_of_date(self) -> bool:
        changed = self._screen.session.revision != self._searched_revision
        return changed and not self._background.is_busy and time.monotonic() >= self._rest_until

    def _catch_up(self) -> None:
        screen, hits = self._screen, self._hits
        if screen.view is hits:
            screen.remake_rows()
        if screen.navigator.position != self._asked_at:
            self._wanted = None  # the user has moved on
        if self._wanted and (first := self._first_from(self._wanted)):
            self._show(first)
        if not hits.is_searching:
            self._wanted = None
        screen.show_header()

    def _first_from(self, order: HitOrder) -> Hit | None:
        """One that Turns can show, if there is any. Only a finished search wraps around."""
        hits = self._hits
        later = hits.found[hits.index_from(order) :]
        if hits.is_searching:
            return next(filter(_has_row, later), None)
        return next(chain(filter(_has_row, chain(later, hits.found)), later, hits.found), None)

    def _here(self) -> HitOrder:
        screen, hits = self._screen, self._hits
        position, current = screen.navigator.position, hits.current
        if screen.main.panel is hits and screen.main.row:
            return hits.order_of(screen.main.row)
        if current and (current.agent_id, current.line) == (position.agent_id, position.line):
            return hits.order_of(current)
        return hits.order(position.agent_id, position.line)

    def _show(self, hit: Hit) -> None:
        screen, hits = self._screen, self._hits
        is_first, hits.current, self._wanted = hits.current is None, hit, None
        if screen.view is hits:
            screen.remake_rows(Select(hit))
            return
        screen.app.clear_notifications()
        screen.go(Place(hit.agent_id, hit.line), remember=is_first)
        if not _has_row(hit):
            screen.app.tell(f"This hit ({hit.kind}) has no row here; 0 shows it whole. {hit.match.excerpt}")
