"""One export, from the session to the finished file."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from vis.disk.errors import SessionError
from vis.disk.liveness import Presence, read_presence, wall_clock
from vis.disk.locate import SessionSource, locate
from vis.features.export.clean_copy import CleanCopy
from vis.features.export.request import Progress, Request, refuse_target
from vis.features.export.selection import Selection
from vis.features.export.zip_file import BACKUP, manifest_of, write_excerpt, write_zip
from vis.render import figures
from vis.session.session import Session

_FILES_NAMED = 3
_BUFFER = 1 << 20


class Outcome(NamedTuple):
    headline: str
    masked: dict[str, int]
    """By kind, how many different values."""
    remarks: list[str]
    """What was done for privacy, in sentences."""


def export(
    source: SessionSource, request: Request, progress: Progress = lambda stage, share: None
) -> Outcome:
    """Raises SessionError or OSError, and then leaves no file."""
    refuse_target(source, request)
    with (
        tempfile.TemporaryDirectory(prefix="kimi-vis-") as workplace,
        tempfile.TemporaryFile() as store,
        _finished_or_none(request) as file,
    ):
        directory = Path(workplace, "clean")
        copy = CleanCopy(source, manifest_of(source, wall_clock()), store, request.privacy, progress)
        if request.format == "zip" and request.scope.is_whole:
            write_zip(copy.files(), file, directory)
            remarks = list(_remarks(copy, request))
        else:
            copy.write_to(directory)
            store.close()
            remarks = list(_remarks(copy, request))
            _draw(Selection(_opened(directory, source), request.scope), request, remarks, file, progress)
    headline = f"Wrote {request.path.absolute()} ({figures.size(request.path.stat().st_size)})."
    return Outcome(headline, dict(sorted(copy.scrubber.counts.items())), remarks)


def _draw(
    selection: Selection, request: Request, remarks: list[str], file: BinaryIO, progress: Progress
) -> None:
    """Each format loads only its own libraries."""
    if request.format == "zip":
        write_excerpt(selection, file, progress)
    elif request.format == "otlp":
        from vis.features.export.otlp import write_otlp

        write_otlp(selection, file, progress)
    else:
        from vis.features.export.pages.document import Document

        if request.format == "html":
            from vis.features.export.pages.html_page import html_page as page
        else:
            from vis.features.export.pages.markdown_page import markdown_page as page
        document = Document(selection, remarks, progress, images=request.privacy.images)
        file.writelines(map(str.encode, page(document)))


def _opened(directory: Path, source: SessionSource) -> Session:
    """The copy has no presence files, so it is told whether the original is known to have stopped."""
    clean = locate(str(directory), directory)
    presence = read_presence(source)
    if presence is Presence.STOPPED:
        clean = clean._replace(cleanup=lambda: None)
    return Session(clean, assume_running=presence is Presence.RUNNING)


@contextmanager
def _finished_or_none(request: Request) -> Iterator[BinaryIO]:
    """A draft that only its owner can read, which takes the file's name once it is whole."""
    path = request.path
    try:
        descriptor, draft = tempfile.mkstemp(prefix=".kimi-vis-", suffix=".part", dir=path.parent)
    except OSError as error:
        raise SessionError(f"cannot write {path}: {error.strerror}") from error
    try:
        with open(descriptor, "wb", _BUFFER) as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        if os.path.lexists(path) and not request.overwrite:
            raise SessionError(f"{path} was made by something else meanwhile, and has been left as it is")
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _remarks(copy: CleanCopy, request: Request) -> Iterator[str]:
    counts = sorted(copy.scrubber.counts.items())
    if request.privacy.no_text:
        yield "Only the structure is kept: every text is a stand-in such as text-12."
    elif request.privacy.keep_secrets:
        yield "Secrets are not masked."
    else:
        masked = ", ".join(figures.count(count, _NOUNS[kind]) for kind, count in counts)
        yield f"Masked {masked}." if masked else "Found no secrets to mask."
        yield "Detection can miss things: read it before you share it."
    if request.privacy.images:
        yield "Images are included, and were not checked."
    elif copy.scrubber.has_dropped_media:
        yield "Images are left out, as they cannot be checked."
    if request.format == "zip" and not request.privacy.no_text and any(map(BACKUP.match, copy.paths)):
        yield "File backups are left out, as by Kimi Code's own export, so some diffs may not be exact."
    if request.format == "zip" and (files := [copy.scrubber.text(path) for path in copy.left_out]):
        names = ", ".join(files[:_FILES_NAMED]) + ", …" * (len(files) > _FILES_NAMED)
        yield f"Left out {figures.count(len(files), 'file')} that could not be read as text: {names}."


_NOUNS = {
    "assignment": "secret-named value",
    "header": "header value",
    "private_key": "private key",
    "provider_key": "provider key",
    "secret_file": "secret-file value",
    "url_password": "URL password",
    "user_name": "user name",
}
