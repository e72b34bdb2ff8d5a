"""`/`, `n` and `N`: asking for a search, running it off the UI thread, and stepping through its hits."""

from bisect import insort
from itertools import chain, islice
from typing import NamedTuple

from transcript.wire.catalogue import RECORD, REMINDER, SYSTEM_PROMPT, TOOLS
from vis.disk.errors import SessionError
from vis.features.context.panel import Context, ContextSearch
from vis.features.search.panel import HitOrder, Hits
from vis.features.search.query import REGEX_PREFIX, Highlighter, Query, typed_query
from vis.features.search.run import Hit, search
from vis.kit.host import Extension, Host
from vis.kit.panel import Ask, Place, Reaction, Select
from vis.render import figures
from vis.render.keys import shown_key

MAX_HITS = 50_000
_HINT = f"a capital makes case matter · {REGEX_PREFIX} starts a regex"
_WITHOUT_A_ROW = (RECORD, REMINDER, SYSTEM_PROMPT, TOOLS)


class _Outcome(NamedTuple):
    found: list[Hit]
    is_cut_short: bool
    warning: str


def _has_row(hit: Hit) -> bool:
    return hit.line is not None and hit.kind not in _WITHOUT_A_ROW


class SearchKeys(Extension):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._hits = host.panel_of(Hits)
        self._context = host.panel_of(Context)
        self._is_in_context = False
        """Whether the search that is on is one of a context."""
        self._job = host.background()
        self._typed = ""
        self._wanted: HitOrder | None = None
        """The first hit from here on is to be shown as soon as it is known."""
        self._asked_at = host.position
        self._searched_revision = 0

    def ask(self) -> Ask:
        scope = "search this context" if self.host.panel is self._context else "search"
        return Ask(f"{scope} · {_HINT}", self._start, self._typed)

    def step(self, direction: int) -> None:
        hits, context = self._hits, self._context
        if self.host.panel is context and context.has_search:
            self.host.react(context.step_to_match(self.host.row, direction))
            return
        if not (total := len(hits.found)):
            self.host.react(hits.empty())
            return
        here = self._here()
        index = hits.index_from(here)
        if direction < 0 or (index < total and hits.order_of(hits.found[index]) == here):
            index += direction
        if hits.is_searching and not 0 <= index < total:
            self.host.react("Still searching…")
        else:
            self._show(hits.found[index % total])

    def cancel(self) -> bool:
        if self._hits.query is None and not self._is_in_context:
            return False
        self._begin(None)
        self._catch_up()
        return True

    def close(self) -> None:
        self._job.cancel()

    def remark(self) -> str:
        hits = self._hits
        if hits.query is None:
            return ""
        total = len(hits.found)
        current = self.host.row if self.host.panel is hits else hits.current
        if current and total:
            counted = f"{min(hits.index_from(hits.order_of(current)) + 1, total):,} of {total:,}"
        else:
            counted = figures.count(total, "hit") if total else "no hits"
        if hits.is_searching:
            return f"{counted} · searching…" if total else "searching…"
        return f"{counted} · stopped early" if hits.is_cut_short else counted

    def _start(self, typed: str) -> Reaction:
        self._typed = typed
        try:
            query = typed_query(typed) if typed else None
        except SessionError as error:
            return str(error)
        if query and self.host.panel is self._context:
            self._begin(None)
            self._is_in_context = True
            self.host.highlight(Highlighter(query))
            return self._context.search(ContextSearch(query.text, query.is_in))
        self._begin(query)
        if query:
            position = self._asked_at = self.host.position
            # From the newest row, the next hit is the agent's first.
            self._wanted = self._hits.order(position.agent_id, position.line or 0)
            self._run(query, self._hits.found)
        return None

    def _begin(self, query: Query | None) -> None:
        self._job.cancel()
        self._wanted, self._is_in_context = None, False
        self._context.search(None)
        self._hits.begin(self.host.session, query, self.host.scene)
        self.host.highlight(Highlighter(query) if query else None)

    def _run(self, query: Query, found: list[Hit]) -> None:
        host, job = self.host, self._job
        self._searched_revision = host.session.revision

        def work() -> _Outcome:
            troubles: list[str] = []
            try:
                hits = search(host.session, query, troubles.append, lambda: job.is_stopping)
                for hit in islice(hits, MAX_HITS):
                    insort(found, hit, key=self._hits.order_of)
            except SessionError as error:
                return _Outcome(found, True, f"The search was stopped: {error}.")
            if len(found) == MAX_HITS:
                return _Outcome(found, True, f"The search was stopped at {MAX_HITS:,} hits.")
            return _Outcome(found, False, next(iter(troubles), "" if found else f"Not found: {query.text}"))

        job.submit(work, self._finish, asked=self._hits.is_searching)

    def _finish(self, outcome: _Outcome) -> None:
        hits = self._hits
        warning = outcome.warning if hits.is_searching else ""
        hits.found, hits.is_cut_short, hits.is_searching = outcome.found, outcome.is_cut_short, False
        hits.take_roster(self.host.session)
        self._catch_up()
        if warning:
            self.host.warn(warning)

    def tick(self) -> None:
        hits = self._hits
        if hits.is_searching:
            self._catch_up()
        elif hits.query and not hits.is_cut_short and self._is_out_of_date():
            self._run(hits.query, [])

    def _is_out_of_date(self) -> bool:
        return self.host.session.revision != self._searched_revision and self._job.is_rested

    def _catch_up(self) -> None:
        host, hits = self.host, self._hits
        if host.panel in (hits, self._context):
            host.react(None)
        if host.position != self._asked_at:
            self._wanted = None  # the user has moved on
        if self._wanted and (first := self._first_from(self._wanted)):
            self._show(first)
        if not hits.is_searching:
            self._wanted = None
        host.show_header()

    def _first_from(self, order: HitOrder) -> Hit | None:
        """The next hit in view, or else the first, preferring one that Turns can show."""
        hits = self._hits
        start, others = hits.index_from(order), hits.index_from((True, 0, 0, ""))
        later = hits.found[start:others]
        if hits.is_searching:
            return next(filter(_has_row, later), None)
        return next(chain(filter(_has_row, chain(later, hits.found)), later, hits.found), None)

    def _here(self) -> HitOrder:
        host, hits = self.host, self._hits
        position, current = host.position, hits.current
        if host.panel is hits and host.row:
            return hits.order_of(host.row)
        if current and (current.agent_id, current.line) == (position.agent_id, position.line):
            return hits.order_of(current)
        return hits.order(position.agent_id, position.line)

    def _show(self, hit: Hit) -> None:
        host, hits = self.host, self._hits
        is_first, hits.current, self._wanted = hits.current is None, hit, None
        if host.panel is hits:
            host.react(Select(hit))
            return
        host.go(Place(hit.agent_id, hit.line), remember=is_first)
        if not _has_row(hit):
            advice = f"{shown_key('hits', '0')} shows it whole"
            host.react(f"This hit ({hit.kind}) has no row here; {advice}. {hit.match.excerpt}")
