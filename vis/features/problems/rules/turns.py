"""Rules about turns."""

from transcript.history.nodes import Marker, Turn
from transcript.history.outcomes.activity import activity_of
from transcript.history.outcomes.stops import why_stopped
from transcript.history.outline import call_name
from transcript.values import iso_time
from vis.features.problems.model import ONLY_NOW, Finding, Findings
from vis.render.unmarked import unmarked
from vis.session.scene import Scene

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
        # The old engine records no failure, so a failed turn looks the same unless a call was running.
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


def _at_last_step(scene: Scene, turn: Turn, reason: str, subject: str = "") -> Finding:
    step = scene.view.last_step(turn)
    line, time = (step.line, step.time) if step else (turn.shown_line, turn.time)
    return Finding(line, time, subject, reason, known=turn.superseded_line or ONLY_NOW)
