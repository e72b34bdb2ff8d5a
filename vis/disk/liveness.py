"""Whether a process still has a session open."""

import os
import time
from collections.abc import Callable, Sequence
from enum import Enum, StrEnum
from functools import cache
from typing import NamedTuple

from transcript.values import Json, as_text, as_time
from vis.disk.files import SessionFiles
from vis.disk.home import home_of
from vis.disk.locate import SessionSource

FRESH_MS = 10 * 60_000
"""With no process to check, a session counts as running for this long after its last record."""
CLOCK_SKEW_MS = 60_000
_START_SLACK_MS = 5_000
_MAX_PID = 2**31 - 1


class Presence(Enum):
    RUNNING = "running"
    STOPPED = "stopped"
    NO_MARKER = "no marker"
    UNCHECKABLE = "on another host"


class State(StrEnum):
    """A session's state, as the user sees it."""

    NEEDS_YOU = "needs_you"
    WORKING = "working"
    IDLE = "idle"
    FAILED = "failed"
    STOPPED = "stopped"
    CLOSED = "closed"
    UNKNOWN = "unknown"


def between_turns(*, running: bool, failed: bool) -> State:
    return State.FAILED if failed else State.IDLE if running else State.CLOSED


class Liveness(NamedTuple):
    running: bool
    guessed: bool

    @property
    def is_unknown(self) -> bool:
        """Whether no process can be checked and no record is fresh: it may be waiting, or long dead."""
        return self.guessed and not self.running


class JournalActivity(NamedTuple):
    """What one journal says about liveness. The functions are called only if needed."""

    last_time: int
    turn_open: Callable[[], bool]
    writes_markers: Callable[[], bool]
    """Whether its release leaves presence files, as 2.11 does."""


class LivenessCheck(NamedTuple):
    """The result of a liveness check, with the time of the newest record in any agent (0 if unknown)."""

    liveness: Liveness = Liveness(running=False, guessed=True)
    last_time: int = 0

    def is_in_doubt(self, now: int) -> bool:
        """`Liveness.is_unknown` at any moment, for a clock that runs between judgements."""
        return self.liveness.guessed and not _is_fresh(self.last_time, now)


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


def check_liveness(presence: Presence, journals: Sequence[JournalActivity], now: int) -> LivenessCheck:
    """Decide whether a session is running, for lists and open sessions.

    The first journal gives the release.
    """
    last_time = max((each.last_time for each in journals), default=0)
    if presence in (Presence.RUNNING, Presence.STOPPED):
        return LivenessCheck(Liveness(running=presence is Presence.RUNNING, guessed=False), last_time)
    lacks_its_marker = presence is Presence.NO_MARKER and journals and journals[0].writes_markers()
    if lacks_its_marker and not any(each.turn_open() for each in journals):
        return LivenessCheck(Liveness(running=False, guessed=False), last_time)
    return LivenessCheck(Liveness(running=_is_fresh(last_time, now), guessed=True), last_time)


def is_recent(modified_at: float, now: int) -> bool:
    """Whether a journal is recent enough to affect the liveness check, even if its disk's clock is behind."""
    return now - modified_at < 2 * FRESH_MS


def _is_fresh(record_time: int, now: int) -> bool:
    return -CLOCK_SKEW_MS <= now - record_time <= FRESH_MS if record_time else False


def read_presence(source: SessionSource) -> Presence:
    if source.archived:
        return Presence.STOPPED
    verdicts = {_check(marker) for marker in _markers(source)}
    strongest_first = (Presence.RUNNING, Presence.UNCHECKABLE, Presence.STOPPED)
    return next((each for each in strongest_first if each in verdicts), Presence.NO_MARKER)


def open_processes(source: SessionSource) -> list[int]:
    """Return the ids of the live processes that have the session open."""
    return sorted({marker["pid"] for marker in _markers(source) if _check(marker) is Presence.RUNNING})


def watch_processes(source: SessionSource) -> Callable[[], bool]:
    """A cheap test of whether the processes that have the session open now are all still there."""
    import psutil

    pids = open_processes(source)
    process = cache(psutil.Process)

    def are_alive() -> bool:
        try:
            return all(process(pid).status() != psutil.STATUS_ZOMBIE for pid in pids)
        except psutil.Error:
            return False

    return are_alive


def _markers(source: SessionSource) -> list[Json]:
    if source.loose:
        return []
    files = source.files
    found = [
        files.read_json(f"presence/{name}") for name in files.names("presence") if name.endswith(".json")
    ]
    if home := home_of(files.directory):
        name = os.path.basename(files.directory)
        found.append(SessionFiles(home).read_json(f"locks/sessions/{name}.lock"))
    return [marker for marker in found if marker]


def _check(marker: Json) -> Presence:
    import socket

    pid = marker.get("pid")
    if type(pid) is not int or not 0 < pid <= _MAX_PID:
        return Presence.NO_MARKER
    is_this_host = as_text(marker.get("hostname")) == socket.gethostname()
    return _check_process(pid, as_time(marker.get("startedAt")), is_this_host=is_this_host)


def _check_process(pid: int, started_at: int, *, is_this_host: bool) -> Presence:
    """A machine can change its name. So under another name, a process with that pid and start still counts.

    If there is no such process, the marker may be from another machine, and nothing is known.
    """
    import psutil

    not_found = Presence.STOPPED if is_this_host else Presence.UNCHECKABLE
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return not_found
        began = max(psutil.boot_time(), process.create_time()) * 1000
    except psutil.NoSuchProcess:
        return not_found
    except (psutil.Error, OSError):
        return Presence.UNCHECKABLE
    if not is_this_host:
        return Presence.RUNNING if abs(began - started_at) <= _START_SLACK_MS else not_found
    pid_was_reused = started_at and began > started_at + _START_SLACK_MS
    return Presence.STOPPED if pid_was_reused else Presence.RUNNING
