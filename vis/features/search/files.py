"""Which record stands for a side file, so that a match in the file has a place in the journal."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from transcript.values import Json, as_dict, as_text
from transcript.wire.texts import PLAN, RESULT, TASK_OUTPUT, result_of
from vis.disk.files import SessionFiles
from vis.session.side_files import find_moved_result, output_paths

CLUES = (b'"task.', b"task_id: ", b"output_path: ", b'"plan')
"""A line without any of these mentions no file."""

_NAMED_TASK = re.compile(r"^task_id: (\S+)", re.M)
_RESULT_HEAD = 2000
_MOVED_RESULT = re.compile(r"/tool-results/|/tasks/[^/]+-result-[^/]{8}/output\.log\Z")


class Mention(NamedTuple):
    path: str
    kind: str
    is_copy: bool
    """The journal normally has the file's text too."""


def mentions(files: SessionFiles, agent_id: str, record: Json) -> Iterator[Mention]:
    record_type, agent = record["type"], f"agents/{agent_id}"
    if record_type in ("task.started", "task.terminated"):
        info = as_dict(record.get("info"))
        yield from _outputs(agent_id, as_text(info.get("taskId")), is_copy=info.get("detached") is False)
    elif record_type == "plan.revision":
        path = files.reroot(as_text(record.get("path"))) or f"{agent}/{as_text(record.get('key'))}"
        yield Mention(path, PLAN, True)
    elif output := result_of(record):
        if moved := find_moved_result(files, output):
            yield Mention(moved.path, RESULT, False)
        elif task := _NAMED_TASK.search(output, 0, _RESULT_HEAD):
            yield from _outputs(agent_id, task[1], is_copy=False)


def kind_of_file(path: str) -> str:
    if _MOVED_RESULT.search(path):
        return RESULT
    return TASK_OUTPUT if path.endswith("/output.log") else PLAN


def _outputs(agent_id: str, task_id: str, *, is_copy: bool) -> Iterator[Mention]:
    return (Mention(path, TASK_OUTPUT, is_copy) for path in output_paths(agent_id, task_id))
