"""One export, from the session to the finished file."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from vis.disk.errors import SessionError
from vis.disk.liveness import wall_clock
from vis.disk.locate import SessionSource
from vis.disk.scratch import scratch_folder
from vis.features.export.request import NOUNS, ExportRequest, refuse_target
from vis.features.export.selection import Selection
from vis.features.export.target import Target
from vis.features.export.zip_file import BACKUP, manifest_of, write_excerpt, write_zip
from vis.features.masking.clean_copy import CleanCopy
from vis.features.masking.masked_session import open_copy
from vis.features.masking.privacy import Privacy, Progress
from vis.render import figures

_FILES_NAMED = 3


class ExportOutcome(NamedTuple):
    headline: str
    paths: list[Path]
    masked: dict[str, int]
    """The number of different masked values, by kind."""
    remarks: list[str]
    """What was done for privacy, in sentences."""
    warnings: list[str]
    """Warnings about `--mask` and `--keep`. They quote the user's texts, so they stay out of the file."""


def export(
    source: SessionSource, request: ExportRequest, progress: Progress = lambda stage, share: None
) -> ExportOutcome:
    """Raises SessionError or OSError, and then leaves no file."""
    refuse_target(source, request)
    with closing(read_copy(source, request.privacy, progress)) as copy:
        return write_copy(copy, request, progress)


def read_copy(source: SessionSource, privacy: Privacy, progress: Progress) -> CleanCopy:
    """The first half of an export, after which the user can review what was found. The caller closes it."""
    with _explaining_a_full_disk():
        return CleanCopy(source, manifest_of(source, wall_clock()), privacy, progress)


def write_copy(copy: CleanCopy, request: ExportRequest, progress: Progress) -> ExportOutcome:
    copy.choose_scrubber(request.privacy)
    with _explaining_a_full_disk(), scratch_folder() as workplace, Target(request) as target:
        directory = workplace / "clean"
        if request.format == "zip" and request.scope.is_whole:
            write_zip(copy.files(), target.file, directory)
            remarks = list(_remarks(copy, request))
        else:
            copy.write_to(directory)
            copy.close()
            remarks = list(_remarks(copy, request))
            _write_format(
                Selection(open_copy(directory, copy.source), request.scope),
                request,
                remarks,
                target,
                progress,
            )
        headline = f"Wrote {target.description}."
    masked = dict(sorted(copy.scrubber.counts.items()))
    return ExportOutcome(headline, target.paths, masked, remarks, copy.unused_choices(request.privacy))


@contextmanager
def _explaining_a_full_disk() -> Iterator[None]:
    """Explain a full temporary folder. The export's own file reports its errors itself."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise SessionError(
            f"the temporary folder {tempfile.gettempdir()} is full, and an export needs room there for twice "
            "the session; free some, or set TMPDIR to another folder"
        ) from error


def _write_format(
    selection: Selection, request: ExportRequest, remarks: list[str], target: Target, progress: Progress
) -> None:
    """Write the selection. Each format imports only its own libraries."""
    if request.format == "zip":
        write_excerpt(selection, target.file, progress)
    elif request.format == "otlp":
        from vis.features.export.otlp import otlp_requests

        target.write_parts(otlp_requests(selection, progress))
    else:
        from vis.features.export.pages.document import PageDocument

        if request.format == "html":
            from vis.features.export.pages.html_page import html_page as page
        else:
            from vis.features.export.pages.markdown_page import markdown_page as page
        document = PageDocument(selection, remarks, progress, privacy=request.privacy)
        target.file.writelines(map(str.encode, page(document)))


def _remarks(copy: CleanCopy, request: ExportRequest) -> Iterator[str]:
    counts = sorted(copy.scrubber.counts.items())
    if request.privacy.no_text:
        yield "Only the structure is kept: every text is a stand-in such as text-12."
    elif request.privacy.keep_secrets:
        yield "Secrets are not masked."
    else:
        masked = ", ".join(figures.count(count, NOUNS[kind]) for kind, count in counts)
        yield f"Masked {masked}." if masked else "Found no secrets to mask."
        yield "Detection can miss things: read it before you share it."
    if request.privacy.images:
        yield "Images are included, and were not checked."
    elif copy.scrubber.has_dropped_media:
        yield "Images are left out, as they cannot be checked."
    if request.format == "zip" and not request.privacy.no_text and any(map(BACKUP.match, copy.paths)):
        yield "File backups are left out, as by Kimi Code's own export, so some diffs may not be exact."
    if request.format == "zip" and (files := [copy.scrubber.text(path) for path in copy.left_out]):
        names = ", ".join(files[:_FILES_NAMED]) + (", …" if len(files) > _FILES_NAMED else "")
        yield f"Left out {figures.count(len(files), 'file')} that could not be read as text: {names}."
