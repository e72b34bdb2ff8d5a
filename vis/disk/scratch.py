"""Private temporary folders. One that a killed process left is removed when the next is made."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vis.disk.replace import DRAFT, abandoned_drafts

_NAME = "scratch"


def new_scratch_folder() -> Path:
    """Create a private temporary folder. The caller must remove it."""
    with suppress(OSError):
        for abandoned in abandoned_drafts(Path(tempfile.gettempdir()), _NAME):
            shutil.rmtree(abandoned, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=f"{_NAME}{DRAFT}{os.getpid()}."))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = new_scratch_folder()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
