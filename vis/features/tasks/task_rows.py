"""The row and detail of a task in the Tasks panel, with its running time and latest output."""

from transcript.history.nodes import Task, TaskInfo
from transcript.values import as_dict, as_int, as_text
from vis.entries.entry_details import task_detail
from vis.entries.entry_rows import task_row
from vis.entries.interactions import answer_span
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, Heading, Passage, Words, note
from vis.render.row import BRANCH, LIVE, WARN, Row, Span, muted
from vis.render.table import FigureColumn, figure_row
from vis.session.scene import Scene
from vis.session.undone import is_undone

COLUMNS = [FigureColumn("time", 6)]
LAST_LINES = 8
_TAIL_LENGTH = 2000
_KINDS = {"subagent": "agent", "other": "task"}


def listed_task_row(scene: Scene, task: Task, width: int) -> Row:
    info = scene.view.task_info(task)
    outcome, latest = None, ""
    if info.state == "running":
        outcome = ("running? process unknown", WARN) if _is_in_doubt(scene) else ("running", LIVE)
        latest = _last_lines(scene.view.surroundings.outputs.get(task.id, ""), 1)
    elif info.state == "completed" and info.exit_code is not None:
        outcome = muted(f"exit {info.exit_code}")
    row = task_row(scene, task, f"{_KINDS.get(info.kind, info.kind):<5}", outcome)
    undone = ("↶ undone" if is_undone(scene, scene.agent_id, task.line) else "", BRANCH)
    notes = [undone, *row.right]
    took = notes.pop() if info.duration is not None and not info.left_running else ""
    if info.state == "running" and not _is_in_doubt(scene):
        took = _running_for(scene, info), LIVE
    text = Row([*row.left, muted(latest and f"  {latest}")], notes, indent=2)
    return figure_row(COLUMNS, text, [took], width)


def listed_task_detail(scene: Scene, task: Task) -> Detail:
    info, detail = scene.view.task_info(task), task_detail(scene, task)
    *output, heading, facts = detail.blocks
    assert isinstance(facts, Facts)
    recorded = as_dict(scene.bodies.record(info.info_line).get("info"))
    timeout = as_int(recorded.get("timeoutMs"))
    surely_runs = info.state == "running" and not _is_in_doubt(scene)
    more: dict[str, Span] = {
        "command": as_text(recorded.get("command")) or info.command,
        "running for": _running_for(scene, info) if surely_runs else "",
        "timeout": figures.duration(timeout) if timeout else "",
        "pid": str(as_int(recorded.get("pid")) or ""),
    }
    about: list[Block] = [heading, Facts([*(dict(facts.pairs) | more).items()])]
    blocks: list[Block] = []
    if is_undone(scene, scene.agent_id, task.line):
        about.append(note("The turn that started it was undone, which does not stop a task.", BRANCH))
    if info.left_running:
        blocks.append(note("The session left this command running, so its output may still grow."))
    asked = scene.view.call_interactions(info.call) if info.call and info.kind == "question" else []
    for each in asked:
        blocks += [Heading(each.kind), note(each.label, ""), Words([answer_span(scene.view, each)])]
    if info.kind == "shell" and detail.copy and detail.copy.count("\n") > 2 * LAST_LINES:
        blocks += [Heading("last lines"), Passage("output", _last_lines(detail.copy, LAST_LINES))]
    else:
        blocks, output = [*blocks, *output], []
    if info.state == "running" and info.kind == "shell" and not detail.copy:
        blocks.append(
            note("No output yet." if scene.is_present else "Its output at that time is not recorded.")
        )
    where = f"{scene.agent_id} · line {task.line}" if task.line else scene.agent_id
    return detail._replace(blocks=[*blocks, *about, *output], where=where)


def _is_in_doubt(scene: Scene) -> bool:
    session = scene.session
    return scene.is_present and session.liveness_check.is_in_doubt(session.clock())


def _running_for(scene: Scene, info: TaskInfo) -> str:
    now = scene.session.clock() if scene.is_present else scene.time
    return figures.elapsed(now - info.started) if info.started and now else ""


def _last_lines(output: str, count: int) -> str:
    return "\n".join(output[-_TAIL_LENGTH:].rstrip().splitlines()[-count:])
