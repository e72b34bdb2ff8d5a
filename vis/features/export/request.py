"""What an export is asked to do. It loads quickly, so that a wrong request is refused at once."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

from vis.disk.errors import SessionError
from vis.disk.locate import SessionSource
from vis.features.masking.privacy import Privacy

"""Called with the current stage and the share of it that is done. It may raise to cancel the export."""

Format = Literal["html", "markdown", "zip", "otlp"]
FORMATS: dict[str, Format] = {
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".markdown": "markdown",
    ".zip": "zip",
    ".json": "otlp",
}
"""The format for each file suffix."""

NOUNS = {
    "assignment": "secret-named value",
    "chosen": "chosen text",
    "doubtful": "doubtful string",
    "generated": "random-looking value",
    "header": "header value",
    "private_key": "private key",
    "provider_key": "provider key",
    "secret_file": "secret-file value",
    "url_password": "URL password",
    "user_name": "user name",
}
"""What messages call each kind of secret."""
STANDARD_OUTPUT = Path("-")


class ExportScope(NamedTuple):
    """The turns to export. The default is the whole session, undone branches included."""

    branch: str | None = None
    turns: tuple[int, int] | None = None
    """The main agent's first and last, by ordinal."""

    @property
    def is_whole(self) -> bool:
        return self == ExportScope()


class ExportRequest(NamedTuple):
    path: Path
    format: Format
    scope: ExportScope = ExportScope()
    privacy: Privacy = Privacy()
    overwrite: bool = False


def refuse_target(source: SessionSource, request: ExportRequest) -> None:
    if request.path == STANDARD_OUTPUT:
        return
    path, real = request.path, Path(os.path.realpath(request.path))
    is_inside = not source.loose and real.is_relative_to(source.files.root.resolve())
    if is_inside or real == Path(source.argument).resolve():
        raise SessionError(f"{path} is part of the session, which an export never changes")
    if not path.parent.is_dir():
        raise SessionError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise SessionError(f"{path} is not a regular file")
    if os.path.lexists(path) and not request.overwrite:
        raise SessionError(f"{path} exists; give --force to overwrite it")
