"""What the user should know before a revert is written."""

from transcript.files.changes import Changes
from transcript.shell.writes import removes_files
from transcript.values import as_dict, as_text
from vis.entries.file_changes import missing_journals
from vis.features.files.origins import origin_of
from vis.features.revert.targets import RevertTarget
from vis.render import figures
from vis.render.row import shortened
from vis.session.file_history import changes_of
from vis.session.scene import Scene

_COMMANDS_NAMED = 5
_COMMAND_WIDTH = 80


def cautions(scene: Scene, target: RevertTarget) -> list[str]:
    """Return the warnings for a revert. `scene` is the main agent at its last line."""
    changes = target.changes
    lines = [f"{missing_journals(changes.missing_agents)}: its edits stay."] if changes.missing_agents else []
    removals = []
    for journal, call in _around(scene, target).unwatched_calls:
        command = as_text(as_dict(journal.bodies.request(call, journal.view.at).arguments).get("command"))
        if removes_files(call.label) or removes_files(command):
            words = shortened(" ".join(call.label.split()), _COMMAND_WIDTH)
            removals.append(f"`{words}` ({origin_of(scene, journal, call).where})")
    if removals:
        more = f" and {len(removals) - _COMMANDS_NAMED:,} more" if removals[_COMMANDS_NAMED:] else ""
        lines.append(
            "The shell may have removed or renamed files, and a revert does not bring those back: "
            f"{', '.join(removals[:_COMMANDS_NAMED])}{more}."
        )
    elif count := len(changes.unwatched_calls):
        lines.append(f"Only Write and Edit are taken back, not {figures.count(count, 'shell or MCP call')}.")
    if (turn := scene.view.last_turn) and scene.view.turn_state(turn) == "running":
        lines.append("A turn is still running, and may write to these files again.")
    return lines


def _around(scene: Scene, target: RevertTarget) -> Changes:
    """The changes whose shell commands matter. For a single call, those of its whole turn."""
    for _, calls in target.changes.writes:
        for journal, call in calls:
            if call is target.call:
                return changes_of(scene, [origin_of(scene, journal, call).turn])
    return target.changes
