"""The key that copies the command which takes back what an undo left behind."""

from collections.abc import Sequence
from functools import partial

from transcript.files.changes import Changes
from transcript.history.undos import removed_by
from vis.disk.locate import MAIN
from vis.kit.host import Host
from vis.kit.panel import Copy, Reaction, Work
from vis.kit.reverting import revert_command, why_left_out
from vis.render import figures
from vis.session.file_history import changes_in
from vis.session.scene import Scene


def revert_undo(host: Host) -> Reaction:
    scene, row = host.scene, host.row
    place = host.panel.place(scene, row) if scene and row is not None else None
    now = host.session.agents[MAIN].scene
    undo = now.tree.branch.at(place.line) if now and place and place.line and place.agent_id == MAIN else None
    if not now or not place or not undo or undo.line != place.line:
        return "Move to an undo of main, in Turns or Branches. In Files, u reverts what is listed."
    changes = partial(changes_in, now, removed_by(now.tree, undo))
    return Work(lambda: copy_revert_command(now, changes(), ["--undo", undo.name]))


def copy_revert_command(scene: Scene, changes: Changes, options: Sequence[str] | None) -> Reaction:
    """We never run it."""
    if options is None:
        return "No option of `kimi-vis files` names this turn. Choose a turn of main, or its branch."
    if not (files := changes.left_changed):
        return "No file was left changed by Write or Edit here."
    spares_standing = "--undo" in options or "--undone" in options
    reasons = [why_left_out(scene, each, spares_standing=spares_standing) for each in files]
    if not (taken := reasons.count("")):
        return f"Nothing can be reverted exactly. {files[0].path}: {reasons[0]}"
    share = figures.count(len(files), "file") if taken == len(files) else f"{taken:,} of {len(files):,} files"
    reverted = (each for each, reason in zip(files, reasons, strict=True) if not reason)
    if mixed := [each.path for each in reverted if each.was_changed_between_turns]:
        share += f", also what you or a shell command did to {mixed[0]}{' and others' * bool(mixed[1:])}"
    command = revert_command(scene, options)
    return Copy(command, f"Copied the command that reverts {share}: {command}")
