"""What an agent was waiting for at each moment of a step."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, NamedTuple

from transcript.history.nodes import DELEGATING_TOOLS, Call, Step, Turn
from transcript.history.view import View

Kind = Literal["model", "tool", "approval", "subagents"]
KINDS: tuple[Kind, ...] = ("model", "tool", "approval", "subagents")
"""`approval` is any wait for the user within a turn, so questions too. `model` includes compaction."""
_PRECEDENCE: tuple[Kind, ...] = ("approval", "tool", "subagents", "model")


class Phase(NamedTuple):
    start: int
    end: int
    kind: Kind


def turn_end(view: View, turn: Turn, now: int) -> int:
    end = view.turn_end_time(turn)
    if not end and view.turn_state(turn) == "running":
        end = now
    elif not end and (step := view.last_step(turn)):
        end = view.step_last_time(step)
    return max(end, turn.time)


def step_end(view: View, step: Step, now: int) -> int:
    """A step that failed, or has no recorded end, lasts until the next one or as long as its turn."""
    if view.has(step.end_line) and step.finish != "error":
        return step.end_time
    later = (each.time for each in step.turn.steps if step.line < each.line <= view.at)
    return max(next(later, 0) or turn_end(view, step.turn, now), step.time)


def calls_in(view: View, step: Step) -> list[Call]:
    return [frame for frame in step.frames if type(frame) is Call and frame.line <= view.at]


def call_phases(view: View, call: Call, step_end: int) -> list[Phase]:
    """Its waits for the user, and last its run."""
    end = call.result_time if view.has(call.result_line) else step_end
    start, phases = call.time, []
    for asked in view.call_interactions(call):
        answer = view.happened(asked.answer)
        start = min(answer.time, end) if answer else end
        since = _unrecorded_request_time(call) if answer and answer.line == asked.line else asked.time
        phases.append(Phase(min(since, start), start, "approval"))
    return [*phases, Phase(start, max(start, end), "subagents" if call.name in DELEGATING_TOOLS else "tool")]


def step_phases(view: View, step: Step, end: int) -> list[Phase]:
    calls = calls_in(view, step)
    phases = [phase for call in calls for phase in call_phases(view, call, end)]
    return one_at_a_time([Phase(step.time, calls[0].time if calls else end, "model"), *phases])


def one_at_a_time(phases: Iterable[Phase]) -> list[Phase]:
    """In order and without overlap. Where several go on at once, what most holds the agent up counts."""
    edges = sorted(
        edge for start, end, kind in phases if 0 < start < end for edge in ((start, 1, kind), (end, -1, kind))
    )
    going: Counter[Kind] = Counter()
    flat = []
    for (time, change, kind), (until, _, _) in pairwise(edges):
        going[kind] += change
        if time < until and (first := next((each for each in _PRECEDENCE if going[each]), None)):
            flat.append(Phase(time, until, first))
    return flat


def _unrecorded_request_time(call: Call) -> int:
    """The old engine records only the answer. It asked once the reply, or the call before, was written."""
    step = call.step
    if step.first_token_ms is None:
        return call.time
    earlier = (frame.time for frame in step.frames if isinstance(frame, Call) and frame.line < call.line)
    return max([step.time + step.first_token_ms + (step.stream_ms or 0), *earlier])
