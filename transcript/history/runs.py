"""Each time that an agent set a subagent to work."""

from typing import NamedTuple

from transcript.history.view import View


class Run(NamedTuple):
    line: int
    """Of the call, or of the task where no call is known."""
    time: int


def runs_by_agent(view: View) -> dict[str, list[Run]]:
    """The runs of each subagent, on every branch, oldest first."""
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
