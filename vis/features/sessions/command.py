"""`kimi-vis list`: the sessions of a home."""

from pathlib import Path

import click

from transcript.values import iso_time
from vis.disk.liveness import wall_clock
from vis.disk.summaries import SessionSummary, list_sessions
from vis.kit import options
from vis.kit.output import print_json, print_rows, terminal_width, warn


@click.command("list", short_help="List the sessions.")
@options.as_json
@options.home
def command(home: Path, as_json: bool = False) -> None:
    """List the sessions, newest first.

    A running session is marked ●, or ? where that is only a guess from its last record.
    """
    now = wall_clock()
    sessions = list_sessions(home, now, warn)
    if as_json:
        print_json([_session_json(each) for each in sessions])
    elif sessions:
        _print_table(sessions, now)
    else:
        warn(f"no sessions in {home}; `kimi-vis --demo` opens a made-up one")


def _session_json(summary: SessionSummary) -> dict[str, object]:
    return {
        "id": summary.id,
        "title": summary.title,
        "cwd": summary.cwd,
        "updated_at": iso_time(summary.updated_at),
        "running": summary.running,
        "path": summary.path,
        "running_is_a_guess": summary.running and summary.guessed,
        "created_at": iso_time(summary.created_at or 0),
        "size": summary.size,
        "agents": summary.agent_count,
        "health": summary.health.value,
        "forked_from": summary.forked_from,
        "imported_from": summary.imported_from,
    }


def _print_table(sessions: list[SessionSummary], now: int) -> None:
    from vis.features.sessions.session_rows import heading_row, piped_row, session_row

    if width := terminal_width():
        print_rows([heading_row(width), *(session_row(each, now, width) for each in sessions)])
    else:
        print_rows(piped_row(each, now) for each in sessions)
