"""The runs of subagents: each time that an agent started or resumed one."""

from bisect import bisect_right
from typing import NamedTuple

from transcript.history.tree import Tree
from transcript.history.view import View


class Run(NamedTuple):
    line: int
    """The line of the call, or of the task if no call is known."""
    time: int


def runs_by_agent(view: View) -> dict[str, list[Run]]:
    """The runs of each subagent, on every branch, oldest first. They are worked out once for a view."""
    return view.derived(_find_runs)


def _find_runs(view: View) -> dict[str, list[Run]]:
    runs: dict[str, set[Run]] = {}
    for call in view.tree.delegations.until(view.at):
        for agent_id in view.call_agents(call):
            runs.setdefault(agent_id, set()).add(Run(call.line, call.time))
    for task in view.tree.tasks.until(view.at):
        info = view.task_info(task)
        if info.agent_id and info.call:
            runs.setdefault(info.agent_id, set()).add(Run(info.call.line, info.call.time))
        elif info.agent_id:
            runs.setdefault(info.agent_id, {Run(task.line, info.started)})
    return {agent_id: sorted(each) for agent_id, each in runs.items()}


def asking_line(runs: list[Run], child: Tree, line: int) -> int:
    """Return the line of the parent's call that led to a subagent's line, or 0 if there is none."""
    if not runs:
        return 0
    turns = child.turns.values
    index = max(bisect_right(turns, line, key=lambda turn: turn.line) - 1, 0)
    if turns and turns[index].time and runs[0].time:
        index = bisect_right(runs, turns[index].time, key=lambda run: run.time) - 1
    return runs[min(max(index, 0), len(runs) - 1)].line
