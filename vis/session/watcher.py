"""Following a session. A file event only wakes the reader, and a slow sweep backs the events up."""

import os
import threading
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePath

from transcript.history.activity import activity_of
from transcript.history.view import View
from vis.disk.locate import MAIN
from vis.session.session import Session

SWEEP_SECONDS = 0.7
"""How often everything is looked at, events or not: NFS gives none, and polling misses some."""
_SLICE_SECONDS = 0.03
_SWEPT_AT_ONCE = 16
_EVENT_STEP_MS = 25
_EVENT_CEILING_MS = 50


def follow(session: Session, stop: threading.Event) -> Iterator[None]:
    """Load every agent, then keep the session up to date until `stop` is set.

    Yields after each bounded slice of work, which is when to look at scenes and notices.
    """
    follower = _Follower(session)
    yield
    yield from follower.load_new(stop)
    for changed in _changes(session, stop):
        pending = follower.wake(changed)
        while not stop.is_set() and not session.refresh(pending, _SLICE_SECONDS):
            yield
        yield from follower.load_new(stop)
        yield


def _changes(session: Session, stop: threading.Event) -> Iterator[set[str]]:
    """The paths that have changed, or none when it is only time to look again."""
    yield set()
    yield from _file_events(session, stop)
    while not stop.wait(SWEEP_SECONDS):
        yield set()


def _file_events(session: Session, stop: threading.Event) -> Iterator[set[str]]:
    """Ends early where watching fails, as when the system has run out of watches."""
    from watchfiles import watch

    # The folder of a lone journal may be anything, so only a session's own is watched in depth.
    batches = watch(
        os.path.realpath(session.files.root),
        watch_filter=None,
        debounce=_EVENT_CEILING_MS,
        step=_EVENT_STEP_MS,
        stop_event=stop,
        rust_timeout=int(SWEEP_SECONDS * 1000),
        yield_on_timeout=True,
        recursive=not session.source.loose,
        ignore_permission_denied=True,
    )
    try:
        for batch in batches:
            yield {path for _, path in batch}
    except (OSError, RuntimeError):
        return


class _Follower:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._next_sweep = 0.0
        self._swept = 0
        self._roster_stamp: object = None

    def load_new(self, stop: threading.Event) -> Iterator[None]:
        session = self._session
        new = [agent for agent in session.agents.values() if agent.scene is None]
        shown_at = time.monotonic()
        for agent in new:
            while not stop.is_set() and not session.load(agent.id, _SLICE_SECONDS):
                yield
            if stop.is_set():
                return
            if time.monotonic() - shown_at > 3 * _SLICE_SECONDS:
                # A running agent must not wait for hundreds of finished ones.
                session.refresh(session.busy_agents, _SLICE_SECONDS)
                shown_at = time.monotonic()
                yield
        if new:
            session.look_again({parent.id for agent in new if (parent := session.parent(agent.id))})
            yield

    def wake(self, paths: set[str]) -> set[str]:
        """The agents to look at."""
        session = self._session
        if (stamp := self._stamp()) != self._roster_stamp:
            self._roster_stamp = stamp
            session.refresh_roster()
        agents = {_agent_of(path, session) for path in paths}
        if not paths or time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
            agents |= {*session.busy_agents, *self._next_turn_of_sweep()}
        return agents

    def _stamp(self) -> object:
        found = map(self._session.files.stat, ("state.json", "agents", "."))
        return [status and (status.st_mtime_ns, status.st_size, status.st_nlink) for status in found]

    def _next_turn_of_sweep(self) -> list[str]:
        """Main, whoever a parent is waiting for, and the rest in turns: the same cost at any size."""
        agents = self._session.agents
        start = self._swept if self._swept < len(agents) else 0
        self._swept = start + _SWEPT_AT_ONCE
        views = (scene.view for name in self._session.busy_agents if (scene := agents[name].scene))
        awaited = [name for view in views for name in _awaited_agents(view)]
        return [MAIN, *awaited, *islice(agents, start, self._swept)]


def _awaited_agents(view: View) -> Iterator[str]:
    yield from (view.task_info(task).agent_id for task in view.running_tasks)
    yield from (name for call in activity_of(view).calls for name in view.call_agents(call))


def _agent_of(path: str, session: Session) -> str:
    """macOS names the changed file without links, however the folder was named to it."""
    parts = PurePath(os.path.relpath(path, os.path.realpath(session.files.root))).parts
    return parts[1] if len(parts) > 1 and parts[0] == "agents" else MAIN
