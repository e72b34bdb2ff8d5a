"""The totals of a session, which need a fold. The monitor counts them only for its visible rows."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from transcript.history.outcomes.work import latest_work
from transcript.usage import Usage
from vis.disk.locate import MAIN, session_at
from vis.features.sessions.board import Board
from vis.features.sessions.cards import Card
from vis.render.row import WARN, Row, muted
from vis.session.scene import Scene
from vis.session.session import Session
from vis.session.spending.costs import session_usage

if TYPE_CHECKING:
    from vis.features.problems.finder import SessionProblems


class SessionTotals(NamedTuple):
    outcome: str
    """The state of the last turn."""
    turns: int
    tokens: Usage
    problems: Mapping[str, int]
    findings: Sequence[Row] = ()
    """What Review says about the latest work, once that has stopped."""


class TotalsCache:
    """Call `count` and `load` on a background thread."""

    def __init__(self, board: Board, clock: Callable[[], int]) -> None:
        self._board, self._clock = board, clock
        self._known: dict[str, tuple[object, SessionTotals | None]] = {}
        self._counters: dict[Session, SessionProblems] = {}
        self._loaded: tuple[Card, Session] | None = None
        self._loading = threading.Lock()

    def of(self, card: Card) -> SessionTotals | None:
        """Return the session's totals, or None until it has been counted."""
        known = self._known.get(card.entry.path)
        return known[1] if known else None

    def findings(self, card: Card) -> Sequence[Row]:
        return known.findings if (known := self.of(card)) else ()

    def version(self, card: Card) -> object:
        """Return a value that changes with the session, or None while it cannot be counted."""
        if (followed := self._board.followed.get(card.entry.path)) is None:
            return card.summary and (card.entry, card.summary)
        return followed.card.status and (
            followed.session.revision,
            followed.session.loaded_count,
            followed.card.end,
        )

    def stale(self, cards: Sequence[Card]) -> list[Card]:
        versions = ((card, self.version(card)) for card in cards)
        return [card for card, now in versions if now and now != self._known.get(card.entry.path, (None,))[0]]

    def count(self, cards: Sequence[Card], seconds: float) -> None:
        """Count the first of these sessions, and more until the time is up."""
        from vis.features.problems.finder import SessionProblems

        deadline, followed = time.monotonic() + seconds, self._board.followed
        held = {each.session for each in followed.values()}
        self._counters = {session: each for session, each in self._counters.items() if session in held}
        for card in cards:
            path, version = card.entry.path, self.version(card)
            self._known[path] = version, self.of(card)  # a bug in counting must not repeat
            session = followed[path].session if path in followed else self.load(card)
            counter = self._counters.get(session) or SessionProblems(session)
            if session in held:
                self._counters[session] = counter
            if main := session.agents[MAIN].scene:
                has_stopped = path not in followed or followed[path].card.end
                findings = _findings(main, counter) if has_stopped else ()
                self._known[path] = version, _totals(main, counter.counts(main))._replace(findings=findings)
            if time.monotonic() > deadline:
                return

    def load(self, card: Card) -> Session:
        """Load a session that is not followed. The last one is cached, as the preview needs it too."""
        with self._loading:
            if self._loaded is None or self._loaded[0][:2] != card[:2]:
                session = Session(session_at(card.entry.path), assume_running=True, clock=self._clock)
                session.load_all()
                self._loaded = card, session
            return self._loaded[1]


def _findings(main: Scene, finder: "SessionProblems") -> list[Row]:
    from vis.features.review import sections
    from vis.features.review.model import Review

    if not (turns := latest_work(main.view)) or main.session.loaded_count < len(main.session.agents):
        return []
    rows: list[Row] = []
    for section in sections.concerns(Review(main, (turns[0].line - 1, main.view.at), finder)):
        if section.title == "Problems":
            rows += (item.row for item in section.items)
        else:
            more = f"+{len(section.items) - 1:,}" if section.items[1:] else ""
            rows.append(Row([(f"⚠ {section.title}  ", WARN), *section.items[0].row.left], [muted(more)]))
    return rows


def _totals(main: Scene, problems: Mapping[str, int]) -> SessionTotals:
    view = main.view
    outcome = view.turn_state(view.last_turn) if view.last_turn else ""
    return SessionTotals(outcome, len(view.turns), session_usage(main), dict(problems))
