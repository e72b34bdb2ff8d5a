"""`kimi-vis list`: the sessions of a home."""

from collections.abc import Sequence
from pathlib import Path

import click

from vis.disk.liveness import State, wall_clock
from vis.disk.summaries import SessionSummary
from vis.features.sessions.listing import listed_sessions, session_json
from vis.kit import options
from vis.kit.output import print_json, print_rows, terminal_width, warn


@click.command("list", short_help="List the sessions.")
@click.option(
    "--state",
    "states",
    type=click.Choice([each.value for each in State]),
    multiple=True,
    help="Only those in this state. It may be repeated.",
)
@options.since
@options.project
@options.as_json
@options.home
def command(
    home: Path,
    as_json: bool = False,
    states: Sequence[str] = (),
    since: int | None = None,
    project: str | None = None,
) -> None:
    """List the sessions with their states, newest first.

    A state that ends in ? is a guess: no process can be checked, but the session has a recent record.
    """
    now = wall_clock()
    sessions = list(listed_sessions(home, now, warn, states=states, since=since, project=project))
    if as_json:
        print_json([session_json(*each) for each in sessions])
    elif sessions:
        _print_table(sessions, now)
    elif states or since is not None or project:
        warn(f"no session in {home} matches")
    else:
        warn(f"no sessions in {home}; `kimi-vis --demo` opens a made-up one")


def _print_table(sessions: list[tuple[SessionSummary, State]], now: int) -> None:
    from vis.features.sessions.session_rows import list_table, piped_row

    if width := terminal_width():
        table = list_table(now, width)
        print_rows([table.heading(), *(table.row(each._replace(state=state)) for each, state in sessions)])
    else:
        print_rows(piped_row(*each, now) for each in sessions)
