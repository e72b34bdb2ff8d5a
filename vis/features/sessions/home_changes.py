"""Finds the sessions of a home that have changed, at a cost that does not grow with their number.

A file watch would need several of the system's watches for each session, and gets no events over NFS.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from vis.disk.files import stamp_of
from vis.disk.locate import JOURNAL, MAIN

LOCKS = "locks/sessions"
_MARKS = (LOCKS, "sessions/.index-dirty")
"""Kimi Code makes a file `<id>.<anything>` in the first when it opens a session, and in the second when it
changes one's `state.json`."""
_COARSEST_TIME_NS = 2_000_000_000


def session_stamp(directory: str) -> object:
    """Return a value that changes when a session is opened, renamed or written to."""
    return [stamp_of(f"{directory}/{name}") for name in (".", "presence", f"agents/{MAIN}/{JOURNAL}")]


class _Folder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.names: set[str] = set()
        self._listed_at: int | None = -1

    def differences(self) -> set[str]:
        """Return the added and removed names. The folder is listed only if its time changed or is recent."""
        stamp = stamp_of(self.path)
        changed_at = stamp and stamp[0]
        if changed_at == self._listed_at:
            return set()
        before, self.names = self.names, set()
        is_settled = not changed_at or abs(time.time_ns() - changed_at) > _COARSEST_TIME_NS
        self._listed_at = -1 if stamp else None
        with suppress(OSError), os.scandir(self.path) as listing:
            self.names = {each.name for each in listing if not each.name.startswith(".")}
            self._listed_at = changed_at if is_settled else -1
        return before ^ self.names


class HomeChanges:
    def __init__(self, home: Path) -> None:
        self._sessions = _Folder(str(home / "sessions"))
        self._marks = [_Folder(str(home / name)) for name in _MARKS]
        self._buckets: dict[str, _Folder] = {}

    def poll(self) -> set[str]:
        """Return the paths of the sessions that were added, removed or marked since the last call."""
        for name in self._sessions.differences():
            self._buckets.setdefault(name, _Folder(os.path.join(self._sessions.path, name)))
        buckets = self._buckets.values()
        paths = {f"{bucket.path}{os.sep}{name}" for bucket in buckets for name in bucket.differences()}
        marked = {name.rpartition(".")[0] for folder in self._marks for name in folder.differences()}
        return paths | {
            f"{bucket.path}{os.sep}{name}" for bucket in buckets for name in marked & bucket.names
        }


def locked_ids(home: Path) -> set[str]:
    """Return the ids of the locked sessions. A killed process leaves its lock behind."""
    return {name.rpartition(".")[0] for name in _Folder(str(home / LOCKS)).differences()}
