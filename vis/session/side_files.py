"""Files beside a journal that its records point to: task output, moved results and plans."""

from typing import NamedTuple

from transcript.history.nodes import Call, Marker, Task
from transcript.values import as_text
from transcript.wire.moved_results import MovedResult, read_moved
from vis.disk.files import SessionFiles
from vis.disk.locate import is_agent_id
from vis.disk.recorded_paths import task_folders
from vis.session.scene import Scene

OUTPUT_WINDOW = 32 << 10
"""A task's `outputTail` is its last 32 to 64 KiB. The start moves in steps, so most growth is an append."""
MAX_SHOWN_OUTPUT = 64 << 20
_RUNNING_WINDOW = 1 << 20
"""A running task's output is read again at every update, so only its last one to two of these are shown."""


class PlanText(NamedTuple):
    text: str
    problem: str = ""


def output_paths(agent_id: str, task_id: str) -> list[str]:
    """Where a task's output may lie."""
    return [f"{folder}/{task_id}/output.log" for folder in task_folders(agent_id)]


def find_output(files: SessionFiles, agent_id: str, task_id: str) -> tuple[str, int] | None:
    """The path and size of a task's output."""
    for path in output_paths(agent_id, task_id) if is_agent_id(task_id) else []:
        if status := files.stat(path):
            return path, status.st_size
    return None


def read_output_tail(files: SessionFiles, agent_id: str, task_id: str) -> str | None:
    if not (found := find_output(files, agent_id, task_id)):
        return None
    path, size = found
    start = _window_start(size, OUTPUT_WINDOW)
    return files.read_text(path, start=start, limit=size - start)


def read_task_output(scene: Scene, task: Task) -> str:
    """Read a task's output.

    It is empty if the task was running at a past position: its progress is unknown.
    """
    info, files = scene.view.task_info(task), scene.session.files
    if info.state == "running" and not scene.is_present:
        return ""
    if not (found := find_output(files, scene.agent_id, task.id)):
        return as_text(scene.bodies.record(info.info_line).get("outputTail"))
    path, size = found
    skipped, until = max(size - MAX_SHOWN_OUTPUT, 0), ""
    if info.state == "running":
        skipped, until = _window_start(size, _RUNNING_WINDOW), " while it runs"
    text = files.read_text(path, start=skipped, limit=MAX_SHOWN_OUTPUT) or ""
    return f"[the first {skipped:,} bytes of {path} are not shown{until}]\n{text}" if skipped else text


def _window_start(size: int, window: int) -> int:
    return max(size // window - 1, 0) * window


def find_moved_result(files: SessionFiles, output: str) -> MovedResult | None:
    """Where a result's text was saved, with the path inside the session."""
    moved = read_moved(output)
    path = files.reroot(moved.path) if moved else None
    return moved._replace(path=path) if moved and path else None


def what_the_model_got(moved: MovedResult) -> str:
    return "the text with its long lines cut" if moved.has_cut_lines else "a preview"


def what_was_saved(moved: MovedResult) -> str:
    saved = moved.saved_characters
    return "the whole" if saved is None else f"the start ({saved:,} characters)"


def read_moved_result(scene: Scene, output: str) -> tuple[str, str]:
    """The whole result, and a remark if the journal has only a part of it."""
    if not (moved := find_moved_result(scene.session.files, output)):
        return output, ""
    got, path = what_the_model_got(moved), moved.path
    try:
        whole = scene.session.files.read_text(path)
    except OSError as error:
        return output, f"This is only {got}: {path} is {error.strerror}."
    if whole is None:
        return output, f"This is only {got}: {path} is missing."
    return whole, f"This is {what_was_saved(moved)}, from {path}. The model got only {got}."


def read_plan(scene: Scene, revision: Marker, review: Call | None) -> PlanText:
    """The text of a revision, checked against the hash in its record."""
    from hashlib import sha256

    record = scene.bodies.record(revision.line)
    key = as_text(record.get("key"))
    stored = scene.session.files.read_bytes(f"agents/{scene.agent_id}/{key}", limit=MAX_SHOWN_OUTPUT)
    text = "" if stored is None else stored.decode("utf-8-sig", errors="replace")
    if stored is not None and record.get("sha256") in (None, sha256(stored).hexdigest()):
        return PlanText(text)
    problem = f"{key} is missing" if stored is None else f"{key} has changed since it was recorded"
    reviewed = as_text(scene.bodies.request(review, scene.view.at).display.get("plan")) if review else ""
    if reviewed:
        return PlanText(reviewed, f"{problem}; this is the text that was put up for review.")
    return PlanText(text, f"{problem}.")
