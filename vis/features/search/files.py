"""Finds the record that points to a side file, so that a match in the file has a place in the journal."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from transcript.values import Json
from transcript.wire.file_mentions import plan_mention, task_mention, task_named_in
from transcript.wire.texts import PLAN, RESULT, TASK_OUTPUT, result_of
from vis.disk.files import SessionFiles
from vis.session.side_files import find_moved_result, output_paths

_MOVED_RESULT = re.compile(r"/tool-results/|/tasks/[^/]+-result-[^/]{8}/output\.log\Z")


class Mention(NamedTuple):
    path: str
    kind: str
    is_copy: bool
    """The journal normally has the file's text too."""


def mentions(files: SessionFiles, agent_id: str, record: Json) -> Iterator[Mention]:
    if task := task_mention(record):
        yield from _outputs(agent_id, task.task_id, is_copy=task.in_foreground)
    elif plan := plan_mention(record):
        yield Mention(files.reroot(plan.path) or f"agents/{agent_id}/{plan.key}", PLAN, True)
    elif output := result_of(record):
        if moved := find_moved_result(files, output):
            yield Mention(moved.path, RESULT, False)
        elif task_id := task_named_in(output):
            yield from _outputs(agent_id, task_id, is_copy=False)


def kind_of_file(path: str) -> str:
    if _MOVED_RESULT.search(path):
        return RESULT
    return TASK_OUTPUT if path.endswith("/output.log") else PLAN


def _outputs(agent_id: str, task_id: str, *, is_copy: bool) -> Iterator[Mention]:
    return (Mention(path, TASK_OUTPUT, is_copy) for path in output_paths(agent_id, task_id))
