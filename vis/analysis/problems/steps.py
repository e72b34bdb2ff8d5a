"""Rules about model calls."""

from transcript.history.nodes import Call, Step
from transcript.values import as_text
from vis.analysis.cache import outlasts_cache, prefix_may_have_changed, reports_cache, stopped_hitting
from vis.analysis.problems.model import ONLY_NOW, Evidence, Finding, Findings

SLOW_FIRST_TOKEN_S = 30


def provider_retry(evidence: Evidence, step: Step) -> Findings:
    for retry in evidence.view.retries(step):
        status = str(retry.status_code or "")
        cause = retry.error_message or retry.error_name
        reason = cause if status in cause else f"{status} {cause}"
        yield Finding(retry.line or step.line, retry.time if retry.line else step.time, reason=reason)


def step_error(evidence: Evidence, step: Step) -> Findings:
    """Unless a retry or the failure of its turn says more."""
    view = evidence.view
    if step.finish != "error" or not view.has(step.end_line) or view.retries(step):
        return
    if step is not view.last_step(step.turn) or view.turn_state(step.turn) not in ("failed", "running"):
        cut = view.happened(step.interruption)
        yield Finding(step.end_line, step.end_time, reason=cut.message if cut else "")


def filtered(evidence: Evidence, step: Step) -> Findings:
    if step.finish == "filtered" and evidence.view.has(step.end_line):
        end = evidence.bodies.event(step.end_line)
        reason = as_text(end.get("rawFinishReason")) or as_text(end.get("providerFinishReason"))
        yield Finding(step.end_line, step.end_time, reason=reason)


def max_tokens(evidence: Evidence, step: Step) -> Findings:
    if step.finish == "max_tokens" and evidence.view.has(step.end_line):
        yield Finding(step.end_line, step.end_time)


def unfinished_step(evidence: Evidence, step: Step) -> Findings:
    """Unless an unanswered call, or the way its turn ended, says more."""
    view = evidence.view
    if view.has(step.end_line) or view.happened(step.interruption) or view.step_state(step) == "running":
        return
    unanswered = any(isinstance(each, Call) and not view.has(each.result_line) for each in step.frames)
    ended_turn = step is view.last_step(step.turn) and view.turn_state(step.turn) != "completed"
    if not unanswered and not ended_turn:
        yield Finding(step.line, step.time, known=step.turn.superseded_line or ONLY_NOW)


def slow_first_token(evidence: Evidence, step: Step) -> Findings:
    waited = (step.first_token_ms or 0) // 1000
    if waited >= SLOW_FIRST_TOKEN_S and evidence.view.has(step.end_line):
        model = step.spend.model if step.spend else ""
        yield Finding(step.line, step.time, model, f"waited {waited}s", known=step.end_line)


def cache_miss(evidence: Evidence, step: Step) -> Findings:
    """The step before was served from the cache, this one was not, and nothing recorded explains it."""
    tree, spend = evidence.view.tree, step.spend
    if not spend or not evidence.view.has(spend.line) or not (earlier := tree.ledger.latest(step.line)):
        return
    now, before = spend.usage, earlier.usage
    if not stopped_hitting(before, now) or earlier.model != spend.model:
        return
    if not earlier.step or outlasts_cache(step.time - earlier.step.time):
        return
    if reports_cache(evidence.bodies, spend) and not prefix_may_have_changed(tree, earlier.line, spend.line):
        reason = f"{now.cache_share:.0%} of {now.input:,} input tokens cached, after {before.cache_share:.0%}"
        yield Finding(step.line, step.time, reason=reason, known=spend.line)
