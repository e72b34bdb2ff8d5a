"""`kimi-vis list`: the sessions of a home."""

from pathlib import Path

import click

from transcript.values import iso_time
from vis.commands import options
from vis.commands.output import print_json, print_rows, warn
from vis.session.listing import list_sessions


@click.command("list", short_help="List the sessions.")
@options.as_json
@options.home
def command(home: Path, as_json: bool = False) -> None:
    """List the sessions, newest first."""
    sessions = list_sessions(home)
    if as_json:
        print_json(
            [
                {
                    "id": s.id,
                    "title": s.title,
                    "cwd": s.cwd,
                    "updated_at": iso_time(s.updated_at),
                    "running": s.running,
                    "path": s.path,
                }
                for s in sessions
            ]
        )
        return
    from vis.render.row import Row

    if not sessions:
        warn(f"no sessions in {home}")
    print_rows(Row([s.id, "  ", s.title or ""]) for s in sessions)
