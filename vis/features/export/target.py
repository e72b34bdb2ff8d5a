"""Where an export goes: a file that appears only once it is whole, or standard output."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from vis.disk.errors import SessionError
from vis.disk.replace import DRAFT, abandoned_drafts
from vis.features.export.request import STANDARD_OUTPUT, ExportRequest
from vis.kit.output import write
from vis.render import figures

_BUFFER = 1 << 20
_HEAD_BYTES = 128


class Target(ExitStack):
    """The export's file, and its further parts if it has any. None appears before all are written."""

    def __init__(self, request: ExportRequest) -> None:
        super().__init__()
        self.paths = [request.path]
        self._is_piped = request.path == STANDARD_OUTPUT
        self._overwrite = request.overwrite
        self._files = [
            self.enter_context(_piped() if self._is_piped else _drafted(request.path, self._overwrite))
        ]

    @property
    def file(self) -> BinaryIO:
        return self._files[-1]

    @property
    def description(self) -> str:
        size, (first, *more) = figures.size(sum(file.tell() for file in self._files)), self.paths
        others = f" and {figures.count(len(more), 'more part')}, up to {more[-1].name}" if more else ""
        return f"{'to standard output' if self._is_piped else first.absolute()}{others} ({size})"

    def write_parts(self, parts: Iterable[bytes]) -> None:
        """Give each later part a file of its own, such as `name.part2.json`. A pipe gets them all."""
        first = self.paths[0]
        for number, part in enumerate(parts, 1):
            if number > 1 and not self._is_piped:
                path = first.with_stem(f"{first.stem}.part{number}")
                if os.path.lexists(path) and not (self._overwrite and _begins_alike(path, part)):
                    raise SessionError(f"this export needs {path} for its next part, but that file exists")
                self.paths.append(path)
                self._files.append(self.enter_context(_drafted(path, self._overwrite)))
            self.file.write(part)


def _begins_alike(path: Path, part: bytes) -> bool:
    """Whether a file is a part of an earlier export. No other file that the user did not name is replaced."""
    with _write_errors_named(path), path.open("rb") as file:
        return file.read(_HEAD_BYTES) == part[:_HEAD_BYTES]


@contextmanager
def _piped() -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        with _write_errors_named("to standard output"):
            write(iter(partial(file.read, _BUFFER), b""))


@contextmanager
def _drafted(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """A draft that only its owner can read, which takes the file's name once it is whole."""
    with suppress(OSError):
        for abandoned in abandoned_drafts(path.parent, ".export"):
            abandoned.unlink()
    with _write_errors_named(path):
        descriptor, draft = tempfile.mkstemp(prefix=f".export{DRAFT}{os.getpid()}.", dir=path.parent)
    try:
        with io.BufferedWriter(_Draft(descriptor, path), _BUFFER) as file:
            yield file
            file.flush()
            with _write_errors_named(path):
                os.fsync(descriptor)
        if os.path.lexists(path) and not overwrite:
            raise SessionError(f"{path} was made by something else meanwhile, and has been left as it is")
        with _write_errors_named(path):
            os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


class _Draft(io.FileIO):
    """A failed write names the export, as the temporary folder may be on another disk."""

    def __init__(self, descriptor: int, path: Path) -> None:
        super().__init__(descriptor, "wb")
        self._path = path

    def write(self, data: Any) -> int:
        with _write_errors_named(self._path):
            return super().write(data)


@contextmanager
def _write_errors_named(target: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SessionError(f"cannot write {target}: {error.strerror}") from error
