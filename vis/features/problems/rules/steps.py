"""Rules about requests to the model."""

from bisect import bisect_left
from collections.abc import Sequence

from transcript.history.nodes import Call, Retry, Step
from transcript.history.outcomes.overflow import overflow_of
from transcript.history.outcomes.recovery import Recovery, moved_on, next_step
from transcript.history.view import View
from transcript.values import as_text
from vis.features.problems.model import ONLY_NOW, Finding, Findings
from vis.features.problems.prices import Price
from vis.session.scene import Scene

SLOW_FIRST_TOKEN_S = 30
PROMPT_RETRY_S = 60


def provider_retry(scene: Scene, step: Step) -> Findings:
    if not (retries := scene.view.retries(step)):
        return
    price = Price(ms=waited_for(retries, step.time) // len(retries))
    relief = _retry_relief(scene.view, step)
    for retry in retries:
        time = retry.time if retry.line else step.time
        found = Finding(retry.line or step.line, time, reason=retry.reason, known=retry.known_line)
        yield found._replace(price=price, relief=relief)


def waited_for(retries: Sequence[Retry], since: int) -> int:
    """The time from the first attempt to the attempt that follows these retries."""
    return max(retries[-1].time + (retries[-1].delay_ms or 0) - since, 0) if since else 0


def is_failed_attempt(step: Step) -> bool:
    """Whether a step is one failed attempt. Older releases write a step for each attempt."""
    return bool(step.retries) and step.retries[-1].ends_step


def _retry_relief(view: View, step: Step) -> Recovery | None:
    steps = step.turn.steps
    index = bisect_left(steps, step.line, key=lambda each: each.line)
    while index and is_failed_attempt(steps[index - 1]):
        index -= 1
    last, retries = step, view.retries(step)
    while is_failed_attempt(last) and (later := next_step(view, last)):
        last, retries = later, view.retries(later) or retries
    waited, state = waited_for(retries, steps[index].time), view.turn_state(step.turn)
    if view.has(last.end_line) and last.finish not in ("error", "interrupted"):
        relief = Recovery(last.end_line, f"got through at {view.step_name(last)}")
    elif state == "failed" and last is view.last_step(step.turn):
        return _failed_with(view, last)
    elif state == "running" and last is view.last_step(step.turn):
        return None
    else:
        relief = moved_on(view, last) or Recovery(last.end_line, "its turn ended there")
    return relief if waited < PROMPT_RETRY_S * 1000 else None


def _failed_with(view: View, step: Step) -> Recovery | None:
    """Make a step's problem a note if its turn failed, since that has its own warning."""
    if view.turn_state(step.turn) != "failed":
        return None
    return Recovery(ending.line if (ending := view.happened(step.turn.ending)) else 0, "its turn failed")


def context_overflow(scene: Scene, step: Step) -> Findings:
    if found := overflow_of(scene.view, scene.bodies, step):
        view = scene.view
        answered = view.has(step.end_line) and step.finish not in ("error", "interrupted")
        relief = (
            Recovery(step.end_line, "got through after a compaction") if answered else moved_on(view, step)
        )
        relief = relief or _failed_with(view, step)
        yield Finding(step.line, step.time, reason=found.reason, known=found.known_line, relief=relief)


def step_error(scene: Scene, step: Step) -> Findings:
    """A failed request, unless a retry, an overflow or the failure of its turn says more."""
    view = scene.view
    if step.finish != "error" or not view.has(step.end_line) or overflow_of(scene.view, scene.bodies, step):
        return
    if any(each.ends_step for each in view.retries(step)):
        return
    if step is not view.last_step(step.turn) or view.turn_state(step.turn) not in ("failed", "running"):
        cut, logged = view.happened(step.interruption), view.surroundings.failures.get(step.line)
        reason = logged.text if logged else cut.message if cut else ""
        yield Finding(step.end_line, step.end_time, reason=reason, relief=moved_on(view, step))


def filtered(scene: Scene, step: Step) -> Findings:
    if step.finish == "filtered" and scene.view.has(step.end_line):
        end = scene.bodies.event(step.end_line)
        reason = as_text(end.get("rawFinishReason")) or as_text(end.get("providerFinishReason"))
        yield Finding(step.end_line, step.end_time, reason=reason)


def max_tokens(scene: Scene, step: Step) -> Findings:
    if step.finish == "max_tokens" and scene.view.has(step.end_line):
        yield Finding(step.end_line, step.end_time, relief=moved_on(scene.view, step))


def unfinished_step(scene: Scene, step: Step) -> Findings:
    """A step with no end, unless an unanswered call, or the way its turn ended, says more."""
    view = scene.view
    if view.has(step.end_line) or view.happened(step.interruption) or view.step_state(step) == "running":
        return
    unanswered = any(isinstance(each, Call) and not view.has(each.result_line) for each in step.frames)
    ended_turn = step is view.last_step(step.turn) and view.turn_state(step.turn) != "completed"
    if not unanswered and not ended_turn and not overflow_of(scene.view, scene.bodies, step):
        yield Finding(
            step.line, step.time, known=step.turn.superseded_line or ONLY_NOW, relief=moved_on(view, step)
        )


def slow_first_token(scene: Scene, step: Step) -> Findings:
    waited = (step.first_token_ms or 0) // 1000
    if waited >= SLOW_FIRST_TOKEN_S and scene.view.has(step.end_line):
        model = step.spend.model if step.spend else ""
        yield Finding(
            step.line,
            step.time,
            model,
            f"waited {waited}s",
            known=step.end_line,
            price=Price(ms=step.first_token_ms or 0),
        )
