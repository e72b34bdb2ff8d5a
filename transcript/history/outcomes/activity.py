"""What an agent is doing at a view's line. It is not recorded, but inferred from what is still open."""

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
    may_await_approval: bool = False
    """Generation 1 records a request for approval only once it is answered."""

    @property
    def words(self) -> tuple[str, str]:
        """A description of the activity, and its details."""
        calls, asked, retry = self.calls, self.interaction, self.retry
        if asked:
            return f"waiting for {asked.wanted}", asked.subject
        if retry:
            of = f"/{retry.max_attempts}" if retry.max_attempts else ""
            return f"retrying, attempt {retry.failed_attempt + 1}{of}", retry.reason
        if self.kind == "subagents":
            return "waiting on subagents", ", ".join(call.label for call in calls)
        if calls:
            return f"running {calls[0].name}" + (f" +{len(calls) - 1}" if calls[1:] else ""), calls[0].label
        if self.kind == "model":
            return "waiting on the model" + (" or for approval" if self.may_await_approval else ""), ""
        return self.kind, ""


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
    unrecorded = step.turn.infers_end and not view.has(step.end_line)
    return Activity("model", view.step_last_time(step), may_await_approval=unrecorded)
