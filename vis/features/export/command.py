"""`kimi-vis export`: a session as one file, with its secrets masked."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from transcript.values import without_surrogates
from vis.disk.locate import SessionSource
from vis.features.export.request import (
    FORMATS,
    STANDARD_OUTPUT,
    ExportRequest,
    ExportScope,
    Format,
)
from vis.features.masking.privacy import Privacy, Progress
from vis.kit import options
from vis.kit.opening import open_session
from vis.kit.output import is_terminal, print_json, print_rows, terminal_width, warn, write
from vis.render import figures
from vis.render.sanitise import one_line

_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_LINES = 2


@click.command("export", short_help="Write a session to one file, with secrets masked.")
@options.session
@click.option(
    "-o", "--output", "path", type=Path, metavar="FILE", help="The file to write, or - for standard output."
)
@click.option(
    "--format",
    "chosen",
    type=click.Choice(list(dict.fromkeys(FORMATS.values()))),
    help="[default: by suffix: .html, .md, .zip, .json]",
)
@click.option("--branch", metavar="NAME", help="Only this branch.  [default: all]")
@click.option("--turn", "turns", type=options.parse_turns, metavar="N|A..B", help="Only these turns.")
@click.option("--no-text", is_flag=True, help="Keep only the structure, for a bug report.")
@click.option("--keep-secrets", is_flag=True, help="Mask nothing.")
@click.option("--review", is_flag=True, help="List what would be masked and what is doubtful. Write nothing.")
@click.option("--mask", multiple=True, metavar="TEXT", help="Mask this text too. May be repeated.")
@click.option("--keep", multiple=True, metavar="TEXT", help="Do not mask this value. May be repeated.")
@click.option("--images", is_flag=True, help="Include images, which cannot be checked for secrets.")
@click.option("-f", "--force", is_flag=True, help="Overwrite FILE if it exists.")
@options.as_json
@options.home
def command(
    spec: str,
    home: Path,
    path: Path | None,
    chosen: Format | None,
    branch: str | None,
    turns: tuple[int, int] | None,
    no_text: bool,
    keep_secrets: bool,
    review: bool,
    mask: tuple[str, ...],
    keep: tuple[str, ...],
    images: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Write all agents of a session to one file: HTML, Markdown, a zip that kimi-vis opens, or OTLP spans."""
    if no_text and (keep_secrets or images):
        raise click.UsageError("--no-text goes with neither --keep-secrets nor --images")
    privacy = Privacy(keep_secrets, no_text, images, mask, keep)
    if (review or mask or keep) and not privacy.masks:
        raise click.UsageError("--review, --mask and --keep go with neither --no-text nor --keep-secrets")
    if not all(map(str.strip, mask + keep)):
        raise click.UsageError("--mask and --keep need a text that is not blank")
    if any(without_surrogates(text) != text for text in mask + keep):
        raise click.UsageError("--mask and --keep need UTF-8 text; check the terminal's encoding")
    if review:
        _review(open_session(spec, home).source, privacy, as_json)
        return
    if path is None:
        raise click.UsageError("give the file to write with -o FILE, or --review to see what would be masked")
    if not (form := chosen or FORMATS.get(path.suffix.lower())):
        raise click.UsageError(f"{path} does not end in .html, .md, .zip or .json; give --format")
    is_piped = path == STANDARD_OUTPUT
    if is_piped and (as_json or is_terminal(sys.stdout)):
        raise click.UsageError("-o - writes to a pipe or a redirected file, and does not go with --json")
    source = open_session(spec, home).source
    from vis.features.export.run import export

    request = ExportRequest(path, form, ExportScope(branch, turns), privacy, overwrite=force)
    with _progress_on_stderr() as progress:
        outcome = export(source, request, progress)
    for warning in outcome.warnings:
        warn(warning)
    lines = [one_line(line) for line in (outcome.headline, *outcome.remarks)]
    if as_json:
        paths = [str(path) for path in outcome.paths]
        print_json({"path": paths[0], "paths": paths, "masked": outcome.masked, "remarks": outcome.remarks})
    elif is_piped:
        click.echo("\n".join(lines), err=True)
    else:
        write(f"{line}\n".encode() for line in lines)


def _review(source: SessionSource, privacy: Privacy, as_json: bool) -> None:
    from vis.features.export.review_rows import review_rows
    from vis.features.export.run import read_copy

    with _progress_on_stderr() as progress, closing(read_copy(source, privacy, progress)) as copy:
        findings = copy.findings(privacy)
    if as_json:
        print_json({"findings": [each._asdict() for each in findings]})
    else:
        print_rows(review_rows(findings, terminal_width()))


@contextmanager
def _progress_on_stderr() -> Iterator[Progress]:
    """One line that changes on a terminal, and a line now and then elsewhere. A quick export shows none."""
    redraws = sys.stderr.isatty()
    due = time.monotonic() + (_QUIET_SECONDS if redraws else _SECONDS_BETWEEN_LINES)

    def show(stage: str, share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + (0.1 if redraws else _SECONDS_BETWEEN_LINES)
            text = f"kimi-vis: {stage} {figures.share(share)}"
            click.echo(f"\r{text}\x1b[K" if redraws else text, nl=not redraws, err=True)

    try:
        yield show
    finally:
        if redraws:
            click.echo("\r\x1b[K", nl=False, err=True)
