"""Whether a failure was recovered, and where."""

import re
from bisect import bisect_right
from typing import NamedTuple

from transcript.history.nodes import WRITING_TOOLS, Call, Step, Task
from transcript.history.view import View
from transcript.shell.reads import only_looks

_READ_ONLY_TOOLS = (
    "FetchURL",
    "Glob",
    "Grep",
    "Read",
    "ReadMediaFile",
    "TaskList",
    "TaskOutput",
    "WebSearch",
)
_NOTHING_THERE = re.compile(r"not found|no such|does not exist", re.I)


class Recovery(NamedTuple):
    """The later event that makes a failure harmless."""

    line: int
    """The line from which the failure counts as recovered."""
    words: str


def recovery_of(view: View, failed: Call | Task) -> Recovery | None:
    if view.has(line := view.tree.recovered_at.get(failed, 0)):
        tool = failed.name if isinstance(failed, Call) else "Bash"
        verb = "passed" if tool == "Bash" else "redone" if tool in WRITING_TOOLS else "worked"
        return Recovery(line, f"{verb} at {_place(view, line)}")
    return moved_on(view, failed.step) if isinstance(failed, Call) and _is_probe(failed) else None


def moved_on(view: View, step: Step) -> Recovery | None:
    later = next_step(view, step)
    return Recovery(later.line, f"went on at {view.step_name(later)}") if later else None


def next_step(view: View, step: Step) -> Step | None:
    steps = step.turn.steps
    index = bisect_right(steps, step.line, key=lambda each: each.line)
    return steps[index] if index < len(steps) and view.has(steps[index].line) else None


def _is_probe(call: Call) -> bool:
    """Whether a failed call only looked for something that does not exist."""
    if call.name in WRITING_TOOLS or call.failure is None:
        return False
    return is_look(call) or (call.name != "Bash" and bool(_NOTHING_THERE.search(call.failure.summary)))


def is_look(call: Call) -> bool:
    """Whether the call is known to change nothing."""
    return only_looks(call.label) if call.name == "Bash" else call.name in _READ_ONLY_TOOLS


def _place(view: View, line: int) -> str:
    turn = view.tree.turn_at(line)
    if turn is None or (turn.ending and turn.ending.line < line):
        return f"line {line}"
    return view.name(turn, view.tree.step_at(line))
