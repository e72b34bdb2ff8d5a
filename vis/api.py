"""kimi-vis as a library: page, follow or question a session, or go over a home. See `docs/api.md`."""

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
from vis.session.flaws import load_all_agents
from vis.session.following.watcher import follow
from vis.session.pages import descriptors, lazy_page
from vis.session.resolve import resolve
from vis.session.scene import Scene
from vis.session.session import Session

__all__ = [
    "OpenSession",
    "Replica",
    "SessionError",
    "blame",
    "iter_calls",
    "iter_usage",
    "list_sessions",
    "open_session",
]

AnyPath = str | os.PathLike[str]
When = str | date

_POSITION = "a step such as 't4.2' or a line number"
_TURNS = "a turn such as 4 or a range such as '3..5'"


class OpenSession:
    """A session that is open, for use from one thread at a time."""

    def __init__(self, session: Session, home: Path) -> None:
        self._session = session
        self._home = home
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
        where = _text_or_number("at", at, _POSITION)
        _check_count("page_size", page_size, least=1)
        _check_turn("before_turn", before_turn)
        _check_turn("after_turn", after_turn)
        if before_turn and after_turn:
            raise ValueError("give before_turn or after_turn, not both")
        self._refresh()
        now = session.present(agent or session.source.agent, readable=True)
        scene = resolve(now, branch, where)
        page = lazy_page(session, scene, PageQuery(page_size, before_turn, after_turn), grade)
        return page | {"items": list(page["items"]), "seq": self._cursors.show(scene.agent_id, page["seq"])}

    def review(self, *, turn: str | int | None = None) -> Json:
        """What `kimi-vis review --json` would print now."""
        from vis.features.review.formats import as_json
        from vis.features.review.model import review_of

        turns = _text_or_number("turn", turn, _TURNS)
        self._load_all()
        return as_json(review_of(self._session.present(MAIN, readable=True), turns, self._home))

    def why(
        self,
        *,
        call: str | None = None,
        at: str | int | None = None,
        agent: str | None = None,
        branch: str | None = None,
    ) -> Json:
        """What `kimi-vis why --json` would print now."""
        from vis.features.why.explanation import explain
        from vis.features.why.subjects import named_subject

        _check_texts(call=call, agent=agent, branch=branch)
        _check_one_of(call=call, at=at)
        where = _text_or_number("at", at, _POSITION)
        subject = named_subject(self._session, self._load_all(), call, where, agent, branch, warnings.warn)
        return explain(*subject).to_json()

    def trace(self, text: str) -> Json:
        """What `kimi-vis trace --json` would print now."""
        from vis.features.search.query import Query
        from vis.features.why.trace import trace_session

        _check_texts(text=text)
        query = Query(text)
        return trace_session(self._session, self._load_all(), query).to_json(text)

    def profile(self, *, since: When | None = None, until: When | None = None) -> Json:
        """What `kimi-vis profile --json` would print now."""
        from vis.features.profile.as_json import profile_json
        from vis.features.profile.model import session_profile
        from vis.session.spending.money import read_prices

        period = _period(since, until)
        return profile_json(session_profile(self._load_all(), period).with_prices(read_prices()))

    def preview_revert(
        self,
        *paths: AnyPath,
        call: str | None = None,
        agent: str | None = None,
        line: int | None = None,
        turn: str | int | None = None,
        after: str | int | None = None,
        undo: str | None = None,
        undone: bool = False,
        cwd: AnyPath | None = None,
    ) -> Json:
        """What `kimi-vis revert --json` would print now. It never writes."""
        from vis.features.revert.report import plan_json
        from vis.features.revert.request import RevertRequest

        _check_texts(call=call, agent=agent, undo=undo)
        _check_count("line", line, least=1)
        _check_one_of(call=call, turn=turn, after=after, undo=undo, undone=undone or None)
        if call is None and (agent, line) != (None, None):
            raise ValueError("agent and line go with call")
        turns, where = _text_or_number("turn", turn, _TURNS), _text_or_number("after", after, _POSITION)
        request = RevertRequest(call, agent, line, turns, where, undo, undone, [os.fspath(p) for p in paths])
        self._load_all()
        main = self._session.present(MAIN, readable=True)
        return plan_json(request.plan(main, self._home, None if cwd is None else Path(cwd)), None)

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

    def _refresh(self) -> None:
        self._check_not_removed()
        self._session.refresh_roster()
        self._session.refresh()

    def _load_all(self) -> list[Scene]:
        self._refresh()
        return load_all_agents(self._session, warnings.warn)

    def _check_not_removed(self) -> None:
        if self._session.source.archived and not self._session.files.root.is_dir():
            raise ValueError("the session has been closed, and what its zip unpacked is gone")


def open_session(session: AnyPath, *, home: AnyPath | None = None) -> OpenSession:
    """Open anything that the command takes as SESSION. Raises SessionError."""
    return OpenSession(_open(session, home), _home(home))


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


def blame(
    path: AnyPath,
    *,
    line: int | None = None,
    home: AnyPath | None = None,
    on_trouble: OnTrouble | None = None,
) -> Json:
    """What `kimi-vis blame --json` would print now."""
    from vis.features.blame.as_json import blame_json
    from vis.features.blame.model import blame_file

    _check_count("line", line, least=1)
    name = os.fspath(path)
    lines = blame_file(Path(name), _home(home), _observer(on_trouble)).chosen_lines(name, line)
    return blame_json(name, lines, with_reasons=line is not None)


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


def _check_texts(**values: object) -> None:
    for name, value in values.items():
        _check_type(name, value, str, "a text")


def _check_one_of(**values: object) -> None:
    if sum(value is not None for value in values.values()) != 1:
        raise ValueError(f"give exactly one of {', '.join(values)}")


def _text_or_number(name: str, value: str | int | None, wanted: str) -> str | None:
    _check_type(name, value, (str, int), wanted)
    return None if value is None else str(value)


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
