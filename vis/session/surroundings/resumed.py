"""Subagents that were lost and then resumed, which Kimi Code can do without recording a new task."""

from typing import Any

from transcript.history.nodes import Task
from transcript.history.tree import Tree
from transcript.history.view import View

AT_WORK: dict[str, Any] = {"state": "running", "ended": 0, "error": ""}
_TASK_STATES = {"completed": "completed", "failed": "failed", "cancelled": "killed"}


def lost_subagents(parent: View) -> list[str]:
    return [name for name, task in list(parent.tree.task_of_agent.items()) if _lost_at(parent, task)]


def resumed_at(parent: View, agent_id: str, own: Tree) -> int:
    """Return when a subagent began its open turn, if that was after it was lost. Otherwise return 0."""
    turn, task = own.open_turn(), parent.tree.task_of_agent.get(agent_id)
    if not turn or not task or not 0 < _lost_at(parent, task) <= turn.time:
        return 0
    return 0 if _died_since(parent, own.last_time) else turn.time


def resumed_fields(parent: View, agent_id: str, own: View, *, running: bool) -> dict[str, Any]:
    """Return the `TaskInfo` fields of a lost task whose subagent began a new turn after the loss."""
    if running and (time := resumed_at(parent, agent_id, own.tree)):
        return AT_WORK | {"resumed": time}
    turn, task = own.last_turn, parent.tree.task_of_agent[agent_id]
    if not turn or not 0 < (lost := _lost_at(parent, task)) <= turn.time:
        return {}
    started, before = parent.task_info(task).started, own.tree.turns.latest(turn.line - 1)
    if lost == started + 1 and not (before and before.time >= started):
        return {}  # the time of the loss is not recorded, and this may be the turn that was lost
    if not (state := _TASK_STATES.get(own.turn_state(turn))):
        return {}
    ended, error = own.turn_end_time(turn), own.turn_error(turn)
    return {"state": state, "ended": ended, "error": error, "resumed": turn.time}


def _lost_at(parent: View, task: Task) -> int:
    """A time by which the task was lost, or 0."""
    if not parent.has(task.line):
        return 0
    recorded = task.info.at(parent.at)
    if recorded.state == "lost":
        return recorded.ended or recorded.started + 1
    info = parent.task_info(task)
    if info.state != "lost" and not info.resumed:
        return 0
    if recorded.call and not recorded.detached:
        later = parent.tree.turns.between(recorded.call.line, parent.at)
        return later[0].time if later else 0
    return info.ended or info.resumed


def _died_since(parent: View, time: int) -> bool:
    """Whether the parent was interrupted and resumed again since this time, while the subagent wrote
    nothing.
    """
    turns = parent.tree.turns.until(parent.at)
    for index in reversed(range(1, len(turns))):
        if turns[index].time <= time:
            break
        if parent.turn_state(turns[index - 1]) == "interrupted":
            return True
    return False
