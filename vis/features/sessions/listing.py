"""The sessions of a home with their states, for `list` and the library."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from transcript.paths import system_of
from transcript.values import Json, iso_time
from vis.disk.liveness import State
from vis.disk.recorded_paths import last_part
from vis.disk.summaries import HomeScan, SessionSummary, WorkDirectory
from vis.disk.survey.period import Period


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
    listing, period = HomeScan(home), Period(since)
    for trouble in listing.troubles:
        on_trouble(trouble)
    is_wanted = _project_test(project) if project else None
    for entry in listing.entries:
        if period.has(entry.updated_at) and (is_wanted is None or is_wanted(listing.cwd(entry))):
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


def _project_test(project: str) -> Callable[[str | None], bool]:
    directory = WorkDirectory(Path(os.path.expanduser(project)))

    def is_in_project(cwd: str | None) -> bool:
        identity = system_of(cwd or "").identity
        return directory.is_named_by(cwd) or project == cwd or identity(project) == identity(last_part(cwd))

    return is_in_project
