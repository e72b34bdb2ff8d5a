"""A private copy of a session's files, so that every pass of an export reads the same bytes."""

import io
import shutil
from hashlib import file_digest
from typing import Any, BinaryIO

from transcript.values import Json
from vis.disk.files import MAX_SIDE_FILE_BYTES, parse_object

_BUFFER = 1 << 16


class FileSnapshot:
    """Stores the files end to end in one temporary file, which is much faster than a tree of folders."""

    def __init__(self, store: BinaryIO) -> None:
        self.size = 0
        self._store = store
        self._places: dict[str, range] = {}

    @property
    def paths(self) -> list[str]:
        return list(self._places)

    def add(self, path: str, file: BinaryIO) -> None:
        start = self._store.seek(self.size)
        shutil.copyfileobj(file, self._store)
        self.size = self._store.tell()
        self._places[path] = range(start, self.size)

    def size_of(self, path: str) -> int:
        return len(self._places[path])

    def open(self, path: str) -> BinaryIO:
        return io.BufferedReader(_RangeReader(self._store, self._places[path]), _BUFFER)

    def hash_of(self, path: str) -> str:
        return file_digest(_RangeReader(self._store, self._places[path]), "sha256").hexdigest()

    def start_of(self, path: str, limit: int) -> str:
        with self.open(path) as file:
            return file.read(min(limit, self.size_of(path))).decode("utf-8-sig", errors="replace")

    def read_json(self, path: str) -> Json | None:
        """The object in a file that is named as JSON, if it has one."""
        if not path.endswith(".json") or self.size_of(path) > MAX_SIDE_FILE_BYTES:
            return None
        return parse_object(self.start_of(path, MAX_SIDE_FILE_BYTES))


class _RangeReader(io.RawIOBase):
    def __init__(self, store: BinaryIO, place: range) -> None:
        self._store = store
        self._left = place

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._store.seek(self._left.start)
        data = self._store.read(min(len(buffer), len(self._left)))
        buffer[: len(data)] = data
        self._left = self._left[len(data) :]
        return len(data)
