"""Rules about model calls."""

import re
from bisect import bisect_right

from transcript.history.nodes import Call, Cause, Steer, Step
from transcript.history.view import View
from transcript.values import as_dict, as_int, as_text
from vis.session.cache import outlasts_cache, prefix_may_have_changed, reports_cache, stopped_hitting
from vis.session.problems.model import ONLY_NOW, Finding, Findings
from vis.session.scene import Scene

SLOW_FIRST_TOKEN_S = 30
_TOO_LONG_NAME = re.compile(r"context.?overflow|request.?too.?large", re.IGNORECASE)
_TOO_LONG_WORDS = re.compile(r"maximum context|context.length.exceeded|prompt is too long", re.IGNORECASE)


def provider_retry(scene: Scene, step: Step) -> Findings:
    for retry in scene.view.retries(step):
        time = retry.time if retry.line else step.time
        yield Finding(retry.line or step.line, time, reason=retry.reason, known=retry.known_line)


def context_overflow(scene: Scene, step: Step) -> Findings:
    if found := _overflow(scene, step):
        yield found


def step_error(scene: Scene, step: Step) -> Findings:
    """A failed request, unless a retry, an overflow or the failure of its turn says more."""
    view = scene.view
    if step.finish != "error" or not view.has(step.end_line) or _overflow(scene, step):
        return
    if any(each.ends_step for each in view.retries(step)):
        return
    if step is not view.last_step(step.turn) or view.turn_state(step.turn) not in ("failed", "running"):
        cut, logged = view.happened(step.interruption), view.surroundings.failures.get(step.line)
        reason = logged.text if logged else cut.message if cut else ""
        yield Finding(step.end_line, step.end_time, reason=reason)


def _overflow(scene: Scene, step: Step) -> Finding | None:
    view, turn = scene.view, step.turn
    if step.first_token_ms is not None and step.finish != "error":
        return None
    if cause := view.surroundings.failures.get(step.line):
        return Finding(step.line, step.time, reason=cause.text) if _is_too_long(cause) else None
    last = view.last_step(turn)
    if step is last and (ending := view.happened(turn.ending)) and ending.reason == "failed":
        error = as_dict(scene.bodies.record(ending.line).get("error"))
        status = as_int(as_dict(error.get("details")).get("statusCode"))
        cause = Cause(0, ending.message, as_text(error.get("code")) + as_text(error.get("name")), status)
        if _is_too_long(cause):
            return Finding(step.line, step.time, reason=cause.text, known=ending.line)
    if begun := _compacted_for(view, step):
        reason = "inferred from the compaction that took the place of a reply"
        return Finding(step.line, step.time, reason=reason, known=begun)
    return None


def _is_too_long(cause: Cause) -> bool:
    unclassified = cause.status_code in (None, 400, 422) and _TOO_LONG_WORDS.search(cause.message)
    return bool(_TOO_LONG_NAME.search(cause.name) or cause.status_code == 413 or unclassified)


def _compacted_for(view: View, step: Step) -> int:
    """The line of a compaction that began while the step, or the error that ended it, had no answer."""
    if step.frames and not all(isinstance(frame, Steer) for frame in step.frames):
        return 0
    turn = step.turn
    if step.finish == "error" and not step.retries and view.tree.generation.at(step.line) < 4:
        index = bisect_right(turn.steps, step.line, key=lambda each: each.line)
        until = turn.steps[index].line if index < len(turn.steps) else 0
    else:
        until = step.end_line if not step.spend and view.tree.generation.at(step.line) == 4 else 0
    begun = view.tree.lines_between("full_compaction.begin", step.line, until) if view.has(until) else []
    return until if begun else 0


def filtered(scene: Scene, step: Step) -> Findings:
    if step.finish == "filtered" and scene.view.has(step.end_line):
        end = scene.bodies.event(step.end_line)
        reason = as_text(end.get("rawFinishReason")) or as_text(end.get("providerFinishReason"))
        yield Finding(step.end_line, step.end_time, reason=reason)


def max_tokens(scene: Scene, step: Step) -> Findings:
    if step.finish == "max_tokens" and scene.view.has(step.end_line):
        yield Finding(step.end_line, step.end_time)


def unfinished_step(scene: Scene, step: Step) -> Findings:
    """A step with no end, unless an unanswered call, or the way its turn ended, says more."""
    view = scene.view
    if view.has(step.end_line) or view.happened(step.interruption) or view.step_state(step) == "running":
        return
    unanswered = any(isinstance(each, Call) and not view.has(each.result_line) for each in step.frames)
    ended_turn = step is view.last_step(step.turn) and view.turn_state(step.turn) != "completed"
    if not unanswered and not ended_turn and not _overflow(scene, step):
        yield Finding(step.line, step.time, known=step.turn.superseded_line or ONLY_NOW)


def slow_first_token(scene: Scene, step: Step) -> Findings:
    waited = (step.first_token_ms or 0) // 1000
    if waited >= SLOW_FIRST_TOKEN_S and scene.view.has(step.end_line):
        model = step.spend.model if step.spend else ""
        yield Finding(step.line, step.time, model, f"waited {waited}s", known=step.end_line)


def cache_miss(scene: Scene, step: Step) -> Findings:
    """The step before was served from the cache, this one was not, and nothing recorded explains it."""
    tree, spend = scene.view.tree, step.spend
    if not spend or not scene.view.has(spend.line) or not (earlier := tree.ledger.latest(step.line)):
        return
    now, before = spend.usage, earlier.usage
    if not stopped_hitting(before, now) or earlier.model != spend.model:
        return
    if not earlier.step or outlasts_cache(step.time - earlier.step.time):
        return
    if reports_cache(scene.bodies, spend) and not prefix_may_have_changed(tree, earlier.line, spend.line):
        reason = f"{now.cache_share:.0%} of {now.input:,} input tokens cached, after {before.cache_share:.0%}"
        yield Finding(step.line, step.time, reason=reason, known=spend.line)
