"""The sessions of a home: a cheap scan that orders them all, and a summary of each on demand."""

import heapq
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import cache
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from transcript.paths import is_same_path, system_of
from transcript.values import as_dict
from transcript.wire.peek import JournalPeek
from vis.disk.errors import SessionError
from vis.disk.files import SessionFiles
from vis.disk.home import indexed_work_directories, is_retired, session_directories, short_id
from vis.disk.liveness import (
    JournalActivity,
    Liveness,
    State,
    between_turns,
    check_liveness,
    is_recent,
    read_presence,
    wall_clock,
)
from vis.disk.locate import JOURNAL, MAIN, SessionSource, is_agent_id, session_at
from vis.disk.peek import last_active, modified_at, peek
from vis.disk.recorded_paths import last_part
from vis.disk.state import STATE_FILES, SessionState, describe, read_stored_state

MAX_TITLE_FROM_PROMPT = 200


class Health(Enum):
    """The first fault found in a session. Only `check` finds damage in the middle of a journal."""

    UNREADABLE = "unreadable"
    BROKEN_STATE = "broken state"
    NO_JOURNAL = "no journal"
    BROKEN_JOURNAL = "broken journal"
    TORN = "torn last line"
    NO_STATE = "no state.json"
    OK = "ok"


class JournalStat(NamedTuple):
    size: int
    modified_at: int


class SessionEntry(NamedTuple):
    id: str
    path: str
    updated_at: int
    """Epoch ms: see `last_active`."""
    journals: dict[str, JournalStat]
    """By agent id."""

    @property
    def size(self) -> int:
        return sum(journal.size for journal in self.journals.values())


class SessionSummary(NamedTuple):
    id: str
    title: str | None
    cwd: str | None
    updated_at: int
    running: bool
    guessed: bool
    """Whether it counts as running only because its last record is recent."""
    path: str
    created_at: int | None
    last_prompt: str | None
    size: int
    agent_count: int
    health: Health
    forked_from: str | None
    imported_from: str | None
    archived: bool = False
    state: State | None = None
    """None if the ends of its journal are not enough to tell. `listed_state` then folds it."""

    @property
    def remarks(self) -> list[str]:
        """The session's health if that is not good, and where it came from."""
        return [
            *([] if self.health is Health.OK else [self.health.value]),
            *(["archived"] if self.archived else []),
            *([f"fork of {short_id(self.forked_from)}"] if self.forked_from else []),
            *([f"imported from {self.imported_from}"] if self.imported_from else []),
        ]


class HomeScan:
    """The sessions of a home as they were when it was made."""

    def __init__(self, home: Path, entries: Iterable[SessionEntry] | None = None) -> None:
        """List the home, or only `entries`. Raises SessionError if unreadable folders leave none."""
        self.troubles: list[str] = []
        """A line for each folder of sessions that could not be read."""
        directories = (each.path for each in session_directories(home, self.troubles))
        found = scan(directories) if entries is None else entries
        self.entries = sorted(found, key=lambda entry: (-entry.updated_at, entry.id))
        """Newest first."""
        if self.troubles and not self.entries:
            raise SessionError(self.troubles[0])
        self._index = cache(lambda: indexed_work_directories(home))

    def cwd(self, entry: SessionEntry) -> str | None:
        """Return a session's working directory. This is faster than `summarise`."""
        return self._state(entry, SessionFiles(entry.path)).cwd

    def matching(self, since: int | None, project: str | None) -> list[SessionEntry]:
        """Return the sessions that were active since a time, in a project. None means any."""
        entries = [entry for entry in self.entries if since is None or entry.updated_at >= since]
        if not project:
            return entries
        is_in_project = _project_test(project)
        return [entry for entry in entries if is_in_project(self.cwd(entry))]

    def summarise(self, entry: SessionEntry, now: int | None = None) -> SessionSummary:
        source = session_at(entry.path)
        state = self._state(entry, source.files)
        main = _peek_at(source, entry, MAIN)
        now = wall_clock() if now is None else now
        # Finding the release is slow, and does not matter long after the last record.
        writes_presence_files = (
            main.writes_presence_files if is_recent(entry.updated_at, now) else lambda: False
        )
        activity = [
            JournalActivity(main.last_time(), main.turn_open, writes_presence_files),
            *_subagent_activity(source, entry, now),
        ]
        liveness = check_liveness(read_presence(source), activity, now).liveness
        return SessionSummary(
            id=entry.id,
            title=state.title or (main.first_prompt() or "")[:MAX_TITLE_FROM_PROMPT] or None,
            cwd=state.cwd,
            updated_at=entry.updated_at,
            running=liveness.running,
            guessed=liveness.running and liveness.guessed,
            path=entry.path,
            created_at=state.created_at,
            last_prompt=state.last_prompt,
            size=entry.size,
            agent_count=sum(map(is_agent_id, {MAIN, *entry.journals, *as_dict(state.raw.get("agents"))})),
            # A running session may be caught in the middle of a write.
            health=_health(source, state, entry, main, torn=main.is_torn() and not liveness.running),
            forked_from=state.forked_from,
            imported_from=state.imported_from,
            archived=state.archived,
            state=None if liveness.running else _state_when_not_running(main, liveness),
        )

    def _state(self, entry: SessionEntry, files: SessionFiles) -> SessionState:
        state = describe(read_stored_state(files), {})
        return state if state.cwd else state._replace(cwd=self._index().get(entry.id))


class WorkDirectory:
    """A working directory, which a session may have recorded with or without its links resolved."""

    def __init__(self, path: Path | str) -> None:
        self.spellings = {os.path.abspath(path), os.path.realpath(path)}
        self._typed = str(path)  # it may be a path of another system

    def is_named_by(self, recorded: str | None) -> bool:
        spellings = (*self.spellings, self._typed)
        return recorded is not None and any(is_same_path(recorded, each) for each in spellings)


def _project_test(project: str) -> Callable[[str | None], bool]:
    """Return a test of whether a working directory is the project, given by its path or its name."""
    directory = WorkDirectory(os.path.expanduser(project))

    def is_in_project(cwd: str | None) -> bool:
        identity = system_of(cwd or "").identity
        return directory.is_named_by(cwd) or identity(project) == identity(last_part(cwd))

    return is_in_project


def newest_in(home: Path, cwd: Path) -> SessionEntry:
    """Return the newest session whose working directory is `cwd`. Raises SessionError if there is none."""
    listing, here = HomeScan(home), WorkDirectory(cwd)
    for entry in listing.entries:
        if here.is_named_by(listing.cwd(entry)):
            return entry
    if listing.troubles:
        raise SessionError(f"{listing.troubles[0]}; the other folders have no session of {cwd}")
    raise SessionError(f"no session of {cwd} in {home}")


def scan(
    directories: Iterable[str], known: Mapping[str, SessionEntry] | None = None
) -> Iterator[SessionEntry]:
    """Yield an entry for each session. An entry in `known`, by path, is reused unless a journal changed."""
    for path in directories:
        journals = _journal_files(path)
        if known and journals and (before := known.get(path)) and before.journals == journals:
            yield before
        elif journals or not is_retired(path):
            updated_at = last_active(path, {name: each.size for name, each in journals.items()})
            yield SessionEntry(os.path.basename(path), path, updated_at, journals)


def scan_newest(
    directories: Sequence[str], count: int, precedence: Callable[[str], int]
) -> tuple[list[SessionEntry], bool]:
    """Scan only the `count` sessions that were written last. A higher `precedence` wins over age.

    Also return whether the top session of all is certainly among them. A record is never newer than its
    file, so this is true unless the home was copied.
    """
    main = f"/agents/{MAIN}/{JOURNAL}"
    bounds = ((precedence(each), modified_at(each + main), each) for each in directories)
    *chosen, next_best = heapq.nlargest(count + 1, bounds)
    entries = list(scan(path for _, _, path in chosen))
    return entries, any((precedence(each.path), each.updated_at) >= next_best[:2] for each in entries)


def _journal_files(session: str) -> dict[str, JournalStat]:
    return {
        agent_id: JournalStat(status.st_size, status.st_mtime_ns // 1_000_000)
        for agent_id, status in SessionFiles(session).stat_in_each("agents", JOURNAL).items()
        if is_agent_id(agent_id) and S_ISREG(status.st_mode)
    }


def _peek_at(source: SessionSource, entry: SessionEntry, agent_id: str) -> JournalPeek:
    journal = entry.journals.get(agent_id)
    return peek(source.files, source.journal(agent_id), journal.size if journal else 0)


def _subagent_activity(source: SessionSource, entry: SessionEntry, now: int) -> Iterator[JournalActivity]:
    for agent_id, journal in entry.journals.items():
        if agent_id != MAIN and is_recent(journal.modified_at, now):
            ends = _peek_at(source, entry, agent_id)
            yield JournalActivity(ends.last_time(), ends.turn_open, ends.writes_presence_files)


def _state_when_not_running(main: JournalPeek, liveness: Liveness) -> State | None:
    if liveness.is_unknown and main.is_compacting():
        return None
    if (failed := main.last_turn_failed()) is not None:
        return between_turns(running=False, failed=failed)
    if main.ends_in_a_step():
        return State.UNKNOWN if liveness.is_unknown else State.STOPPED
    return None


def _health(
    source: SessionSource, state: SessionState, entry: SessionEntry, main: JournalPeek, *, torn: bool
) -> Health:
    files, has_valid_start = source.files, main.has_valid_start()
    if not has_valid_start and files.is_unreadable(source.journal(MAIN)):
        return Health.UNREADABLE
    if not state.readable and any(map(files.stat, STATE_FILES)):
        return Health.UNREADABLE if any(map(files.is_unreadable, STATE_FILES)) else Health.BROKEN_STATE
    if MAIN not in entry.journals:
        return Health.NO_JOURNAL
    if not has_valid_start:
        return Health.BROKEN_JOURNAL
    if torn:
        return Health.TORN
    return Health.OK if state.readable else Health.NO_STATE
