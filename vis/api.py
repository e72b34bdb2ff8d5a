"""kimi-vis as a library: page a session, subscribe to it, or go over a home. See `docs/api.md`."""

import os
import re
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any, Self

from transcript.stream.grades import EVERY_AGENT, GRADES, Grade, grade_of
from transcript.stream.model import Entity, serialise
from transcript.stream.pagination import TURN_CURSOR, PageQuery
from transcript.stream.publisher import Event
from transcript.stream.replica import Replica
from transcript.stream.sequencing import Cursors
from transcript.values import Json
from vis.disk.errors import SessionError
from vis.disk.home import find_home
from vis.disk.liveness import wall_clock
from vis.disk.locate import MAIN, locate
from vis.disk.survey.period import Period, parse_moment
from vis.disk.survey.run import Observer, OnTrouble
from vis.session.following.watcher import follow
from vis.session.pages import descriptors, lazy_page
from vis.session.resolve import resolve
from vis.session.session import Session

__all__ = [
    "OpenSession",
    "Replica",
    "SessionError",
    "iter_calls",
    "iter_usage",
    "list_sessions",
    "open_session",
]

AnyPath = str | os.PathLike[str]
When = str | date


class OpenSession:
    """A session that is open, for use from one thread at a time."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._cursors = Cursors()
        self.id = session.id

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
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
        _check_type("agent", agent, str, "an agent id")
        _check_type("branch", branch, str, "a branch name")
        _check_type("at", at, (str, int), "a step such as 't4.2' or a line number")
        _check_count("page_size", page_size, least=1)
        _check_turn("before_turn", before_turn)
        _check_turn("after_turn", after_turn)
        if before_turn and after_turn:
            raise ValueError("give before_turn or after_turn, not both")
        self._check_not_removed()
        session.refresh_roster()
        session.refresh()
        now = session.present(agent or session.source.agent, readable=True)
        scene = resolve(now, branch, None if at is None else str(at))
        page = lazy_page(session, scene, PageQuery(page_size, before_turn, after_turn), grade)
        return page | {"items": list(page["items"]), "seq": self._cursors.show(scene.agent_id, page["seq"])}

    def subscribe(
        self,
        grades: Mapping[str, Grade] | None = None,
        *,
        since: Mapping[str, int] | None = None,
        tail_turns: int | None = None,
        stop: threading.Event | None = None,
    ) -> Iterator[Event]:
        """The events of `kimi-vis tail --json`, until `stop` is set or the loop is left."""
        _check_by_agent("grades", grades, "{'*': 'delta'}")
        _check_by_agent("since", since, "Replica.cursors")
        grades = {EVERY_AGENT: "delta"} if grades is None else grades
        _check_grades(list(grades.values()))
        for agent_id, seq in (since or {}).items():
            _check_type(f"since[{agent_id!r}]", seq, int, "a seq")
        _check_count("tail_turns", tail_turns, least=0)
        if stop is not None and not (hasattr(stop, "is_set") and hasattr(stop, "wait")):
            raise TypeError(f"stop must be a threading.Event, not {type(stop).__name__}")
        self._check_not_removed()
        return self._events(grades, since or {}, tail_turns, stop or threading.Event())

    def _events(
        self,
        grades: Mapping[str, Grade],
        since: Mapping[str, int],
        tail_turns: int | None,
        stop: threading.Event,
    ) -> Iterator[Event]:
        session, cursors = self._session, self._cursors
        cursors.origin = cursors.origin or time.time_ns() // 1000
        since = cursors.honoured({name: seq for name, seq in since.items() if seq is not None})
        waiting: deque[Event] = deque()

        def receive(event: Event) -> None:
            agent_id = event["agent_id"]
            filled = serialise(event, session.bodies_of(agent_id))
            waiting.append(filled | {"seq": cursors.show(agent_id, event["seq"])})

        session.refresh()
        session.present(MAIN)  # its reset need not wait for the subagents' journals
        with session.lock:
            first = {MAIN: grade_of(grades, MAIN)}
            subscription = session.stream.subscribe(receive, first, since=since, tail_turns=tail_turns)
        try:
            while waiting:
                yield waiting.popleft()
            session.load_all()
            with session.lock:
                subscription.set_grades(grades, since=since)
            for _ in follow(session, stop):
                session.notices.clear()
                while waiting:
                    yield waiting.popleft()
        finally:
            with session.lock:
                subscription.close()

    def _check_not_removed(self) -> None:
        if self._session.source.archived and not self._session.files.root.is_dir():
            raise ValueError("the session has been closed, and what its zip unpacked is gone")


def open_session(session: AnyPath, *, home: AnyPath | None = None) -> OpenSession:
    """Open anything that the command takes as SESSION. Raises SessionError."""
    return OpenSession(_open(session, home))


def list_sessions(*, home: AnyPath | None = None, on_trouble: OnTrouble | None = None) -> list[Json]:
    """What `kimi-vis list --json` would print now."""
    from vis.features.sessions.listing import listed_sessions, session_json

    sessions = listed_sessions(_home(home), wall_clock(), _observer(on_trouble).on_trouble)
    return [session_json(*each) for each in sessions]


def iter_calls(
    session: AnyPath | None = None,
    *,
    tool: str | None = None,
    failed: bool = False,
    since: When | None = None,
    until: When | None = None,
    home: AnyPath | None = None,
    on_trouble: OnTrouble | None = None,
) -> Iterator[Json]:
    """The lines of `kimi-vis calls --json`, of one session or of all."""
    from vis.features.usage.calls import CallFilter, calls_in_home, calls_in_session

    _check_type("tool", tool, str, "a tool's name")
    wanted = CallFilter(frozenset([tool.lower()] if tool else []), failed, _period(since, until))
    observer = _observer(on_trouble)
    if session is None:
        return (call for calls in calls_in_home(_home(home), wanted, observer) for call in calls)
    with closing(_open(session, home)) as opened:
        opened.present(opened.source.agent, readable=True)
        return iter(calls_in_session(opened, wanted, observer.on_trouble))


def iter_usage(
    *,
    since: When | None = None,
    until: When | None = None,
    home: AnyPath | None = None,
    on_trouble: OnTrouble | None = None,
) -> Iterator[Json]:
    """What `kimi-vis usage` adds up: the tokens of each session with each model on each local day."""
    from vis.features.usage.report import spending_json
    from vis.features.usage.spending import spending_in

    spending = spending_in(_home(home), _period(since, until), _observer(on_trouble), with_models=True)
    return (spending_json(each) for each in spending)


def _open(session: AnyPath, home: AnyPath | None) -> Session:
    if not isinstance(session, str | os.PathLike):
        raise TypeError(f"session must be a session id or a path, not {type(session).__name__}")
    return Session(locate(os.fspath(session), _home(home)))


def _home(home: AnyPath | None) -> Path:
    _check_type("home", home, (str, os.PathLike), "a path")
    return find_home(None if home is None else Path(home))


def _observer(on_trouble: OnTrouble | None) -> Observer:
    if on_trouble is not None and not callable(on_trouble):
        raise TypeError(f"on_trouble must be a function, not {type(on_trouble).__name__}")
    return Observer(on_trouble or warnings.warn)


def _period(since: When | None, until: When | None) -> Period:
    def moment(name: str, when: When | None) -> int | None:
        _check_type(name, when, (str, date), "a date, a datetime or a text such as '7d'")
        if when is None:
            return None
        text = when if isinstance(when, str) else when.isoformat()
        try:
            return parse_moment(text, wall_clock(), is_end=name == "until")
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    return Period(moment("since", since), moment("until", until))


def _check_grades(grades: list[Grade]) -> None:
    if unknown := [grade for grade in grades if grade not in GRADES]:
        raise ValueError(f"{unknown[0]!r} is not one of the grades {', '.join(GRADES)}")


def _check_type(name: str, value: object, kind: type | tuple[type, ...], wanted: str) -> None:
    if value is not None and (not isinstance(value, kind) or isinstance(value, bool)):
        raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def _check_count(name: str, value: int | None, *, least: int) -> None:
    _check_type(name, value, int, "a whole number")
    if value is not None and value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")


def _check_turn(name: str, value: str | None) -> None:
    _check_type(name, value, str, "a turn such as 't4'")
    if value is not None and not re.fullmatch(TURN_CURSOR, value):
        raise ValueError(f"{name} must be a turn such as 't4', not {value!r}")


def _check_by_agent(name: str, value: Mapping[str, Any] | None, example: str) -> None:
    _check_type(name, value, Mapping, f"a mapping by agent id, such as {example}")
    for key in value or {}:
        _check_type(f"a key of {name}", key, str, "an agent id or '*'")
