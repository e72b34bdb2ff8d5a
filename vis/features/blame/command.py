"""`kimi-vis blame`: the session, turn and call that wrote each line of a file."""

import os
import re
from pathlib import Path

import click

from vis.features.blame.as_json import blame_json
from vis.features.blame.model import blame_file
from vis.features.blame.rows import AuthorColumn, author_blocks, shown_text, summary
from vis.kit import options
from vis.kit.output import print_blocks, print_json, print_rows, warn
from vis.kit.progress import ProgressLine
from vis.render.row import Row

_WITH_LINE = re.compile(r"(.+):([0-9]{1,12})", re.S)


@click.command("blame", short_help="Print which session and prompt wrote each line of a file.")
@click.argument("target", metavar="FILE[:LINE]", type=click.Path(readable=False))
@options.as_json
@options.home
def command(target: str, as_json: bool, home: Path) -> None:
    """Print a file as it is now, with the session and turn whose Write or Edit wrote each line.

    With LINE, print that line's prompt and reasoning, and the command that opens the place.
    """
    with_line = None if os.path.lexists(target) else _WITH_LINE.fullmatch(target)
    name, number = (with_line[1], int(with_line[2])) if with_line else (target, None)
    with ProgressLine() as progress:
        blame = blame_file(Path(name), home, progress.observer)
    lines = blame.chosen_lines(name, number)
    if as_json:
        print_json(blame_json(name, lines, with_reasons=number is not None))
        return
    if not blame.writers:
        warn(summary(blame))
    gutter = AuthorColumn(lines)
    print_rows(Row([*gutter.spans(line), shown_text(line)]) for line in lines)
    if number:
        print_rows([Row([])])
        print_blocks(author_blocks(lines[0].author))
