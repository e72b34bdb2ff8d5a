"""A view's `meta`: goal, modes, and the agent's settings, usage and phase."""

from transcript.history.outcomes.activity import Activity, activity_of
from transcript.history.view import View
from transcript.stream import body_fields
from transcript.stream.model import Body
from transcript.usage import total_usage
from transcript.values import Json, as_int, present

_INTERNAL_ALIAS = "__"
"""The prefix of Kimi Code's internal model aliases, which mean nothing to a user."""
_PHASES = {
    "model": "running",
    "compacting": "running",
    "retrying": "retrying",
    "tool": "tool_call",
    "subagents": "tool_call",
    "approval": "awaiting_approval",
    "question": "awaiting_approval",
}


def meta_of(view: View) -> Json:
    activity = activity_of(view)
    busy = activity.turn is not None and not activity.stopped
    return present(
        goal=_goal(view),
        modes=_modes(view) or None,
        activity="turn" if busy else "idle",
        agent=_agent(view, activity),
    )


def _goal(view: View) -> Json | None:
    if not (goal := view.tree.goal.at(view.at)):
        return None
    return present(
        objective=goal.objective,
        status=goal.status,
        completionCriterion=goal.completion_criterion or None,
        budgetUsed=goal.used["tokensUsed"],
        budgetLimit=as_int(goal.budget.get("tokenBudget")),
    )


def _modes(view: View) -> Json:
    tree = view.tree
    modes: Json = {}
    if (plan := tree.plan_mode.at(view.at)) is not None:
        body = Body(body_fields.reviewed_plan, (plan.key,)) if plan.key else None
        modes["plan"] = present(version=plan.version, body=body)
    if (trigger := tree.swarm_trigger.at(view.at)) is not None:
        modes["swarm"] = present(trigger=trigger or None)
    if tree.tower_mode.at(view.at):
        modes["tower"] = {}
    return modes


def _agent(view: View, activity: Activity) -> Json:
    tree = view.tree
    settings, by_model = tree.settings.at(view.at), tree.ledger.by_model(view.at)
    usage = present(
        byModel={model: each.to_json() for model, each in by_model.items()},
        currentTurn=view.turn_usage(activity.turn).to_json() if activity.turn else None,
        total=total_usage(by_model.values()).to_json(),
    )
    return present(
        model=(view.model if settings.model.startswith(_INTERNAL_ALIAS) else settings.model) or None,
        thinkingEffort=settings.thinking_effort or None,
        permission=tree.permission.at(view.at) or None,
        usage=usage,
        contextTokens=tree.context_tokens.at(view.at),
        phase=_phase(view, activity),
    )


def _phase(view: View, activity: Activity) -> Json:
    if activity.kind == "idle":
        return {"kind": "idle"}
    return present(
        kind="interrupted" if activity.stopped else _PHASES[activity.kind],
        turnId=view.ordinal(activity.turn) if activity.turn else None,
        step=activity.step.ordinal if activity.step else None,
        since=activity.since or None,
    )
