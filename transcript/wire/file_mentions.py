"""Which file beside the journal a record points to: a task's output, or a revision of a plan."""

import re
from typing import NamedTuple

from transcript.values import Json, as_dict, as_text

MENTION_CLUES = (b'"task.', b"task_id: ", b"output_path: ", b'"plan')
"""A line without any of these mentions no file."""

_NAMED_TASK = re.compile(r"^task_id: (\S+)", re.M)
_RESULT_HEAD = 2000


class TaskMention(NamedTuple):
    task_id: str
    in_foreground: bool
    """If so, the journal normally has the output too."""


class PlanMention(NamedTuple):
    path: str
    """The path on the recording machine, if the record has one."""
    key: str
    """The path inside the agent's folder."""


def task_mention(record: Json) -> TaskMention | None:
    if record["type"] not in ("task.started", "task.terminated"):
        return None
    info = as_dict(record.get("info"))
    return TaskMention(as_text(info.get("taskId")), info.get("detached") is False)


def plan_mention(record: Json) -> PlanMention | None:
    if record["type"] != "plan.revision":
        return None
    return PlanMention(as_text(record.get("path")), as_text(record.get("key")))


def task_named_in(output: str) -> str:
    """Return the id of the task that a tool's result names, or an empty string."""
    found = _NAMED_TASK.search(output, 0, _RESULT_HEAD)
    return found[1] if found else ""
