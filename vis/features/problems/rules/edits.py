"""The rule for edits that were gone when their turn ended."""

from transcript.history.lookups import last_tracked_line
from transcript.history.outline import call_name
from vis.features.problems.model import Finding, Findings
from vis.session.scene import Scene

_RIVALS_NAMED = 3
_PUT_BACK_OR_SAVED = "something put the old text back, or the file was being saved just then"


def lost_edit(scene: Scene, line: int) -> Findings:
    """Check the file checkpoint on this line for the lost edits of any agent."""
    if line not in scene.tree.unexplained_checkpoints:
        return
    from transcript.files.lost import lost_writes
    from vis.session.file_history import file_history

    history = file_history(scene)
    tracked = last_tracked_line(scene.view, line)
    for _, use, rivals, is_certain in lost_writes(history, history.main_period(history.roster.main, tracked)):
        agent_id, call = use.journal.agent_id, use.call
        named = " and ".join(rivals[:_RIVALS_NAMED])
        cause = f"{named} wrote to the file at the same time" if rivals else "something put the old text back"
        reason = f"it succeeded, but was gone when the turn ended; {cause}"
        if not is_certain:
            reason = f"it succeeded, but Kimi Code saw no change when the turn ended; {_PUT_BACK_OR_SAVED}"
        known = line if agent_id == scene.agent_id else 0
        yield Finding(call.result_line, call.result_time, call_name(call), reason, known, agent_id=agent_id)
