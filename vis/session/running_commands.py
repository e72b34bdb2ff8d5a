"""The output of commands that are still running in the foreground.

Each writes to a folder `tasks/bash-*` that no record names, so it is matched to its call by time.
"""

from itertools import pairwise
from typing import NamedTuple

from transcript.history.nodes import Call
from transcript.history.outcomes.phases import call_phases
from vis.disk.recorded_paths import task_folders
from vis.session.scene import Scene, SessionFacts

_CLOCK_SLACK_MS = 10
"""A file's time comes from a coarser clock than a record's."""
_TAIL_BYTES = 8 << 10


class OutputFile(NamedTuple):
    task_id: str
    created: int
    written: int
    size: int
    path: str


class RunningCommand(NamedTuple):
    started: int
    outputs: list[OutputFile]
    """Its output file or, if that is not settled, each that may be its own."""
    is_settled: bool


def running_calls(scene: Scene) -> list[Call]:
    """The Bash calls that run now, without those that wait for approval."""
    view = scene.view
    turn = view.last_turn if scene.is_present and not view.surroundings.process_unknown else None
    step = view.last_step(turn) if turn else None
    return [
        call
        for call in (view.frames(step) if step else ())
        if isinstance(call, Call) and call.name == "Bash" and not call.is_foreign
        if view.has(call.call_line) and view.call_state(call) == "running"
        if all(view.interaction_state(each) != "pending" for each in view.call_interactions(call))
    ]


def running_command(scene: Scene, call: Call) -> RunningCommand | None:
    """What the files tell of a call's command at this moment. None if it is not running."""
    if scene.view.has(call.result_line) or scene.session.source.is_masked_copy:
        return None
    if call not in (calls := running_calls(scene)):
        return None
    starts = {each: call_phases(scene.view, each, 0)[-1][0] for each in calls}
    calls.sort(key=starts.__getitem__)
    first, started = starts[calls[0]], starts[call]
    outputs = _outputs_since(scene, first - _CLOCK_SLACK_MS)
    while len(outputs) > len(calls) and outputs[0].created < first:
        del outputs[0]  # that of the command just before
    if len(outputs) == len(calls) and all(
        output.created < starts[later] - _CLOCK_SLACK_MS <= following.created
        for (output, following), later in zip(pairwise(outputs), calls[1:], strict=True)
    ):
        return RunningCommand(started, [outputs[calls.index(call)]], is_settled=True)
    possible = [each for each in outputs if each.created >= started - _CLOCK_SLACK_MS]
    return RunningCommand(started, possible, is_settled=False)


def last_lines(scene: Scene, output: OutputFile, count: int) -> list[str]:
    start = max(output.size - _TAIL_BYTES, 0)
    text = scene.session.files.read_text(output.path, start=start, limit=output.size - start) or ""
    return text.rstrip().split("\n")[-count:] if text.strip() else []


def _outputs_since(scene: Scene, time: int) -> list[OutputFile]:
    """The output files that were created since then and belong to no recorded task, oldest first."""
    files, folder = scene.session.files, task_folders(scene.agent_id)[0]
    known = scene.session.derived(_creation_times)
    recorded = {task.id for task in scene.view.tasks}
    outputs = []
    for name in files.names(folder):
        if not name.startswith("bash-") or name.endswith(".json") or name in recorded:
            continue
        if (path := f"{folder}/{name}") not in known and (status := files.stat(path)):
            known[path] = status.st_mtime_ns // 1_000_000
        if known.get(path, 0) >= time and (status := files.stat(log := f"{path}/output.log")):
            outputs.append(
                OutputFile(name, known[path], status.st_mtime_ns // 1_000_000, status.st_size, log)
            )
    return sorted(outputs, key=lambda each: each.created)


def _creation_times(session: SessionFacts) -> dict[str, int]:
    """A cache, by folder: a long session has thousands, and writing to a file does not change its folder."""
    return {}
