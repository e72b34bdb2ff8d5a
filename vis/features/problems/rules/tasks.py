"""Rules about tasks and subagents."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from transcript.history.nodes import Task, TaskInfo
from transcript.history.outcomes.recovery import Recovery, recovery_of
from transcript.history.view import View
from vis.features.problems.model import ONLY_NOW, Finding, Findings, SubagentRun
from vis.features.problems.prices import Price
from vis.features.problems.rules.calls import LONG_FAILURE_MIN
from vis.session.scene import Scene

_MAY_RUN = "process unknown, so it may still be running"


def lost_task(scene: Scene, task: Task) -> Findings:
    if not scene.view.task_info(task).left_running:
        yield from ended_as("lost")(scene, task)


def left_running(scene: Scene, task: Task) -> Findings:
    if (info := scene.view.task_info(task)).left_running:
        yield Finding(task.line, 0, info.command or task.id, info.error, known=info.info_line)


def ended_as(*states: str, subagent: bool | None = None) -> Callable[[Scene, Task], Findings]:
    """Make a rule for tasks in these states. `subagent` picks subagents or other tasks; None, both."""

    def check(scene: Scene, task: Task) -> Findings:
        for known, info in _runs(scene.view, task):
            if info.state in states and subagent in (None, bool(info.agent_id)):
                found = _task_finding(task, info)._replace(
                    known=known, relief=_task_relief(scene.view, task, info)
                )
                in_doubt = known == ONLY_NOW and scene.view.surroundings.process_unknown
                yield found._replace(reason=_MAY_RUN) if in_doubt and info.state == "lost" else found

    return check


def _runs(view: View, task: Task) -> Iterator[tuple[int, TaskInfo]]:
    """How each run ended, and on which line. A subagent that is resumed runs again as the same task."""
    stamps = list(zip(task.info.lines, task.info.until(view.at), strict=False))
    for (line, info), (_, later) in pairwise(stamps):
        if later.state == "running" or (info.call and later.call is not info.call):
            yield line, info
    (line, recorded), now = stamps[-1], view.task_info(task)
    if now.resumed:
        yield line if recorded.state == "lost" else ONLY_NOW, recorded._replace(state="lost")
    yield line if recorded.state == now.state else ONLY_NOW, now


def _task_finding(task: Task, info: TaskInfo) -> Finding:
    line = info.call.line if info.call and not info.detached else task.line
    subject = f"{info.agent_id} {info.command or info.description or task.id}".lstrip()
    exit_code = f"exit {info.exit_code}" if (info.exit_code or 0) > 0 else ""
    reasons = ("timed out" if info.state == "timed_out" else "", exit_code, info.error)
    found = Finding(line, 0 if line else info.started, subject, " · ".join(filter(None, reasons)))
    ended = 0 if info.state == "lost" else info.ended
    run = SubagentRun(info.agent_id, (info.call or task).line, ended, info.state == "completed")
    return found._replace(price=Price(ms=ended and (info.duration or 0)), run=run if info.agent_id else None)


def _task_relief(view: View, task: Task, info: TaskInfo) -> Recovery | None:
    if info.state == "lost" and (now := view.task_info(task)).resumed:
        return Recovery(0, "finished when resumed" if now.state == "completed" else "resumed since")
    turn = info.call.step.turn if info.call and not info.detached else None
    if info.state == "lost" and turn and view.turn_state(turn) in ("interrupted", "cancelled", "failed"):
        return Recovery(0, "its turn ended there")
    return None if (info.duration or 0) >= LONG_FAILURE_MIN * 60_000 else recovery_of(view, task)
