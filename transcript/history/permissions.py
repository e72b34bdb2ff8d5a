"""Automatic reviews and session-wide approvals of calls."""

from typing import NamedTuple

from transcript.history.bodies import Bodies
from transcript.history.nodes import Call
from transcript.history.view import View
from transcript.values import as_dict, as_int, as_text

REVIEW_RECORD = "auto_review.decision"
_APPROVAL_RECORD = "permission.record_approval_result"


class AutoReview(NamedTuple):
    """The verdict of the model that reviews calls: `allow`, `deny`, `escalate` or `failed`."""

    line: int
    decision: str
    risk: str
    reason: str
    model: str
    duration_ms: int | None


class SessionApproval(NamedTuple):
    """The user allowed the call, and all later calls that match the rule."""

    line: int
    rule: str


def review_of(view: View, bodies: Bodies, call: Call) -> AutoReview | None:
    if not (line := _line_about(view, call, REVIEW_RECORD)):
        return None
    get = bodies.record(line).get
    texts = get("decision"), get("risk"), get("reason") or get("failureKind"), get("model")
    decision, risk, reason, model = map(as_text, texts)
    return AutoReview(line, decision, risk, reason, model, as_int(get("durationMs")))


def session_approval_of(view: View, bodies: Bodies, call: Call) -> SessionApproval | None:
    line = _line_about(view, call, _APPROVAL_RECORD) if call.interactions else 0
    record = bodies.record(line) if line else {}
    result = as_dict(record.get("result"))
    if (result.get("decision"), result.get("scope")) != ("approved", "session"):
        return None
    return SessionApproval(line, as_text(record.get("sessionApprovalRule")))


def verdict_lines(view: View, call: Call) -> list[int]:
    """Return the lines of a call's review and approval. They can come before the call's own record."""
    return [line for kind in (REVIEW_RECORD, _APPROVAL_RECORD) if (line := _line_about(view, call, kind))]


def _line_about(view: View, call: Call, record_type: str) -> int:
    """Find such a record about a call. Ids are reused, so the search starts after the id's last use."""
    if record_type not in view.tree.lines_of:
        return 0
    step = call.step
    last = min(call.result_line or step.end_line or call.call_line or view.at, view.at)
    if not (lines := view.tree.lines_between(record_type, step.line, last)):
        return 0
    earlier = step.frames[: step.frames.index(call)]
    after = max(
        (each.call_line for each in earlier if isinstance(each, Call) and each.id == call.id), default=0
    )
    about = (line for line in lines if line > after and view.tree.verdicts.get(line) == call.id)
    return next((line for line in about if view.tree.step_at(line) is step), 0)
