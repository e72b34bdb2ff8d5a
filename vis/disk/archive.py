"""Unpacking an exported session into a private temporary folder."""

import atexit
import os
import re
import shutil
import struct
import zipfile
from pathlib import Path, PureWindowsPath

from vis.disk.errors import SessionError
from vis.disk.scratch import new_scratch_folder

MAX_UNPACKED_BYTES = 8 * 1024**3
MAX_ENTRIES = 100_000

_ENCRYPTED_FLAG = 0x1
_ZIP64_END = struct.Struct("<4s28xQ")
_END_RECORDS_BYTES = 66 * 1024  # the end records, and a comment of the greatest length
_SESSIONS_NAMED = 3
_SESSION_FILES = (r"agents/[^/]+/wire\.jsonl", r"(?:session-meta/)?state\.json|context\.jsonl")
"""Files that mark a session's folder, the most reliable first."""


class Unpacked:
    """The content of a zip, on disk until `remove` is called or the process exits."""

    def __init__(self, archive: Path) -> None:
        self._folder = new_scratch_folder()
        atexit.register(self.remove)
        try:
            inside = _session_folder(archive, _unpack(archive, self._folder))
        except BaseException:
            self.remove()
            raise
        self.root = self._folder / inside
        self.top_folder = self.root.name if inside else None

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        atexit.unregister(self.remove)


def _unpack(archive: Path, folder: Path) -> list[str]:
    """Unpack into a folder, and return the relative paths of the files."""
    try:
        _refuse_too_many(archive, _declared_entry_count(archive))
        with zipfile.ZipFile(archive) as packed:
            files = _checked_files(archive, packed.infolist())
            for entry, relative in files:
                target = folder / relative
                target.parent.mkdir(parents=True, exist_ok=True)
                with packed.open(entry) as source, target.open("wb") as sink:
                    shutil.copyfileobj(source, sink, 1024 * 1024)
    except SessionError:
        raise
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SessionError(f"cannot unpack {archive}: {reason}") from error
    except Exception as error:  # each decompressor has its own, and a Python may lack any of them
        raise SessionError(f"{archive} is a damaged zip: {str(error) or 'it ends too soon'}") from error
    return [relative for _, relative in files]


def _declared_entry_count(archive: Path) -> int:
    """Read the entry count from a zip64 end record, because `zipfile` loads every entry before giving it."""
    with archive.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _END_RECORDS_BYTES))
        ending = file.read()
    locator = ending.rfind(b"PK\x05\x06") - 20
    record = locator - 56
    if record < 0 or not ending.startswith(b"PK\x06\x07", locator):
        return 0
    signature, count = _ZIP64_END.unpack_from(ending, record)
    return int(count) if signature == b"PK\x06\x06" else 0


def _refuse_too_many(archive: Path, count: int) -> None:
    if count > MAX_ENTRIES:
        raise SessionError(f"{archive} has {count:,} entries; the limit is {MAX_ENTRIES:,}")


def _checked_files(archive: Path, entries: list[zipfile.ZipInfo]) -> list[tuple[zipfile.ZipInfo, str]]:
    _refuse_too_many(archive, len(entries))
    # `zipfile` never yields more than an entry's declared size, so a lie about it gains nothing.
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise SessionError(f"{archive} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB")
    files = []
    for entry in entries:
        if entry.flag_bits & _ENCRYPTED_FLAG:
            raise SessionError(f"{archive} is encrypted; unpack it and open the folder")
        # Windows rules know both slashes and drive letters, so they are the stricter ones everywhere.
        path = PureWindowsPath(entry.filename)
        if path.anchor or ".." in path.parts or any(PureWindowsPath(part).drive for part in path.parts):
            raise SessionError(f"{archive} has an entry that leads out of it: {entry.filename}")
        if path.parts and not entry.filename.endswith(("/", "\\")):
            files.append((entry, path.as_posix()))
    return files


def _session_folder(archive: Path, files: list[str]) -> str:
    """Return the folder of the zip's one session, at any depth. Other files are ignored."""
    for pattern in _SESSION_FILES:
        matches = map(re.compile(rf"(?!__MACOSX/)((?:[^/]+/)*?)(?:{pattern})").fullmatch, files)
        sessions: list[str] = []
        for folder in sorted({found[1] for found in matches if found}):
            if not sessions or not folder.startswith(sessions[-1]):
                sessions.append(folder)
        if len(sessions) > 1:
            named = ", ".join(sessions[:_SESSIONS_NAMED]) + (", …" if sessions[_SESSIONS_NAMED:] else "")
            raise SessionError(
                f"{archive} holds {len(sessions):,} sessions ({named}); unpack it and open one"
            )
        if sessions:
            return sessions[0]
    return ""
