"""Which steps need a row of their own. Any other step is only a number on its first row."""

from transcript.history.nodes import Call, Reply, Step
from transcript.history.replies import whole_frames
from transcript.history.view import View
from vis.entries.entry_rows import PLAIN_FINISHES

_SLOW_MS = 60_000
_LARGE_INPUT = 10_000
_WELL_CACHED = 0.5


def first_row_of(view: View, step: Step) -> Call | Reply | None:
    return next((each for each in whole_frames(view.frames(step)) if isinstance(each, Call | Reply)), None)


def needs_row(view: View, step: Step) -> bool:
    """Whether a step has nothing else to show it, went wrong, or has unusual figures."""
    if view.step_state(step) not in ("completed", "running") or view.retries(step):
        return True
    if view.has(step.end_line) and step.finish not in PLAIN_FINISHES:
        return True
    return first_row_of(view, step) is None or bool(oddity(view, step))


def oddity(view: View, step: Step) -> str:
    """What is unusual in the figures of a step. Empty if nothing is."""
    if not view.has(step.end_line):
        return ""
    if (step.first_token_ms or 0) + (step.stream_ms or 0) >= _SLOW_MS:
        return "slow reply"
    usage = view.step_usage(step)
    if not usage or usage.reported_input < _LARGE_INPUT or usage.cache_share >= _WELL_CACHED:
        return ""
    # Some providers never cache, so only a drop is unusual.
    previous = _step_before(view, step)
    before = previous and view.step_usage(previous)
    return "cache miss" if before and before.cache_share >= _WELL_CACHED else ""


def _step_before(view: View, step: Step) -> Step | None:
    if step is not step.turn.steps[0]:
        return view.tree.step_at(step.line - 1)
    earlier = view.tree.last_turn.at(step.turn.line - 1)
    return earlier.steps[-1] if earlier and earlier.steps else None
