"""Follows a session. File events wake the reader, and a slow periodic check covers missed events."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import PurePath

from transcript.history.outcomes.activity import activity_of
from transcript.history.view import View
from vis.disk.files import stamp_of
from vis.disk.liveness import watch_processes
from vis.disk.locate import MAIN
from vis.session.following.work_end import WorkWatch
from vis.session.session import Session

SWEEP_SECONDS = 0.7
"""How often all files are checked, because NFS gives no events and polling misses some."""
_DISTANT_SWEEP_SECONDS = 30
"""The same for a session that is not on screen. In between, only its main files and process are checked."""
_SLICE_SECONDS = 0.03
_SWEPT_AT_ONCE = 16
_EVENT_STEP_MS = 25
_EVENT_CEILING_MS = 50


def follow(session: Session, stop: threading.Event) -> Generator[None, None, None]:
    """Load every agent, then keep the session up to date until `stop` is set.

    Yields after each bounded slice of work, which is when to look at scenes and notices.
    """
    follower = Follower(session)
    yield
    for paths in changed_paths([session], stop):
        follower.notice(paths)
        while not stop.is_set() and follower.step():
            yield


def changed_paths(sessions: Sequence[Session], stop: threading.Event) -> Iterator[set[str]]:
    """Yield the paths that changed in any of the sessions, or an empty set when a periodic check is due."""
    yield set()
    with suppress(OSError, RuntimeError):  # as when the system has run out of watches
        yield from _file_events([each for each in sessions if each.files.root.is_dir()], stop)
    while not stop.wait(SWEEP_SECONDS):
        yield set()


def _file_events(sessions: Sequence[Session], stop: threading.Event) -> Iterator[set[str]]:
    from watchfiles import watch

    # The folder of a lone journal may be anything, so it is never watched in depth.
    whole = [each for each in sessions if not each.source.loose]
    for batch in watch(
        *(os.path.realpath(each.files.root) for each in whole or sessions),
        watch_filter=None,
        debounce=_EVENT_CEILING_MS,
        step=_EVENT_STEP_MS,
        stop_event=stop,
        rust_timeout=int(SWEEP_SECONDS * 1000),
        yield_on_timeout=True,
        recursive=bool(whole),
        ignore_permission_denied=True,
    ):
        yield {path for _, path in batch}


class Follower:
    """The work of loading one session and keeping it up to date, in bounded slices."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.watch = session.derived(WorkWatch)
        self.is_close = True
        """Whether it is followed closely, which costs several times as much."""
        self._root = os.path.realpath(session.files.root)  # macOS reports paths with links resolved
        self._touched: set[str] = set()
        self._work: Iterator[bool] | None = self._load_new()
        self._next_sweep = 0.0
        self._swept = 0
        self._roster_stamp: object = None
        self._next_glance = 0.0
        self._glanced: object = None
        self._are_alive: Callable[[], bool] = lambda: True

    def notice(self, paths: Iterable[str]) -> None:
        """Take note of changed files, which may be those of other sessions."""
        for path in paths:
            if (path + os.sep).startswith(os.path.join(self._root, "")):
                parts = PurePath(path).relative_to(self._root).parts
                self._touched.add(parts[1] if len(parts) > 1 and parts[0] == "agents" else MAIN)

    def step(self) -> bool:
        """Do one slice of work, if there is any.

        After an error it starts again at the next event or check.
        """
        work, self._work = self._work, None
        if work is None and not self._touched and not self._is_sweep_due():
            return False
        work = work or self._catch_up()
        if next(work, False):
            self._work = work
        else:
            self.session.notices += self.watch.check(self.session.news_after)
        return True

    def _is_sweep_due(self) -> bool:
        now = time.monotonic()
        if now < self._next_sweep:
            return False
        if self.is_close or self.watch.is_settling or now >= self._next_sweep + _DISTANT_SWEEP_SECONDS:
            return True
        if now < self._next_glance:
            return False
        self._next_glance = now + SWEEP_SECONDS / 2
        return self._glance() != self._glanced

    def _glance(self) -> object:
        journals = (self.session.source.journal(name) for name in sorted({MAIN, *self.session.busy_agents}))
        stamps = [stamp_of(f"{self._root}/{name}") for name in (".", "presence", *journals)]
        return stamps, self._are_alive()

    def _catch_up(self) -> Iterator[bool]:
        agents, self._touched = self._touched, set()
        if sweeps := time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
        if sweeps and not self.is_close:
            self._are_alive = watch_processes(self.session.source)
            self._glanced = self._glance()
        if (stamp := self._stamp()) != self._roster_stamp:
            self._roster_stamp = stamp
            self.session.refresh_roster()
        if sweeps:
            agents |= {*self.session.busy_agents, *self._next_turn_of_sweep()}
        while not self.session.refresh(agents, _SLICE_SECONDS):
            yield True
        yield from self._load_new()

    def _load_new(self) -> Iterator[bool]:
        session = self.session
        new = [agent for agent in session.agents.values() if agent.scene is None]
        shown_at = time.monotonic()
        for agent in new:
            while not session.load(agent.id, _SLICE_SECONDS):
                yield True
            if time.monotonic() - shown_at > 3 * _SLICE_SECONDS:
                # A running agent must not wait for hundreds of finished ones.
                session.refresh(session.busy_agents, _SLICE_SECONDS)
                shown_at = time.monotonic()
                yield True
        if new:
            session.look_again({parent.id for agent in new if (parent := session.parent(agent.id))})

    def _stamp(self) -> object:
        found = map(self.session.files.stat, ("state.json", "agents", "."))
        return [status and (status.st_mtime_ns, status.st_size, status.st_nlink) for status in found]

    def _next_turn_of_sweep(self) -> list[str]:
        """Return the agents to check now: main, the awaited ones, and a fixed number of the rest in
        rotation.
        """
        agents = self.session.agents
        start = self._swept if self._swept < len(agents) else 0
        self._swept = start + _SWEPT_AT_ONCE
        views = (scene.view for name in self.session.busy_agents if (scene := agents[name].scene))
        awaited = [name for view in views for name in _awaited_agents(view)]
        return [MAIN, *awaited, *islice(agents, start, self._swept)]


def _awaited_agents(view: View) -> Iterator[str]:
    yield from (view.task_info(task).agent_id for task in view.running_tasks)
    yield from (name for call in activity_of(view).calls for name in view.call_agents(call))
