"""A session's parent, its forks, and the line at which a fork was made."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from transcript.forking.source_point import source_point
from transcript.history.nodes import Turn
from transcript.history.positions import line_after
from transcript.values import Json
from vis.disk.files import SessionFiles
from vis.disk.home import home_of, session_directories
from vis.disk.state import SessionState, describe, read_stored_state
from vis.session.scene import Scene, SessionFacts

_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")
_CLOSING_LINES = 2
"""Before `forked` there may be a `turn.ended` that the parent does not have."""


def parent_spec(session: SessionFacts) -> str | None:
    """Return the parent's folder if it is in the fork's home, else the parent's id."""
    parent = session.state.forked_from
    if parent is None or not _ID.fullmatch(parent):
        return None
    beside = session.files.root.with_name(parent)
    if os.path.isdir(beside) and not session.source.loose:
        return str(beside)
    home = home_of(session.files.directory)
    found = (entry.path for entry in session_directories(Path(home)) if entry.name == parent) if home else ()
    return next(iter(found), parent)


class Fork(NamedTuple):
    directory: str
    state: SessionState


def forks_of(session: SessionFacts, home: Path) -> list[Fork]:
    """Find the forks in this home and in the session's own, newest first. Only a fork names its parent."""
    homes = {os.path.realpath(each) for each in (home, home_of(session.files.directory)) if each}
    entries = (entry for each in homes for entry in session_directories(Path(each)))
    others = (Fork(each.path, describe(read_stored_state(SessionFiles(each.path)), {})) for each in entries)
    forks = (each for each in others if each.state.forked_from == session.id)
    return sorted(forks, key=lambda fork: fork.state.created_at or 0, reverse=True)


def fork_point(fork: Scene, forked_line: int, parent: Scene) -> int | None:
    """Return the parent's line at which the fork was made. None if the parent no longer has it."""
    point = source_point(fork.bodies, forked_line)
    if point and point.is_in(parent.session.id, parent.view, parent.bodies):
        return point.line
    for line in () if point else range(forked_line - 1, max(forked_line - 1 - _CLOSING_LINES, 0), -1):
        if line <= parent.view.at and stamp(fork.bodies.record(line)) == stamp(parent.bodies.record(line)):
            return line
    # Kimi Code's fork at a turn leaves out what was undone, so its lines have other numbers.
    turn = fork.tree.last_turn.at(forked_line)
    turns = reversed(parent.tree.turns.until(parent.view.at)) if turn else ()
    twin = next((each for each in turns if turn and turn_stamp(each) == turn_stamp(turn)), None)
    return line_after(parent.tree, twin) if twin else None


def stamp(record: Json) -> tuple[object, object]:
    """Return the fields that identify a record in every fork's copy of it."""
    return record.get("type"), record.get("time")


def turn_stamp(turn: Turn) -> tuple[int, str]:
    """Return the fields that identify a turn in every fork's copy of it."""
    return turn.time, turn.label
