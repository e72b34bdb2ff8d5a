"""Keeps the monitor's sessions up to date: it polls the home and follows the running sessions."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from queue import SimpleQueue

from transcript.history.outcomes.activity import activity_of
from vis.disk.errors import SessionError
from vis.disk.liveness import State
from vis.features.sessions.cards import ORDERS, URGENT, Card, card_of, marked_new, matching, with_forks_nested
from vis.features.sessions.home_index import HomeIndex
from vis.session.following.open_sessions import OpenSessions, SessionHandle
from vis.session.following.status import session_status
from vis.session.following.work_end import WorkEnd, WorkWatch
from vis.session.session import Session

POLL_SECONDS = 0.5
_FIRST_SLICE_SECONDS, _SLICE_SECONDS = 0.02, 0.25
_FIRST_PAINT_SECONDS = 0.1
_PROGRESS_SECONDS = 1.0
_URGENCY = {State.NEEDS_YOU: 0, State.WORKING: 2}
_NEW, _OPEN, _ENDED = 1, 3, 4


class FollowedSession:
    """A session that the board keeps open, with its card from the last `Board.catch_up`."""

    def __init__(self, handle: SessionHandle, card: Card) -> None:
        self.handle, self.session, self.card = handle, handle.session, card
        self.has_ended = False

    def update(self, listed: Card, now: int) -> None:
        session, summary = self.session, listed.summary
        status = session_status(session, now)
        if status is None or summary is None:
            self.card = self.card._replace(status=status)
            return
        entry = listed.entry._replace(
            updated_at=max(listed.entry.updated_at, session.liveness_check.last_time)
        )
        summary = summary._replace(
            title=session.title if session.title != session.id else None,
            last_prompt=session.state.last_prompt,
            archived=session.state.archived,
            updated_at=entry.updated_at,
            running=session.liveness.running,
            guessed=session.liveness.guessed,
            agent_count=len(session.agents),
        )
        card = card_of(entry, summary, status.state, is_here=listed.is_here)
        self.card = card._replace(status=status, end=self.handle.follower.watch.end)

    @property
    def rank(self) -> tuple[int, int]:
        """The sort key: the longest wait for the user is first, and the rest keep a stable order."""
        card, status = self.card, self.card.status
        urgency = _URGENCY.get(card.state or State.IDLE, _OPEN if card.is_running else _ENDED)
        if status and card.state is State.NEEDS_YOU:
            return urgency, activity_of(status.scene.view).since
        return urgency, -((card.summary and card.summary.created_at) or 0)


class Board:
    """Call its methods on the thread that owns `sessions`. `wake` asks that thread to call `catch_up`."""

    def __init__(
        self,
        index: HomeIndex,
        sessions: OpenSessions,
        wake: Callable[[], object],
        on_error: Callable[[Exception], object],
    ) -> None:
        self.index = index
        self.followed: dict[str, FollowedSession] = {}
        self.unseen: dict[str, WorkEnd] = {}
        """By path, the work that has ended since the user last looked. It outlasts `followed`."""
        self.visible: Sequence[str] = ()
        """The paths of the visible sessions, which are read first and polled most often."""
        self.trouble = ""
        """Why the home cannot be read."""
        self.is_listed = False
        self._sessions, self._wake, self._on_error = sessions, wake, on_error
        self._began = sessions.clock()
        self._notified_until: dict[str, int] = {}
        self._ended: SimpleQueue[str] = SimpleQueue()
        self._stop, self._woken = threading.Event(), threading.Event()
        self._polled_at = self._published_at = time.monotonic()
        self._published = (0, 0)
        """The index's version and its number of unread sessions, as last offered to `catch_up`."""
        self._version = self._unread = 0
        self._has_the_top = False
        self._rest: tuple[object, list[Card]] = (None, [])

    @property
    def is_busy(self) -> bool:
        """Whether some session is still unread, so that the order or a filter's result may change."""
        return not self.is_listed or bool(self._unread) or self.is_loading

    @property
    def is_loading(self) -> bool:
        """Whether another session may still come to the top."""
        is_unsure = bool(self._unread) and not self._has_the_top
        return is_unsure or any(each.card.status is None for each in self.followed.values())

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def close(self) -> None:
        self._stop.set()

    def catch_up(self) -> None:
        """Follow the sessions that have begun, and bring the cards of all followed ones up to date."""
        self._woken.clear()
        now, index = self._sessions.clock(), self.index
        version, self._unread = self._published
        if self._version != version:
            self._version, self._has_the_top = version, index.has_the_top
            self._follow_new(now)
        self.is_listed = self._version > 0 or bool(self.trouble)
        for path, each in self.followed.items():
            each.handle.rearm()
            each.update(index.cards.get(path, each.card), now)
        for session in self._sessions.followed:
            watch, path = session.derived(WorkWatch), session.files.directory
            if watch.unseen:
                self.unseen[path] = watch.unseen
            else:
                self.unseen.pop(path, None)

    def mark_seen(self, path: str) -> None:
        self.unseen.pop(path, None)
        for session in self._sessions.followed:
            if session.files.directory == path:
                session.derived(WorkWatch).unseen = None

    def release_ended(self) -> None:
        """Release the sessions that have ended. Announce their notices first."""
        over = {path: each for path, each in self.followed.items() if self._is_over(path, each)}
        for path, each in over.items():
            self._notified_until[path] = max(each.card.entry.updated_at, self._began)
        if over:
            self.followed = {path: each for path, each in self.followed.items() if path not in over}
            self._sessions.release(*(each.handle for each in over.values()))

    def arranged(self, wanted: str, order: str) -> list[Card]:
        """Return the cards that match the filter, in order. The order of the unfollowed ones is cached."""
        own = self.followed.keys() | self.unseen.keys()
        if self._rest[0] != (key := (self._version, wanted, order, own)):
            rest = (card for path, card in self.index.cards.items() if path not in own)
            cards = sorted(matching(rest, wanted), key=ORDERS[order])
            self._rest = key, with_forks_nested(cards) if order == URGENT else cards
        ranked = sorted(self._ranked(), key=lambda pair: pair[0])
        if order != URGENT:
            cards = matching((card for _, card in ranked), wanted)
            return sorted([*cards, *self._rest[1]], key=ORDERS[order]) if cards else self._rest[1]
        groups = (group for _, group in groupby(ranked, lambda pair: pair[0][0]))
        nested = (with_forks_nested(matching((card for _, card in group), wanted)) for group in groups)
        return [card for group in nested for card in group] + self._rest[1]

    def _ranked(self) -> Iterator[tuple[tuple[int, int], Card]]:
        """Yield the followed and the new sessions, each with its sort key."""
        yield from ((each.rank, each.card) for path, each in self.followed.items() if path not in self.unseen)
        for path, end in self.unseen.items():
            if card := self.followed[path].card if path in self.followed else self.index.cards.get(path):
                yield (_NEW, -end.time), marked_new(card, end)

    def _follow_new(self, now: int) -> None:
        """Follow each running session, and any that changed and already ended, as it may have notices."""
        for path, card in self.index.cards.items():
            if path in self.followed or card.summary is None:
                continue
            since = self._notified_until.get(path, self._began)
            if card.summary.running or since < card.entry.updated_at <= now:
                try:
                    handle = self._sessions.open(path, Path(path), news_after=since)
                except SessionError:
                    continue  # it has just been deleted, or has no files yet
                self.followed = self.followed | {path: FollowedSession(handle, card)}
                self._sessions.follow(handle, self._request_catch_up, closely=False)

    def _is_over(self, path: str, followed: FollowedSession) -> bool:
        """Whether the session has ended, and the index's card, which replaces ours, shows that too."""
        session, card = followed.session, self.index.cards.get(path)
        has_ended = _has_ended(session) and followed.card.status is not None
        if has_ended and not followed.has_ended:
            self._ended.put(path)
        followed.has_ended = has_ended
        if card is None:
            return True
        is_current = card.entry.updated_at >= followed.card.entry.updated_at
        return has_ended and not card.is_running and is_current and not session.notices

    def _request_catch_up(self) -> None:
        if not self._woken.is_set():
            self._woken.set()
            self._wake()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._work()
            except Exception as error:
                self._on_error(error)
                self._stop.wait(POLL_SECONDS)
            if not self.index.unread:
                self._stop.wait(POLL_SECONDS)

    def _work(self) -> None:
        """Do one step of reading. Visible and changed sessions are published at once, others in batches."""
        index, now = self.index, time.monotonic()
        before = index.version, self.trouble
        if not index.is_scanned or self.trouble:
            self._scan()
        elif now >= self._polled_at + POLL_SECONDS:
            self._polled_at = now
            index.refresh({self._ended.get() for _ in range(self._ended.qsize())})
            index.poll(self.visible, self.followed)
        index.read_these(self.visible)
        is_due = (index.version, self.trouble) != before
        if index.unread and not is_due:
            index.read_more(_SLICE_SECONDS)
            is_due = index.is_partial or not index.unread or now >= self._published_at + _PROGRESS_SECONDS
        if is_due:
            self._published, self._published_at = (index.version, index.unread), now
            self._request_catch_up()
        if index.is_partial and not before[0]:
            self._stop.wait(_FIRST_PAINT_SECONDS)  # leave the interpreter free to draw the first rows

    def _scan(self) -> None:
        try:
            self.index.scan()
        except SessionError as error:
            self.trouble = str(error)
        else:
            self.trouble = ""
            self.index.read_more(_FIRST_SLICE_SECONDS)


def _has_ended(session: Session) -> bool:
    return session.deleted or (session.loaded_count == len(session.agents) and not session.liveness.running)
