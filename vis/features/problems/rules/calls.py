"""Rules about tool calls."""

from transcript.history.nodes import Call
from transcript.history.outcomes.phases import run_time
from transcript.history.outcomes.recovery import Recovery, recovery_of
from transcript.history.outline import call_name, call_on_line
from transcript.history.view import View
from transcript.values import as_dict
from vis.features.problems.model import ONLY_NOW, Finding, Findings
from vis.session.scene import Scene

LONG_FAILURE_MIN = 5
"""A call that took this many minutes to fail stays a warning, even if it was recovered."""
_QUOTED = 120


def tool_error(scene: Scene, call: Call) -> Findings:
    view = scene.view
    if not call.failure or not view.has(call.result_line) or _has_own_rule(view, call):
        return
    ran_long = (run_time(view, call) or 0) >= LONG_FAILURE_MIN * 60_000
    relief = None if ran_long else recovery_of(view, call)
    found = Finding(call.result_line, call.result_time, call_name(call), call.failure.reason, relief=relief)
    yield found._replace(call=call) if call.name == "Bash" and not ran_long else found


def unanswered_call(scene: Scene, call: Call) -> Findings:
    view, turn = scene.view, call.step.turn
    if view.has(call.result_line) or view.call_state(call) == "running":
        return
    awaits_answer = not view.has(call.call_line) and view.may_go_on(turn)
    if view.turn_state(turn) != "cancelled" and not awaits_answer:
        known = call.step.end_line or turn.superseded_line or ONLY_NOW
        has_cause = view.turn_state(turn) in ("interrupted", "failed") and call.step is view.last_step(turn)
        relief = Recovery(0, "its turn ended there") if has_cause else None
        yield Finding(call.line, call.time, call_name(call), known=known, relief=relief)


def rejected_approval(scene: Scene, call: Call) -> Findings:
    for asked in call.interactions:
        if (answer := scene.view.happened(asked.answer)) and answer.reason == "rejected":
            yield Finding(answer.line, answer.time, call_name(call), answer.message)


def rewritten_call(scene: Scene, call: Call) -> Findings:
    if call.rewritten and scene.view.has(call.call_line):
        asked = as_dict(scene.bodies.request(call, call.call_line).arguments)
        changes = ", ".join(f"{name} {str(asked.get(name))[:_QUOTED]!r}" for name in call.rewritten)
        yield Finding(call.call_line, call.time, call_name(call), f"the model asked for {changes}")


def truncated_result(scene: Scene, line: int) -> Findings:
    if as_dict(scene.bodies.event(line).get("result")).get("truncated") is True:
        call = call_on_line(scene.view, line)
        yield Finding(line, 0, call_name(call) if call else "")


def _has_own_rule(view: View, call: Call) -> bool:
    """Whether another rule reports the failure: a rejection, a failed subagent or a cancelled turn."""
    if (cancel := call.step.turn.cancel) and cancel.line < call.result_line:
        return True
    answers = (view.happened(asked.answer) for asked in call.interactions)
    tasks = (task.info.at(call.result_line) for task in view.call_tasks(call))
    return any(answer and answer.reason == "rejected" for answer in answers) or any(
        task.agent_id and not task.detached and task.state == "failed" for task in tasks
    )
