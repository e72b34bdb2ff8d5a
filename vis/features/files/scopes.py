"""Chooses which changes to list: by the position in the app, or by the options of `files` and `revert`."""

import re
from typing import NamedTuple

from transcript.files.changes import Changes
from transcript.files.roster import LineRange, lines_of_turns
from transcript.history.nodes import Turn
from transcript.history.positions import last_line
from transcript.history.undos import removed_by
from vis.disk.errors import SessionError
from vis.disk.locate import MAIN
from vis.session.file_history import changes_in, changes_of, file_history
from vis.session.resolve import named_branch, resolve
from vis.session.scene import Scene
from vis.session.undone import undone_ranges

_TURNS = re.compile(r"t?(\d{1,15})(?:(\.\.)(?:t?(\d{1,15}))?)?")

SESSION = "the whole session"
SCOPES = (SESSION, "the selected turn", "this branch", "all undone turns")


class FilesScope(NamedTuple):
    title: str
    changes: Changes


def scope_at(scene: Scene, name: str, line: int | None) -> FilesScope:
    """Return the changes of one of `SCOPES`. A selected undo means the turns that it removed."""
    main = scene.peer(MAIN) or scene
    view, branch = main.view, main.view.branch
    if name == SESSION:
        return FilesScope(name, changes_in(scene, [(0, view.at)], MAIN))
    if name == "this branch":
        changes = changes_in(scene, [(branch.line, view.at)], MAIN)
        return FilesScope(f"while {branch.name} was the active branch", changes)
    if name == "all undone turns":
        seen = scene.session.agents[MAIN].scene or main if view.between_turns else main
        return FilesScope("left behind by undone turns", changes_in(scene, undone_ranges(seen, MAIN), MAIN))
    if line and scene is main and (undo := main.tree.branch.at(line)).line == line:
        return FilesScope(
            f"left behind by the undo to {undo.name}", changes_in(scene, removed_by(main.tree, undo))
        )
    turn = (line and scene.tree.turn_at(line)) or scene.view.last_turn
    if not turn:
        return FilesScope("no turn is selected", changes_of(scene, []))
    return FilesScope(f"{scene.view.name(turn)} {turn.label}", changes_of(scene, [turn]))


def named_changes(
    scene: Scene,
    main: Scene,
    turn: str | None,
    branch: str | None,
    after: str | None,
    undo: str | None,
    undone: bool,
) -> Changes:
    """Return the changes that the options select, or those of the whole session if none is given."""
    ranges = [(0, main.view.at)]
    if turn is not None:
        ranges = [turn_range(main, turn)]
    elif after is not None:
        ranges = [(resolve(main, None, after).view.at, main.view.at)]
    elif undone:
        ranges = undone_ranges(scene, MAIN)
    elif active := named_branch(main, branch):
        ranges = [(active.line, last_line(main.tree, active))]
    elif opened := named_branch(main, undo):
        if not opened.line:
            raise SessionError(f"no undo opened the branch '{undo}'")
        ranges = removed_by(main.tree, opened)
    return changes_in(scene, ranges, MAIN)


def turn_range(main: Scene, text: str) -> LineRange:
    """Parse `--turn`. If a number was used twice, it means the later turn."""
    if not (found := _TURNS.fullmatch(text)):
        raise SessionError(f"--turn {text} is neither a turn such as 4 nor a range such as 3..5")
    turns = main.tree.turns.until(main.view.at)
    if found[3] and int(found[3]) < int(found[1]):
        raise SessionError(f"--turn {text} runs backwards")
    last = (
        turns[-1] if turns and found[2] and not found[3] else _last_numbered(turns, int(found[3] or found[1]))
    )
    first = _last_numbered(turns[: turns.index(last) + 1], int(found[1]))
    return lines_of_turns(file_history(main).roster.main, first, last)


def _last_numbered(turns: list[Turn], ordinal: int) -> Turn:
    if turn := next((each for each in reversed(turns) if each.ordinal == ordinal), None):
        return turn
    known = f"its last is {turns[-1].ordinal}" if turns else "it has none"
    raise SessionError(f"main has no turn {ordinal}; {known}")
