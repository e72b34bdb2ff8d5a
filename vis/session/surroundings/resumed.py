"""Subagents that were lost and then resumed, which Kimi Code can do without recording a new task."""

from transcript.history.nodes import Task
from transcript.history.tree import Tree
from transcript.history.view import View


def lost_subagents(parent: View) -> list[str]:
    return [name for name, task in list(parent.tree.task_of_agent.items()) if _lost_at(parent, task)]


def resumed_at(parent: View, agent_id: str, own: Tree) -> int:
    """When it began the turn that it is still in, if that was after its loss; else 0."""
    turn, task = own.open_turn(), parent.tree.task_of_agent.get(agent_id)
    if not turn or not task or not 0 < _lost_at(parent, task) <= turn.time:
        return 0
    return 0 if _died_since(parent, own.last_time) else turn.time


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
    """Whether the parent's process was cut off again, and has gone on since, with the subagent silent."""
    turns = parent.tree.turns.until(parent.at)
    for index in reversed(range(1, len(turns))):
        if turns[index].time <= time:
            break
        if parent.turn_state(turns[index - 1]) == "interrupted":
            return True
    return False
