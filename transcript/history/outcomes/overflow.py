"""Whether the provider refused a step's request as too long."""

import re
from bisect import bisect_right
from typing import NamedTuple

from transcript.history.bodies import Bodies
from transcript.history.nodes import Cause, Steer, Step
from transcript.history.view import View
from transcript.values import as_dict, as_int, as_text

_TOO_LONG_NAME = re.compile(r"context.?overflow|request.?too.?large", re.IGNORECASE)
_TOO_LONG_WORDS = re.compile(r"maximum context|context.length.exceeded|prompt is too long", re.IGNORECASE)


class Overflow(NamedTuple):
    reason: str
    known_line: int = 0
    """The later line that shows the overflow, if the log does not."""
    is_inferred: bool = False


def overflow_of(view: View, bodies: Bodies, step: Step) -> Overflow | None:
    turn = step.turn
    if step.first_token_ms is not None and step.finish != "error":
        return None
    if cause := view.surroundings.failures.get(step.line):
        return Overflow(cause.text) if _is_too_long(cause) else None
    last = view.last_step(turn)
    if step is last and (ending := view.happened(turn.ending)) and ending.reason == "failed":
        error = as_dict(bodies.record(ending.line).get("error"))
        status = as_int(as_dict(error.get("details")).get("statusCode"))
        cause = Cause(0, ending.message, as_text(error.get("code")) + as_text(error.get("name")), status)
        if _is_too_long(cause):
            return Overflow(cause.text, ending.line)
    if begun := _compacted_for(view, step):
        return Overflow(
            "inferred from the compaction that took the place of a reply", begun, is_inferred=True
        )
    return None


def _is_too_long(cause: Cause) -> bool:
    unclassified = cause.status_code in (None, 400, 422) and _TOO_LONG_WORDS.search(cause.message)
    return bool(_TOO_LONG_NAME.search(cause.name) or cause.status_code == 413 or unclassified)


def _compacted_for(view: View, step: Step) -> int:
    """Return the line that shows that a compaction replaced this step's reply or followed its error, or 0."""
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
