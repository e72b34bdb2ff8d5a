"""The sessions of a home with their states, for `list` and the library."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from transcript.values import Json, iso_time
from vis.disk.liveness import State
from vis.disk.summaries import HomeScan, SessionSummary


def listed_sessions(
    home: Path,
    now: int,
    on_trouble: Callable[[str], object],
    *,
    states: Collection[str] = (),
    since: int | None = None,
    project: str | None = None,
) -> Iterator[tuple[SessionSummary, State]]:
    """Yield sessions, newest first. `project` is a working directory or its name. Raises SessionError."""
    listing = HomeScan(home)
    for trouble in listing.troubles:
        on_trouble(trouble)
    for entry in listing.matching(since, project):
        summary = listing.summarise(entry, now)
        if (state := _state(summary, now)) in states or not states:
            yield summary, state


def session_json(summary: SessionSummary, state: State) -> Json:
    return {
        "id": summary.id,
        "title": summary.title,
        "cwd": summary.cwd,
        "updated_at": iso_time(summary.updated_at),
        "running": summary.running,
        "path": summary.path,
        "state": state.value,
        "running_is_a_guess": summary.running and summary.guessed,
        "created_at": iso_time(summary.created_at or 0),
        "size": summary.size,
        "agents": summary.agent_count,
        "health": summary.health.value,
        "archived": summary.archived,
        "forked_from": summary.forked_from,
        "imported_from": summary.imported_from,
    }


def _state(summary: SessionSummary, now: int) -> State:
    if summary.state:
        return summary.state
    # A home of closed sessions is listed without the fold.
    from vis.session.following.status import listed_state

    return listed_state(summary, now)
