"""Reads files inside a session directory, and refuses paths and links that lead out of it."""

import errno
import os
import re
from pathlib import Path
from stat import S_ISLNK, S_ISREG
from typing import BinaryIO

import orjson

from transcript.values import Json

MAX_SIDE_FILE_BYTES = 256 * 1024 * 1024
"""The most that is read at once from a file other than a journal."""

_WINDOWS = os.name == "nt"
# The file may be swapped for a FIFO or a link between the check and the opening.
_OPEN_FLAGS = os.O_RDONLY | sum(
    getattr(os, flag, 0) for flag in ("O_NONBLOCK", "O_NOFOLLOW", "O_NOCTTY", "O_BINARY")
)
_AGENT_FOLDERS = "blobs|cron|file-history|plan|plans|tasks|tool-results"
_RECORDED_SUFFIXES = (
    rf".*(?:^|/)(agents/[^/]+/(?:{_AGENT_FOLDERS})/.+)",
    r".*/sessions/[^/]+/[^/]+/(tasks/.+)",
    r".*(?:^|/)(agents/.+)",
    r".*(?:^|/)(tasks/.+)",
)


class SessionFiles:
    """The files under `root`, named by relative POSIX paths."""

    def __init__(self, root: Path | str) -> None:
        self.directory = os.fspath(root)
        """`root` as a string, since making a Path for each of thousands of sessions is slow."""

    @property
    def root(self) -> Path:
        return Path(self.directory)

    def open(self, relative: str, buffering: int = -1) -> BinaryIO:
        """Open a file for reading. Raises OSError for anything but a regular file inside the session."""
        return open(self._open_descriptor(relative)[0], "rb", buffering)

    def stat(self, relative: str) -> os.stat_result | None:
        try:
            return self._resolve(relative)[1]
        except OSError:
            return None

    def names(self, relative: str) -> list[str]:
        try:
            return sorted(os.listdir(self._resolve(relative)[0]))
        except OSError:
            return []

    def stat_in_each(self, folder: str, name: str) -> dict[str, os.stat_result]:
        """`stat` of `<folder>/*/<name>` by subfolder, with one system call each where there are no links."""
        try:
            with os.scandir(self._resolve(folder)[0]) as listing:
                entries = list(listing)
        except OSError:
            return {}
        found = {}
        for entry in entries:
            try:
                status = os.lstat(f"{entry.path}/{name}")
                if _WINDOWS or entry.is_symlink() or S_ISLNK(status.st_mode):
                    status = self._resolve(f"{folder}/{entry.name}/{name}")[1]
            except OSError:
                continue
            found[entry.name] = status
        return found

    def read_found(self, relative: str, start: int, limit: int) -> bytes:
        """Bytes of a file that `stat_in_each` has just found, with no second check. Raises OSError."""
        descriptor = os.open(f"{self.directory}/{relative}", _OPEN_FLAGS)
        try:
            if start:
                os.lseek(descriptor, start, os.SEEK_SET)
            return os.read(descriptor, limit)
        finally:
            os.close(descriptor)

    def is_unreadable(self, relative: str) -> bool:
        """Whether opening it fails for another reason than that it is absent."""
        try:
            self.open(relative).close()
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        return False

    def read_bytes(self, relative: str, *, start: int = 0, limit: int | None = None) -> bytes | None:
        """At most `limit` bytes from `start`, or None if the file is absent or refused.

        Raises OSError where that would be more than MAX_SIDE_FILE_BYTES.
        """
        try:
            descriptor, size = self._open_descriptor(relative)
        except OSError:
            return None
        with open(descriptor, "rb", buffering=0) as file:
            wanted = max(0, size - start if limit is None else min(limit, size - start))
            if wanted > MAX_SIDE_FILE_BYTES:
                raise OSError(
                    errno.EFBIG, f"larger than the limit of {MAX_SIDE_FILE_BYTES >> 20} MB", relative
                )
            if start:
                file.seek(start)
            return file.read(wanted)

    def read_text(self, relative: str, *, start: int = 0, limit: int | None = None) -> str | None:
        data = self.read_bytes(relative, start=start, limit=limit)
        return None if data is None else data.decode("utf-8-sig", errors="replace")

    def read_json(self, relative: str) -> Json | None:
        """Return the JSON object in a file, or None if that fails for any reason."""
        try:
            text = self.read_text(relative)
        except OSError:
            return None
        return parse_object(text) if text else None

    @staticmethod
    def reroot(recorded_path: str) -> str | None:
        """Convert a path from the recording machine to a relative path in this copy of the session."""
        path = recorded_path.replace("\\", "/")
        for pattern in _RECORDED_SUFFIXES:
            if found := re.fullmatch(pattern, path):
                return None if ".." in found[1].split("/") else found[1]
        return None

    def _open_descriptor(self, relative: str) -> tuple[int, int]:
        path, status = self._resolve(relative)
        if S_ISREG(status.st_mode):
            descriptor = os.open(path, _OPEN_FLAGS)
            status = os.fstat(descriptor)
            if S_ISREG(status.st_mode):
                return descriptor, status.st_size
            os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file", relative)

    def _resolve(self, relative: str) -> tuple[str, os.stat_result]:
        parts = relative.split("/")
        if relative.startswith("/") or ".." in parts or (_WINDOWS and ("\\" in relative or ":" in relative)):
            raise _leads_out(relative)
        path = self.directory
        try:
            for part in parts:
                path = f"{path}/{part or '.'}"
                status = self._lstat(path)
                if S_ISLNK(status.st_mode) or (_WINDOWS and getattr(status, "st_reparse_tag", None)):
                    return self._resolve_link(relative)
        except ValueError:
            raise OSError(errno.EINVAL, "not a valid file name", relative) from None
        return path, status

    def _lstat(self, path: str) -> os.stat_result:
        return os.lstat(path)

    def _resolve_link(self, relative: str) -> tuple[str, os.stat_result]:
        target = os.path.realpath(self.root / relative)
        if not Path(target).is_relative_to(os.path.realpath(self.root)):
            raise _leads_out(relative)
        # A loop of links leaves `target` unresolved; asking through the original path reports it.
        return target, os.stat(self.root / relative)


class PassingFiles(SessionFiles):
    """Session files for a single pass: each path's status and each folder's listing is cached."""

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self._statuses: dict[str, os.stat_result] = {}
        self._names: dict[str, list[str]] = {}

    def names(self, relative: str) -> list[str]:
        if relative not in self._names:
            self._names[relative] = super().names(relative)
        return self._names[relative]

    def _lstat(self, path: str) -> os.stat_result:
        if path not in self._statuses:
            self._statuses[path] = os.lstat(path)
        return self._statuses[path]


class LoneFile(SessionFiles):
    """A journal outside any session directory. Its neighbours are unrelated, so they stay hidden."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.parent)
        self._name = path.name

    def _resolve(self, relative: str) -> tuple[str, os.stat_result]:
        if relative != self._name:
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), relative)
        return super()._resolve(relative)


def stamp_of(path: str) -> tuple[int, int] | None:
    """A file's time and size, to tell cheaply that it has changed."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def parse_object(text: str) -> Json | None:
    """The JSON object in `text`, with U+FFFD for the lone surrogates that cutting an emoji leaves."""
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        from transcript.wire.damage import parse_refused  # `list` starts without it

        try:
            value = parse_refused(text)
        except (ValueError, RecursionError):
            return None
    return value if type(value) is dict else None


def _leads_out(relative: str) -> OSError:
    return OSError(errno.EACCES, "leads out of the session directory", relative)
