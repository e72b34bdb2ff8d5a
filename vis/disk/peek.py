"""Reads the two ends of a journal, and finds when a session was last active."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from transcript.values import Json
from transcript.wire.peek import CLOSING_BYTES, JournalPeek, closing_time
from vis.disk.files import SessionFiles, parse_object
from vis.disk.locate import JOURNAL, MAIN
from vis.disk.state import describe, read_stored_state

# Most answers are in the smallest window. A larger one is read only if needed.
_WINDOWS = (2 * 1024, 16 * 1024, 128 * 1024, 1024 * 1024)


def peek(files: SessionFiles, path: str, size: int) -> JournalPeek:
    windows = _Windows(files, path, size)
    return JournalPeek(windows.first_records, map(_record, windows.last_lines()))


def last_active(session: str, journal_sizes: Mapping[str, int]) -> int:
    """Return the time of the session's last record in epoch ms, or else a time from its state or header.

    File times are the last resort, as they may only say when the session was copied.
    """
    files = SessionFiles(session)
    times = [_last_time(files, f"agents/{name}/{JOURNAL}", size) for name, size in journal_sizes.items()]
    if recorded := max(times, default=0):
        return recorded
    state, main = describe(read_stored_state(files), {}), f"agents/{MAIN}/{JOURNAL}"
    file_times = (modified_at(f"{session}/{name}") for name in (main, "state.json", "."))
    stated = (
        state.updated_at or state.created_at or peek(files, main, journal_sizes.get(MAIN, 0)).created_at()
    )
    return stated or next(filter(None, file_times), 0)


def modified_at(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns // 1_000_000
    except OSError:
        return 0


def _last_time(files: SessionFiles, path: str, size: int) -> int:
    with suppress(OSError):
        if time := closing_time(files.read_found(path, max(0, size - CLOSING_BYTES), CLOSING_BYTES)):
            return time
    return peek(files, path, size).last_time()


class _Windows:
    """The lines at both ends of a file, read in windows of growing size."""

    def __init__(self, files: SessionFiles, path: str, size: int) -> None:
        self._files = files
        self._path = path
        self._size = size

    @cached_property
    def _smallest_windows(self) -> dict[tuple[int, int], bytes]:
        """The first and the last window. Opening the file is the main cost, so both are read at once."""
        window, last_start = _WINDOWS[0], max(0, self._size - _WINDOWS[0])
        try:
            with self._files.open(self._path) as file:
                first = os.read(file.fileno(), window)
                os.lseek(file.fileno(), last_start, os.SEEK_SET)
                last = os.read(file.fileno(), self._size - last_start)
        except OSError:
            return {}
        return {(0, window): first, (last_start, self._size): last}

    def _read(self, start: int, end: int) -> bytes:
        if (known := self._smallest_windows.get((start, end))) is not None:
            return known
        try:
            return self._files.read_bytes(self._path, start=start, limit=end - start) or b""
        except OSError:
            return b""

    def first_records(self, containing: bytes) -> Iterator[Json]:
        start = 0
        for window in _WINDOWS:
            data = self._read(start, window)
            lines = data.split(b"\n")
            cut = lines.pop() if window < self._size else b""
            yield from filter(None, (_record(line) for line in lines if containing in line and line.strip()))
            if window >= self._size:
                return
            start += len(data) - len(cut)

    def last_lines(self) -> Iterator[bytes]:
        """Yield the last lines, newest first."""
        end = self._size
        for window in _WINDOWS:
            start = max(0, self._size - window)
            data = self._read(start, end)
            lines = data.split(b"\n")
            # JSON holds no NUL, so a line with one is known to be damaged before its start is seen.
            cut = lines.pop(0) if start and b"\0" not in lines[0] else b""
            yield from filter(bytes.strip, reversed(lines))
            if not start:
                return
            end = start + len(cut)


def _record(line: bytes) -> Json | None:
    value = parse_object(line.removeprefix(BOM_UTF8).decode(errors="replace"))
    return value if value and type(value.get("type")) is str else None
