"""`kimi-vis export`: a session as one file, with its secrets masked."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from vis.features.export.request import FORMATS, Format, Privacy, Progress, Request, Scope, parse_turns
from vis.kit import options
from vis.kit.opening import open_session
from vis.kit.output import print_json, write
from vis.render import figures
from vis.render.sanitise import one_line

_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_LINES = 2


@click.command("export", short_help="Write a session to one file, with secrets masked.")
@options.session
@click.option("-o", "--output", "path", required=True, type=Path, metavar="FILE", help="The file to write.")
@click.option(
    "--format",
    "chosen",
    type=click.Choice(list(dict.fromkeys(FORMATS.values()))),
    help="[default: by suffix: .html, .md, .zip, .json]",
)
@click.option("--branch", metavar="NAME", help="Only this branch.  [default: all]")
@click.option("--turn", "turns", type=parse_turns, metavar="N|A..B", help="Only these turns.")
@click.option("--no-text", is_flag=True, help="Keep only the structure, for a bug report.")
@click.option("--keep-secrets", is_flag=True, help="Mask nothing.")
@click.option("--images", is_flag=True, help="Include images, which cannot be checked for secrets.")
@click.option("-f", "--force", is_flag=True, help="Overwrite FILE if it exists.")
@options.as_json
@options.home
def command(
    spec: str,
    home: Path,
    path: Path,
    chosen: Format | None,
    branch: str | None,
    turns: tuple[int, int] | None,
    no_text: bool,
    keep_secrets: bool,
    images: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Write all agents of a session to one file: HTML, Markdown, a zip that kimi-vis opens, or OTLP spans."""
    if no_text and (keep_secrets or images):
        raise click.UsageError("--no-text goes with neither --keep-secrets nor --images")
    if not (form := chosen or FORMATS.get(path.suffix.lower())):
        raise click.UsageError(f"{path} does not end in .html, .md, .zip or .json; give --format")
    source = open_session(spec, home).source
    from vis.features.export.run import export

    privacy = Privacy(keep_secrets, no_text, images)
    request = Request(path, form, Scope(branch, turns), privacy, overwrite=force)
    with _progress_on_stderr() as progress:
        outcome = export(source, request, progress)
    if as_json:
        print_json({"path": str(request.path), "masked": outcome.masked, "remarks": outcome.remarks})
    else:
        write(f"{one_line(line)}\n".encode() for line in (outcome.headline, *outcome.remarks))


@contextmanager
def _progress_on_stderr() -> Iterator[Progress]:
    """One line that changes on a terminal, and a line now and then elsewhere. A quick export shows none."""
    is_terminal = sys.stderr.isatty()
    due = time.monotonic() + (_QUIET_SECONDS if is_terminal else _SECONDS_BETWEEN_LINES)

    def show(stage: str, share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + (0.1 if is_terminal else _SECONDS_BETWEEN_LINES)
            text = f"kimi-vis: {stage} {figures.share(share)}"
            click.echo(f"\r{text}\x1b[K" if is_terminal else text, nl=not is_terminal, err=True)

    try:
        yield show
    finally:
        if is_terminal:
            click.echo("\r\x1b[K", nl=False, err=True)
