"""Creates a private folder atomically: it appears complete or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path

from vis.disk.replace import DRAFT, abandoned_drafts, retry_while_open, sync_folder

_SYNCS_AT_ONCE = 16
"""Parallel syncs are faster, because the disk commits them together."""


def private_opener(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


class NewFolder:
    """A folder that is built in `draft_parent`, and renamed to `target` if the `with` block succeeds."""

    def __init__(self, target: Path, draft_parent: Path) -> None:
        self._target = target
        _make_private(draft_parent)
        for abandoned in abandoned_drafts(draft_parent, ""):
            shutil.rmtree(abandoned, ignore_errors=True)
        self._draft = Path(tempfile.mkdtemp(prefix=f"{DRAFT}{os.getpid()}.", dir=draft_parent))
        self._folders = {self._draft}
        self._files: list[Path] = []

    def __enter__(self) -> "NewFolder":
        return self

    def write(self, relative: str, content: Iterable[bytes]) -> None:
        path = self._draft / relative
        self._folders.update(_make_private(path.parent))
        with open(path, "xb", opener=private_opener) as file:
            file.writelines(content)
        self._files.append(path)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._finish()
        finally:
            shutil.rmtree(self._draft, ignore_errors=True)

    def _finish(self) -> None:
        with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
            list(chain(pool.map(_sync_file, self._files), pool.map(sync_folder, self._folders)))
        _make_private(self._target.parent)
        retry_while_open(os.rename, self._draft, self._target)
        with suppress(OSError):  # if a power cut loses the rename, there is no folder at all
            sync_folder(self._target.parent)


def _sync_file(path: Path) -> None:
    with open(path, "r+b") as file:
        os.fsync(file.fileno())


def _make_private(folder: Path) -> list[Path]:
    """Create a folder and its parents for the owner only. Return those that were missing."""
    missing = [] if folder.is_dir() else [each for each in (folder, *folder.parents) if not each.is_dir()]
    for each in reversed(missing):
        each.mkdir(0o700, exist_ok=True)
    return missing
