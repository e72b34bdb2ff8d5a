"""Labels that say why a step was costly or slow."""

from transcript.history.nodes import Call, Marker, Reply, Step
from transcript.history.outcomes.phases import KINDS, calls_in, run_time
from transcript.history.prompt_cache import CacheDrop, tokens_lost
from transcript.usage import Usage
from vis.features.timeline.overview import AgentStats
from vis.features.timeline.summary import drop_cause
from vis.features.timeline.track import Lane
from vis.render import figures
from vis.render.row import WARN, Span, muted
from vis.render.unmarked import unmarked


def cost_cause(agent: AgentStats, step: Step, usage: Usage) -> list[Span]:
    """Say why a step was costly. A tool's result is paid for by the step after its call."""
    scene = agent.scene
    if usage.output > usage.new_input:
        written = max(scene.view.frames(step), key=lambda frame: scene.bodies.size(frame.line), default=None)
        if isinstance(written, Call):
            return [muted("wrote "), *_call_words(agent, written)]
        return [
            muted("thinking about " if isinstance(written, Reply) and written.thinking else "reply to "),
            step.turn.label,
        ]
    before = scene.tree.ledger.latest(step.line)
    if before is None:
        return ["first request, with the system prompt and the tools"]
    since = scene.tree.items.between(before.line, step.line)
    if any(isinstance(item, Marker) and item.name == "compaction" for item in since):
        return ["first request after a compaction"]
    if before.step is None:
        before = next((each for each in reversed(scene.tree.ledger.until(step.line)) if each.step), before)
    if before.step and tokens_lost(before.usage, usage) * 2 > usage.new_input:
        return [("cache miss ", WARN), drop_cause(agent, CacheDrop(step, before.step, 1, 0, False))]
    fetched = calls_in(scene.view, before.step) if before.step and before.step.turn is step.turn else []
    if not fetched:
        return [muted("prompt "), unmarked(step.turn.label)]
    largest = max(fetched, key=lambda call: scene.bodies.size(call.result_line))
    return [muted("result of "), *_call_words(agent, largest)]


def time_cause(agent: AgentStats, step: Step, lane: Lane) -> list[Span]:
    view, kind = agent.scene.view, max(KINDS, key=lambda kind: lane[kind].total)
    calls = calls_in(view, step)
    if kind == "approval" and calls:
        asking = next((call for call in calls if call.interactions), calls[0])
        return [muted("waited for the user: "), *_call_words(agent, asking)]
    if kind != "model" and calls:
        return _call_words(agent, max(calls, key=lambda call: run_time(view, call) or 0))
    if retries := view.retries(step):
        return [(f"{figures.count(len(retries), 'failed attempt')} ", WARN), retries[-1].reason]
    if (step.first_token_ms or 0) > (step.stream_ms or 0):
        return [f"waited {figures.duration(step.first_token_ms or 0)} for the first token"]
    if usage := view.step_usage(step):
        return [f"wrote {figures.tokens(usage.output)} tokens"]
    return ["waited on the model"]


def _call_words(agent: AgentStats, call: Call) -> list[Span]:
    return [(f"{call.name} ", "bold"), agent.scene.session.shorten_path(call.label)]
