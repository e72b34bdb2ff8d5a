"""What an agent is doing at a view's line. Nothing records this; it follows from what is open."""

from typing import Literal, NamedTuple

from transcript.history.nodes import DELEGATING_TOOLS, Call, Interaction, Retry, Step, Turn
from transcript.history.view import View

ActivityKind = Literal["idle", "model", "retrying", "tool", "subagents", "approval", "question", "compacting"]


class Activity(NamedTuple):
    kind: ActivityKind
    since: int = 0
    stopped: bool = False
    """The process is gone; `kind` is what it was doing then."""
    turn: Turn | None = None
    step: Step | None = None
    calls: tuple[Call, ...] = ()
    interaction: Interaction | None = None
    retry: Retry | None = None


def activity_of(view: View) -> Activity:
    if view.running:
        return _activity(view)
    alive = _activity(View(view.tree, view.at, running=True, surroundings=view.surroundings))
    return alive._replace(stopped=True) if alive.turn else Activity("idle")


def _activity(view: View) -> Activity:
    turn = view.last_turn
    if turn and view.turn_state(turn) != "running":
        turn = None
    step = view.last_step(turn) if turn else None
    if pending := view.pending:
        kind: ActivityKind = "question" if pending[0].kind == "question" else "approval"
        return Activity(kind, pending[0].time, turn=turn, step=step, interaction=pending[0])
    if (since := view.tree.compacting_since.at(view.at)) is not None:
        return Activity("compacting", since, turn=turn, step=step)
    if turn is None:
        return Activity("idle", view.turn_end_time(view.last_turn) if view.last_turn else 0)
    if step is None:
        return Activity("model", turn.time, turn=turn)
    return _step_activity(view, step)._replace(turn=turn, step=step)


def _step_activity(view: View, step: Step) -> Activity:
    frames = view.frames(step)
    if calls := tuple(each for each in frames if isinstance(each, Call) and not view.has(each.result_line)):
        answers = [view.happened(each.answer) for each in view.call_interactions(calls[0])]
        since = max([calls[0].time, *(answer.time for answer in answers if answer)])
        delegated = all(call.name in DELEGATING_TOOLS for call in calls)
        return Activity("subagents" if delegated else "tool", since, calls=calls)
    retries = view.retries(step)
    if not retries and not view.has(step.end_line) and len(steps := view.steps(step.turn)) > 1:
        # Up to 2.1 each attempt is a step of its own, and the failed one has the retry.
        retries = view.retries(steps[-2]) if steps[-2].finish == "error" else ()
    if retries and (step.finish == "error" or not view.has(step.end_line)):
        return Activity("retrying", retries[-1].time, retry=retries[-1])
    return Activity("model", view.step_last_time(step))
