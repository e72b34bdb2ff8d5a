"""kimi-vis as a library: open a session, page it, subscribe to it. See `docs/api.md`."""

import os
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import TracebackType
from typing import Self

from transcript.grades import EVERY_AGENT, GRADES, Grade
from transcript.model import Entity, serialise
from transcript.pagination import PageQuery
from transcript.replica import Replica
from transcript.stream import Event
from transcript.values import Json
from vis.session.errors import SessionError
from vis.session.home import find_home
from vis.session.journal import collector_paused
from vis.session.locate import locate
from vis.session.pages import descriptors, lazy_page
from vis.session.position import resolve
from vis.session.session import Session
from vis.session.watcher import follow

__all__ = ["OpenSession", "Replica", "SessionError", "open_session"]


class OpenSession:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.id = session.id

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        """Removes what was unpacked from a zip."""
        self._session.close()

    def agents(self) -> list[Entity]:
        self._session.refresh_roster()
        return descriptors(self._session)

    def page(
        self,
        agent: str | None = None,
        *,
        branch: str | None = None,
        at: str | int | None = None,
        page_size: int | None = None,
        before_turn: str | None = None,
        after_turn: str | None = None,
        grade: Grade = "block",
    ) -> Json:
        """What `kimi-vis show --json` would print now."""
        session = self._session
        _check_grades([grade])
        session.refresh_roster()
        session.refresh()
        now = session.present(agent or session.location.agent, readable=True)
        scene = resolve(now, branch, None if at is None else str(at))
        with collector_paused():
            page = lazy_page(scene, PageQuery(page_size, before_turn, after_turn), grade)
            return page | {"items": list(page["items"])}

    def subscribe(
        self,
        grades: Mapping[str, Grade] | None = None,
        *,
        since: Mapping[str, int] | None = None,
        tail_turns: int | None = None,
        stop: threading.Event | None = None,
    ) -> Iterator[Event]:
        """The events of `kimi-vis tail --json`, until `stop` is set or the loop is left."""
        session = self._session
        grades = {EVERY_AGENT: "delta"} if grades is None else grades
        _check_grades(list(grades.values()))
        waiting: deque[Event] = deque()

        def receive(event: Event) -> None:
            waiting.append(serialise(event, session.bodies_of(event["agent_id"])))

        session.refresh()
        session.load_all()
        with session.lock, collector_paused():
            subscription = session.stream.subscribe(receive, grades, since=since, tail_turns=tail_turns)
        try:
            for _ in follow(session, stop or threading.Event()):
                session.notices.clear()
                while waiting:
                    yield waiting.popleft()
        finally:
            with session.lock:
                subscription.close()


def open_session(
    session: str | os.PathLike[str], *, home: str | os.PathLike[str] | None = None
) -> OpenSession:
    """`session` is anything that the command takes as SESSION. Raises SessionError."""
    return OpenSession(Session(locate(os.fspath(session), find_home(None if home is None else Path(home)))))


def _check_grades(grades: list[Grade]) -> None:
    if unknown := [grade for grade in grades if grade not in GRADES]:
        raise ValueError(f"{unknown[0]!r} is not one of the grades {', '.join(GRADES)}")
