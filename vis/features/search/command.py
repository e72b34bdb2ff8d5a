"""`kimi-vis search`: text in one session, or in all of them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click

from vis.disk.errors import SessionError
from vis.disk.locate import session_at
from vis.features.search.query import Query
from vis.features.search.run import Hit, search
from vis.kit import options
from vis.kit.opening import open_session
from vis.kit.output import json_bytes, print_rows, terminal_width, warn, write
from vis.session import collector
from vis.session.session import Session


@click.command("search", short_help="Find text in one session, or in all.")
@click.argument("text")
@options.optional_session
@click.option("--regex", "is_regex", is_flag=True, help="TEXT is a regular expression.")
@options.as_json
@options.home
@click.pass_context
def command(
    ctx: click.Context, text: str, spec: str | None, is_regex: bool, as_json: bool, home: Path
) -> None:
    """Find TEXT in every agent and branch, and in task output, plans and results moved to files.

    Without SESSION, all sessions are searched, newest first. Case matters only if TEXT has a capital.
    The exit status is 1 if nothing is found.
    """
    query = Query(text, is_regex=is_regex)
    found = False
    troubles: list[str] = []
    for session in _all_sessions(home) if spec is None else [open_session(spec, home)]:
        on_trouble = troubles.append if spec else partial(_warn_of, session.id)
        for index, hit in enumerate(search(session, query, on_trouble)):
            found = True
            if as_json:
                write([json_bytes(_hit_json(session, hit)), b"\n"])
            else:
                _print_hit(session, hit, with_heading=spec is None and not index)
    if troubles and not found:
        raise SessionError(troubles[0])
    for trouble in troubles:
        warn(trouble)
    if not found:
        ctx.exit(1)


def _all_sessions(home: Path) -> Iterator[Session]:
    from vis.disk.summaries import HomeScan

    collector.resume()  # each session's tree is garbage once it has been searched
    listing = HomeScan(home)
    entries = listing.entries
    for trouble in listing.troubles:
        warn(trouble)
    if not entries:
        warn(f"no sessions in {home}")
    return (Session(session_at(entry.path)) for entry in entries)


def _warn_of(session_id: str, trouble: str) -> None:
    warn(f"{session_id}: {trouble}")


def _hit_json(session: Session, hit: Hit) -> dict[str, object]:
    return {
        "session_id": session.id,
        "agent_id": hit.agent_id,
        "line": hit.line,
        "turn_id": hit.turn_id,
        "undone": hit.undone,
        "text": hit.match.excerpt,
        "kind": hit.kind,
        "matching_lines": hit.lines,
        "file": hit.path or None,
    }


def _print_hit(session: Session, hit: Hit, *, with_heading: bool) -> None:
    from vis.features.search.hit_rows import hit_row
    from vis.render.row import NAME, Row, muted

    heading = [Row([(session.id, "bold"), "  ", muted(session.title)])] if with_heading else []
    place = f"{hit.agent_id}:{hit.line}" if hit.line else hit.path
    width = terminal_width()
    row = hit_row(hit, width and width - len(place), 0)
    print_rows([*heading, row._replace(left=[(f"{place:<12} ", NAME), *row.left])])
