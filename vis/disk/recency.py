"""When a session was last active, by what it recorded. File times say only when it was copied."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from transcript.values import as_time
from vis.disk.files import SessionFiles
from vis.disk.locate import JOURNAL, MAIN
from vis.disk.peek import JournalEnds
from vis.disk.state import describe, read_stored_state

_CLOSING_TIME = re.compile(rb',"time":([1-9][0-9]{0,13})\}\r?\n\Z')
_CLOSING_BYTES = 32


def last_active(session: str, journal_sizes: Mapping[str, int]) -> int:
    """The epoch ms of any agent's last record, else of `state.json`, else the header, else a file."""
    files = SessionFiles(session)
    times = [_last_time(files, f"agents/{name}/{JOURNAL}", size) for name, size in journal_sizes.items()]
    if recorded := max(times, default=0):
        return recorded
    state, main = describe(read_stored_state(files), {}), f"agents/{MAIN}/{JOURNAL}"
    header = JournalEnds(files, main, journal_sizes.get(MAIN, 0)).first_record() or {}
    file_times = (modified_at(f"{session}/{name}") for name in (main, "state.json", "."))
    stated = state.updated_at or state.created_at or as_time(header.get("created_at"))
    return stated or next(filter(None, file_times), 0)


def modified_at(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns // 1_000_000
    except OSError:
        return 0


def _last_time(files: SessionFiles, path: str, size: int) -> int:
    """The time of the last record. Most records end with their time, so few have to be parsed."""
    with suppress(OSError):
        closing = files.read_found(path, max(0, size - _CLOSING_BYTES), _CLOSING_BYTES)
        if (found := _CLOSING_TIME.search(closing)) and (time := as_time(int(found[1]))):
            return time
    return JournalEnds(files, path, size).ending()[1] or 0
