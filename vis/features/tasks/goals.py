"""Every goal that an agent has had. One is cleared as soon as it is complete, and is still worth seeing."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.history.tree import Goal
from transcript.history.view import View


class GoalRun(NamedTuple):
    goal: Goal
    """As it last stood."""
    line: int
    last: int
    """The last line before the next goal."""
    status: str


def goal_runs(view: View) -> Iterator[GoalRun]:
    tree = view.tree
    lines = tree.lines_until("goal.create", view.at)
    for line, stop in zip(lines, [*lines[1:], view.at + 1], strict=False):
        states = tree.goal.between(line - 1, stop - 1)
        if goal := next(filter(None, reversed(states)), None):
            end = "cleared" if states[-1] is None else "replaced" if stop <= view.at else ""
            yield GoalRun(
                goal, line, stop - 1, goal.status if goal.status == "complete" else end or goal.status
            )
