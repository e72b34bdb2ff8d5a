"""Rules about turns, and about the tasks and subagents that they start."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from transcript.history.nodes import Marker, Task, TaskInfo, Turn
from transcript.history.outcomes.activity import activity_of
from transcript.history.outcomes.recovery import Relief, recovery_of
from transcript.history.outcomes.stops import why_stopped
from transcript.history.outline import call_name
from transcript.history.view import View
from transcript.values import iso_time
from vis.features.problems.model import ONLY_NOW, Finding, Findings, SubagentRun
from vis.features.problems.prices import Price
from vis.features.problems.rules.calls import LONG_FAILURE_MIN
from vis.render.unmarked import unmarked
from vis.session.scene import Scene

_MAY_RUN = "process unknown, so it may still be running"
_NO_REPLY = "inferred: its last request has no reply, as after a kill, and no cause was logged"


def failed_turn(scene: Scene, turn: Turn) -> Findings:
    view = scene.view
    if view.turn_state(turn) != "failed":
        return
    error = view.turn_error(turn)
    if ending := view.happened(turn.ending):
        if ending.reason != "blocked":
            yield Finding(ending.line, ending.time, reason=error)
    else:
        yield _at_last_step(scene, turn, _NO_REPLY if turn.infers_end and not error else error)


def blocked_turn(scene: Scene, turn: Turn) -> Findings:
    if (ending := scene.view.happened(turn.ending)) and ending.reason == "blocked":
        yield Finding(ending.line, ending.time, unmarked(turn.label), ending.message)


def stopped_turn(scene: Scene, turn: Turn) -> Findings:
    view = scene.view
    if (ending := view.happened(turn.ending)) and (why := why_stopped(view, scene.bodies, turn)):
        calls = view.calls(turn)
        yield Finding(ending.line, ending.time, call_name(calls[-1]) if calls else unmarked(turn.label), why)


def interrupted_turn(scene: Scene, turn: Turn) -> Findings:
    view = scene.view
    if view.turn_state(turn) == "interrupted" and not view.may_go_on(turn):
        # Generation 1 records no failure, so one looks the same unless a call was left running.
        may_have_failed = turn.infers_end and all(view.has(call.result_line) for call in view.calls(turn))
        reason = "the process ended before it did" + (", or it failed" if may_have_failed else "")
        if running := next((call for call in view.calls(turn) if not view.has(call.result_line)), None):
            reason += f", during {call_name(running)}"
        yield _at_last_step(scene, turn, reason, unmarked(turn.label))


def silent_turn(scene: Scene, turn: Turn) -> Findings:
    view = scene.view
    if view.may_go_on(turn) and view.turn_state(turn) in ("interrupted", "running"):
        activity = activity_of(view)
        what = " ".join(activity.words).rstrip()
        since = f" since {iso_time(activity.since)}" if activity.since else ""
        yield _at_last_step(scene, turn, f"process unknown; was {what}{since}", unmarked(turn.label))


def cancelled_turn(scene: Scene, turn: Turn) -> Findings:
    view = scene.view
    end = view.happened(turn.ending) or view.happened(turn.cancel)
    if end and view.turn_state(turn) == "cancelled":
        yield Finding(end.line, end.time, unmarked(turn.label))


def refused_prompt(scene: Scene, marker: Marker) -> Findings:
    """A prompt that a hook or an error stopped before it became a turn."""
    if marker.refusal is not None:
        yield Finding(marker.line, marker.time, reason=marker.refusal)


def ended_as(*states: str, subagent: bool | None = None) -> Callable[[Scene, Task], Findings]:
    """The rule for tasks in these states: subagents, other tasks, or with None both."""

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


def _task_relief(view: View, task: Task, info: TaskInfo) -> Relief | None:
    if info.state == "lost" and (now := view.task_info(task)).resumed:
        return Relief(0, "finished when resumed" if now.state == "completed" else "resumed since")
    turn = info.call.step.turn if info.call and not info.detached else None
    if info.state == "lost" and turn and view.turn_state(turn) in ("interrupted", "cancelled", "failed"):
        return Relief(0, "its turn ended there")
    return None if (info.duration or 0) >= LONG_FAILURE_MIN * 60_000 else recovery_of(view, task)


def _at_last_step(scene: Scene, turn: Turn, reason: str, subject: str = "") -> Finding:
    step = scene.view.last_step(turn)
    line, time = (step.line, step.time) if step else (turn.shown_line, turn.time)
    return Finding(line, time, subject, reason, known=turn.superseded_line or ONLY_NOW)
