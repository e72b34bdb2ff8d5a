"""What an agent was waiting for at each moment of a step."""

from collections import Counter
from itertools import pairwise
from typing import Literal

from transcript.history.nodes import DELEGATING_TOOLS, Call, Item, Marker, Step, Turn
from transcript.history.view import View

Kind = Literal["model", "tool", "approval", "subagents"]
KINDS: tuple[Kind, ...] = ("model", "tool", "approval", "subagents")
"""`approval` is any wait for the user within a turn, so questions too. `model` includes compaction."""
_PRECEDENCE: tuple[Kind, ...] = ("approval", "tool", "subagents", "model")

Phase = tuple[int, int, Kind]
"""Start, end and kind. It is a plain tuple for speed: `stats` makes several for every step."""


def turn_end(view: View, turn: Turn, now: int) -> int:
    end = view.turn_end_time(turn)
    if not end and view.turn_state(turn) == "running":
        end = now
    elif not end and (step := view.last_step(turn)):
        end = view.step_last_time(step)
    return max(end, turn.time)


def step_end(view: View, step: Step, now: int) -> int:
    """Return when a step ended. A failed or unended one lasts until the next step or the turn's end."""
    if 0 < step.end_line <= view.at and step.finish != "error":
        return step.end_time
    later = (each.time for each in step.turn.steps if step.line < each.line <= view.at)
    return max(next(later, 0) or turn_end(view, step.turn, now), step.time)


def step_duration(view: View, step: Step) -> int | None:
    """Return a step's duration. None if it has not ended, has no times, or the clock went back."""
    return step.end_time - step.time if view.has(step.end_line) and 0 < step.time <= step.end_time else None


def compaction_phase(view: View, item: Item) -> Phase | None:
    """Return the phase of a compaction's request, given the marker of its success or cancellation."""
    if type(item) is not Marker or item.line > view.at or item.name not in ("compaction", "notice"):
        return None
    since = view.tree.compacting_since.at(item.line - 1)
    has_ended = item.name == "compaction" or view.tree.compacting_since.at(item.line) is None
    return (since, item.time, "model") if since and has_ended else None


def calls_in(view: View, step: Step) -> list[Call]:
    return [frame for frame in step.frames if type(frame) is Call and frame.line <= view.at]


def call_phases(view: View, call: Call, step_end: int) -> list[Phase]:
    """Return a call's waits for the user, followed by its run."""
    end = call.result_time if 0 < call.result_line <= view.at else step_end
    start = call.time
    phases: list[Phase] = []
    for asked in view.call_interactions(call) if call.interactions else ():
        answer = view.happened(asked.answer)
        start = min(answer.time, end) if answer else end
        since = _unrecorded_request_time(call) if answer and answer.line == asked.line else asked.time
        phases.append((min(since, start), start, "approval"))
    if _is_unrecorded_question(call):
        phases.append((start, start := max(start, end), "approval"))
    kind: Kind = "subagents" if call.name in DELEGATING_TOOLS else "tool"
    return [*phases, (start, end if end > start else start, kind)]


def run_time(view: View, call: Call) -> int | None:
    """How long a call took, apart from its waits for the user. None without a result, or without times."""
    if not 0 < call.result_line <= view.at:
        return None
    start, end = call.time, call.result_time
    asking = [each for each in call.step.frames if type(each) is Call and _asks_the_user(each)]
    if call in asking:
        start = call_phases(view, call, 0)[-1][0]
    if not 0 < start <= end:
        return None
    if not asking:
        return end - start
    # The calls of a step wait for each other's approvals, and for each other's results.
    waits = [phase for each in asking for phase in call_phases(view, each, end) if phase[2] == "approval"]
    waited = (min(until, end) - max(since, start) for since, until, _ in one_at_a_time(waits))
    return end - start - sum(ms for ms in waited if ms > 0)


def step_phases(view: View, step: Step, end: int) -> list[Phase]:
    calls = calls_in(view, step)
    replied = calls[0].time if calls else end
    if replied < step.time:  # the clock went back, which does not affect the latencies
        replied = step.time + max(step.first_token_ms or 0, 0) + max(step.stream_ms or 0, 0)
        return [(step.time, replied, "model")]
    phases: list[Phase] = [(step.time, replied, "model")]
    for call in calls:
        phases += call_phases(view, call, end)
    return one_at_a_time(phases)


def one_at_a_time(phases: list[Phase]) -> list[Phase]:
    """Sort the phases and remove overlaps. Where several overlap, the first kind in `_PRECEDENCE` counts."""
    flat: list[Phase] = []
    reached = 0
    for phase in phases:  # most steps need no sorting
        start, end, kind = phase
        if not 0 < start < end:
            continue
        if start >= reached:
            flat.append(phase)
            reached = end
        elif kind != flat[-1][2] or start < flat[-1][0]:
            return _by_precedence(phases)
        elif end > reached:
            flat[-1], reached = (flat[-1][0], end, kind), end
    return flat


def _by_precedence(phases: list[Phase]) -> list[Phase]:
    edges = sorted(
        edge for start, end, kind in phases if 0 < start < end for edge in ((start, 1, kind), (end, -1, kind))
    )
    going: Counter[Kind] = Counter()
    flat: list[Phase] = []
    for (time, change, kind), (until, _, _) in pairwise(edges):
        going[kind] += change
        if time < until and (first := next((each for each in _PRECEDENCE if going[each]), None)):
            flat.append((time, until, first))
    return flat


def _asks_the_user(call: Call) -> bool:
    return bool(call.interactions) or _is_unrecorded_question(call)


def _is_unrecorded_question(call: Call) -> bool:
    """Whether the call is a question of an older release, which records no interaction for it."""
    return call.name == "AskUserQuestion" and not call.interactions


def _unrecorded_request_time(call: Call) -> int:
    """Estimate when the old engine asked for approval: after the reply, or the previous call, was written."""
    step = call.step
    if step.first_token_ms is None:
        return call.time
    earlier = (frame.time for frame in step.frames if isinstance(frame, Call) and frame.line < call.line)
    return max([step.time + step.first_token_ms + (step.stream_ms or 0), *earlier])
