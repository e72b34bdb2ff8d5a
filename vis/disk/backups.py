"""The copies that Kimi Code keeps of edited files. They are found by hash, as their names are reused."""

from hashlib import sha256

from vis.disk.files import SessionFiles

_FOLDER = "agents/main/file-history"
_LARGEST = 4 << 20


class Backups:
    def __init__(self, files: SessionFiles) -> None:
        self._files = files
        self._by_size: dict[int, list[tuple[str, int]]] | None = None
        self._digests: dict[tuple[str, int], str] = {}

    def look_again(self) -> None:
        self._by_size = None

    def find(self, digest: str, size: int) -> bytes | None:
        for name, modified in self._listing().get(size, ()):
            if self._digests.get((name, modified), digest) == digest:
                data = self._files.read_bytes(name, limit=_LARGEST) or b""
                found = self._digests[name, modified] = sha256(data).hexdigest()
                if found == digest:
                    return data
        return None

    def _listing(self) -> dict[int, list[tuple[str, int]]]:
        if (by_size := self._by_size) is None:
            by_size = {}
            for name in (f"{_FOLDER}/{each}" for each in self._files.names(_FOLDER)):
                if status := self._files.stat(name):
                    by_size.setdefault(status.st_size, []).append((name, status.st_mtime_ns))
            self._by_size = by_size
        return by_size
