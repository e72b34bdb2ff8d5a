"""`kimi-vis blame`: the session, turn and call that wrote each line of a file."""

import os
import re
from pathlib import Path

import click

from transcript.values import Json, iso_time
from vis.disk.errors import SessionError
from vis.features.blame.model import BlamedLine, blame_file
from vis.features.blame.rows import AuthorColumn, author_blocks, shown_text, summary
from vis.kit import options
from vis.kit.output import print_blocks, print_json, print_rows, warn
from vis.kit.progress import ProgressLine
from vis.render import figures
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
    if number is not None and not 1 <= number <= len(blame.lines):
        raise SessionError(f"{name} has no line {number}; it has {figures.count(len(blame.lines), 'line')}")
    lines = blame.lines if number is None else [blame.lines[number - 1]]
    if as_json:
        listed = [_line_json(line) | (_reasons_json(line) if number else {}) for line in lines]
        print_json({"path": name, "lines": listed})
        return
    if not blame.writers:
        warn(summary(blame))
    gutter = AuthorColumn(lines)
    print_rows(Row([*gutter.spans(line), shown_text(line)]) for line in lines)
    if number:
        print_rows([Row([])])
        print_blocks(author_blocks(lines[0].author))


def _line_json(line: BlamedLine) -> Json:
    author = line.author
    return {
        "number": line.number,
        "text": line.text,
        "session_id": author and author.session.id,
        "agent_id": author and author.origin.agent_id,
        "turn_id": author and f"t{author.origin.ordinal}",
        "call_id": author and author.use.call.id,
        "line": author and int(author.use.call.line),
        "time": author and iso_time(author.use.call.time),
        "undone": author and author.origin.undone,
    }


def _reasons_json(line: BlamedLine) -> Json:
    author = line.author
    return {
        "prompt": author and author.prompt,
        "reasoning": author and (author.last_reply(thinking=True)[0] or None),
        "command": author and author.command,
    }
