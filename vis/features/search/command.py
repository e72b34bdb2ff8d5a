"""`kimi-vis search`: text in one session, or in all of them."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from vis.disk.errors import SessionError
from vis.disk.home import session_directories
from vis.features.search.everywhere import SessionHits, search_home
from vis.features.search.query import Query
from vis.kit import options
from vis.kit.output import json_bytes, print_rows, terminal_width, warn, write
from vis.kit.progress import ProgressLine
from vis.session import collector

if TYPE_CHECKING:
    from vis.features.search.run import Hit
    from vis.render.row import Row
    from vis.session.session import Session


@click.command("search", short_help="Find text in one session, or in all.")
@click.argument("text")
@options.optional_session
@click.option("--regex", "is_regex", is_flag=True, help="TEXT is a regular expression.")
@options.since
@options.project
@options.as_json
@options.home
@click.pass_context
def command(
    ctx: click.Context,
    text: str,
    spec: str | None,
    is_regex: bool,
    since: int | None,
    project: str | None,
    as_json: bool,
    home: Path,
) -> None:
    """Find TEXT in every agent and branch, and in task output, plans and results moved to files.

    Without SESSION, all sessions are searched, newest first. Case matters only if TEXT has a capital.
    The exit status is 1 if nothing is found.
    """
    query = Query(text, is_regex=is_regex)
    if spec is None:
        found = _search_home(home, query, since, project, as_json)
    elif project is None:
        found = _search_one(spec, home, query, since, as_json)
    else:
        raise click.UsageError("give SESSION or --project, not both")
    if not found:
        ctx.exit(1)


def _search_one(spec: str, home: Path, query: Query, since: int | None, as_json: bool) -> bool:
    from vis.features.search.run import search
    from vis.kit.opening import open_session

    session = open_session(spec, home)
    found = False
    troubles: list[str] = []
    for hit in search(session, query, troubles.append, since=since):
        found = True
        _print_hits(session.id, [hit], as_json=as_json, session=session)
    if troubles and not found:
        raise SessionError(troubles[0])
    for trouble in troubles:
        warn(trouble)
    return found


def _search_home(home: Path, query: Query, since: int | None, project: str | None, as_json: bool) -> bool:
    collector.resume()  # each session's tree is garbage once it has been searched
    found = False
    with ProgressLine() as progress:
        for session in search_home(home, query, progress.observer, since=since, project=project):
            found = True
            progress.clear()
            _print_hits(session.id, session.hits, as_json=as_json, title="" if as_json else _title(session))
    if not found and not any(session_directories(home)):
        warn(f"no sessions in {home}")
    return found


def _title(session: SessionHits) -> str:
    from vis.features.search.hit_rows import date_and_folder

    return "  ".join([*date_and_folder(session.path), session.title])


def _print_hits(
    session_id: str,
    hits: "list[Hit]",
    *,
    as_json: bool,
    title: str | None = None,
    session: "Session | None" = None,
) -> None:
    if as_json:
        write(json_bytes(_hit_json(session_id, hit)) + b"\n" for hit in hits)
        return
    from vis.render.row import Row, muted

    heading = [] if title is None else [Row([(session_id, "bold"), "  ", muted(title)])]
    print_rows([*heading, *(_hit_row(session, hit) for hit in hits)])


def _hit_json(session_id: str, hit: "Hit") -> dict[str, object]:
    return {
        "session_id": session_id,
        "agent_id": hit.agent_id,
        "line": hit.line,
        "turn_id": hit.turn_id,
        "undone": hit.undone,
        "text": hit.match.excerpt,
        "kind": hit.kind,
        "matching_lines": hit.lines,
        "file": hit.path or None,
    }


def _hit_row(session: "Session | None", hit: "Hit") -> "Row":
    from vis.features.search.hit_rows import hit_row
    from vis.render.row import NAME

    place = f"{hit.agent_id}:{hit.line}" if hit.line else hit.path
    width = terminal_width()
    row = hit_row(session, hit, width and width - len(place), 0)
    return row._replace(left=[(f"{place:<12} ", NAME), *row.left])
