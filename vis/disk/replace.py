"""Replacing a file so that a kill or a full disk at any point leaves the original whole."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, TypeVarTuple

import psutil

_CHUNK = 1 << 20
_NAME_KEPT = 50
"""Characters of a file's name in that of its draft, which must fit in 255 bytes."""
DRAFT = ".tmp.kimi-vis."
_RETRY_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.8) if os.name == "nt" else ()
_Arguments = TypeVarTuple("_Arguments")


def retry_while_open(action: Callable[[*_Arguments], object], *arguments: *_Arguments) -> None:
    """Run an action that renames or removes a file. Windows refuses that while any program has it open."""
    for pause in _RETRY_PAUSES:
        with suppress(PermissionError):
            action(*arguments)
            return
        time.sleep(pause)
    action(*arguments)


def read_span(file: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
    file.seek(start)
    for offset in range(start, stop, _CHUNK):
        yield file.read(min(_CHUNK, stop - offset))


def replace_with_backup(
    path: Path, original: Iterable[bytes], content: Iterable[bytes], check: Callable[[], None]
) -> Path:
    """Replace a file, and return its backup. `check` runs at the last moment, and can raise to cancel."""

    def check_and_replace() -> None:
        check()
        os.replace(draft, path)

    remove_abandoned_drafts(path)
    with ExitStack() as cleanup:
        draft = write_draft(path, content, cleanup)
        os.utime(draft)
        copy = write_draft(path, original, cleanup)
        backup = _claim_backup_name(path)
        try:
            retry_while_open(os.replace, copy, backup)
            sync_folder(path.parent)
            retry_while_open(check_and_replace)
        finally:
            # Check the disk, because a signal may arrive just after the replacement.
            if draft.exists():
                backup.unlink()
    # The repair is done. If a power cut loses the rename, the complete original is back.
    with suppress(OSError):
        sync_folder(path.parent)
    return backup


def remove_abandoned_drafts(path: Path) -> None:
    for abandoned in abandoned_drafts(path.parent, path.name[:_NAME_KEPT]):
        abandoned.unlink(missing_ok=True)


def write_draft(
    beside: Path, content: Iterable[bytes], cleanup: ExitStack, *, mode: int | None = None
) -> Path:
    """Write and sync a draft.

    It gets the owner, permissions and times of `beside`, unless `mode` is given.
    """
    prefix = f"{beside.name[:_NAME_KEPT]}{DRAFT}{os.getpid()}."
    descriptor, name = tempfile.mkstemp(prefix=prefix, dir=beside.parent)
    draft = Path(name)
    cleanup.callback(draft.unlink, missing_ok=True)
    with open(descriptor, "wb") as file:
        for piece in content:
            if piece == bytes(len(piece)):
                file.seek(len(piece), os.SEEK_CUR)  # gigabytes of NULs need no room
            else:
                file.write(piece)
        file.truncate()
        if mode is None:
            wanted, made = beside.stat(), os.fstat(descriptor)
            if (wanted.st_uid, wanted.st_gid) != (made.st_uid, made.st_gid):
                os.fchown(descriptor, wanted.st_uid, wanted.st_gid)
            shutil.copystat(beside, draft)
        else:
            draft.chmod(mode)
        os.fsync(descriptor)
    return draft


def _claim_backup_name(path: Path) -> Path:
    """Reserve a backup name.

    Never `.bak`: while that exists, Kimi Code truncates a journal without a copy.
    """
    numbers = count(1)
    while True:
        backup = path.with_name(f"{path.name}.before-repair-{next(numbers)}")
        with suppress(FileExistsError):
            backup.touch(0o600, exist_ok=False)
            return backup


def sync_folder(folder: Path) -> None:
    if os.name == "nt":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def abandoned_drafts(folder: Path, name: str) -> list[Path]:
    """Find the drafts left by processes that were killed."""
    pattern = re.compile(rf"{re.escape(name + DRAFT)}([0-9]{{1,9}})\.\w+")
    drafts = ((each, pattern.fullmatch(each.name)) for each in folder.iterdir())
    return [each for each, found in drafts if found and not psutil.pid_exists(int(found[1]))]
