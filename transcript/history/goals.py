"""The goals that an agent has had, and the changes of their status."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.history.bodies import Bodies
from transcript.history.tree import Goal
from transcript.history.view import View
from transcript.values import as_text


class GoalRun(NamedTuple):
    goal: Goal
    """The goal's last state."""
    line: int
    last: int
    """The last line before the next goal."""
    status: str


def goal_runs(view: View) -> Iterator[GoalRun]:
    """Every goal of the agent. Kimi Code clears a goal when it is complete; those are included."""
    tree = view.tree
    lines = tree.lines_until("goal.create", view.at)
    for line, stop in zip(lines, [*lines[1:], view.at + 1], strict=False):
        states = tree.goal.between(line - 1, stop - 1)
        if goal := next(filter(None, reversed(states)), None):
            end = "cleared" if states[-1] is None else "replaced" if stop <= view.at else ""
            status = goal.status if goal.status == "complete" else end or goal.status
            yield GoalRun(goal, line, stop - 1, status)


def status_changes(view: View, bodies: Bodies, run: GoalRun) -> Iterator[tuple[int, str, str]]:
    """The time, status and reason of each record that set a goal's status."""
    for line in [run.line, *view.tree.lines_between("goal.update", run.line, run.last)]:
        record = bodies.record(line)
        if status := as_text(record.get("status")):
            yield bodies.time_at(line), status, as_text(record.get("reason"))
