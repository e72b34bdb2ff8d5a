"""Whose changes the Files panel lists, given the position in the app."""

from typing import NamedTuple

from transcript.files.changes import Changes
from transcript.history.undos import removed_by
from vis.disk.locate import MAIN
from vis.session.file_history import changes_in, changes_of
from vis.session.scene import Scene
from vis.session.undone import undone_stretches

SESSION = "the whole session"
SCOPES = (SESSION, "the selected turn", "this branch", "all undone turns")


class FilesScope(NamedTuple):
    title: str
    changes: Changes


def scope_at(scene: Scene, name: str, line: int | None) -> FilesScope:
    """One of `SCOPES`. An undo that is selected stands for the turns that it removed."""
    main = scene.peer(MAIN) or scene
    view, branch = main.view, main.view.branch
    if name == SESSION:
        return FilesScope(name, changes_in(scene, [(0, view.at)], MAIN))
    if name == "this branch":
        changes = changes_in(scene, [(branch.line, view.at)], MAIN)
        return FilesScope(f"while {branch.name} was the active branch", changes)
    if name == "all undone turns":
        seen = scene.session.agents[MAIN].scene or main if view.between_turns else main
        return FilesScope(
            "left behind by undone turns", changes_in(scene, undone_stretches(seen, MAIN), MAIN)
        )
    if line and scene is main and (undo := main.tree.branch.at(line)).line == line:
        return FilesScope(
            f"left behind by the undo to {undo.name}", changes_in(scene, removed_by(main.tree, undo))
        )
    turn = (line and scene.tree.turn_at(line)) or scene.view.last_turn
    if not turn:
        return FilesScope("no turn is selected", changes_of(scene, []))
    return FilesScope(f"{scene.view.name(turn)} {turn.label}", changes_of(scene, [turn]))
