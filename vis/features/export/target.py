"""Where an export goes: a file that appears only once it is whole, or standard output."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from vis.disk.errors import SessionError
from vis.disk.replace import DRAFT, abandoned_drafts
from vis.features.export.request import STANDARD_OUTPUT, Request
from vis.kit.output import write

_BUFFER = 1 << 20


def finished_or_none(request: Request) -> AbstractContextManager[BinaryIO]:
    return _piped() if request.path == STANDARD_OUTPUT else _drafted(request.path, request.overwrite)


@contextmanager
def _piped() -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        with _blaming("to standard output"):
            write(iter(partial(file.read, _BUFFER), b""))


@contextmanager
def _drafted(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """A draft that only its owner can read, which takes the file's name once it is whole."""
    with suppress(OSError):
        for abandoned in abandoned_drafts(path.parent, ".export"):
            abandoned.unlink()
    with _blaming(path):
        descriptor, draft = tempfile.mkstemp(prefix=f".export{DRAFT}{os.getpid()}.", dir=path.parent)
    try:
        with io.BufferedWriter(_Draft(descriptor, path), _BUFFER) as file:
            yield file
            file.flush()
            with _blaming(path):
                os.fsync(descriptor)
        if os.path.lexists(path) and not overwrite:
            raise SessionError(f"{path} was made by something else meanwhile, and has been left as it is")
        with _blaming(path):
            os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


class _Draft(io.FileIO):
    """A failed write names the export, as the temporary folder may be on another disk."""

    def __init__(self, descriptor: int, path: Path) -> None:
        super().__init__(descriptor, "wb")
        self._path = path

    def write(self, data: Any) -> int:
        with _blaming(self._path):
            return super().write(data)


@contextmanager
def _blaming(target: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SessionError(f"cannot write {target}: {error.strerror}") from error
