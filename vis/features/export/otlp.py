"""OTLP JSON with OpenTelemetry's GenAI spans: a trace for each turn of the main agent, with its subagents."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from transcript.history.nodes import Call, Reply, Spend, Step, Turn
from transcript.history.outcomes.phases import call_phases, calls_in, step_end, turn_end
from transcript.history.providers import KIMI, providers
from transcript.history.replies import reply_text, whole_frames
from transcript.usage import Usage
from transcript.values import Json, dump_json, present
from transcript.wire.messages import INTERRUPTED_RESULT, text_of
from vis.entries.renderers import tool_renderer
from vis.features.export.selection import Selection, asker_of
from vis.features.masking.privacy import Progress
from vis.session.scene import Scene
from vis.session.shell_calls import hidden_outcome
from vis.session.undone import is_undone

MAX_REQUEST_BYTES = 16 << 20
"""An OpenTelemetry Collector refuses a request of more than 20 MiB."""

_PROVIDER_NAMES = {
    KIMI: "moonshot_ai",
    "openai_responses": "openai",
    "google-genai": "gcp.gen_ai",
    "vertexai": "gcp.vertex_ai",
}
_INTERNAL, _CLIENT = 1, 3
_OK, _ERROR = 1, 2
_FINISH_REASONS = {
    "end_turn": "stop",
    "tool_use": "tool_call",
    "max_tokens": "length",
    "filtered": "content_filter",
}
_SUCCESSES = ("completed", "done")
_FAILURES = ("failed", "error")
_LAST_MS = (1 << 63) // 1_000_000


class _Parent(NamedTuple):
    trace_id: str
    span_id: str | None


class _Span(NamedTuple):
    operation: str
    subject: str
    line: int
    start: int
    end: int
    state: str
    error: str
    attributes: Json


def otlp_requests(selection: Selection, progress: Progress) -> Iterator[bytes]:
    """The spans as one request or more, each a line of JSON that a Collector accepts by its size."""
    batch: list[bytes] = []
    size = 0
    for span in map(_encoded, _Traces(selection).spans(progress)):
        if batch and size + len(span) > MAX_REQUEST_BYTES:
            yield _request(batch)
            batch, size = [], 0
        batch.append(span)
        size += len(span) + 1
    yield _request(batch)


def _request(spans: list[bytes]) -> bytes:
    resource = dump_json({"attributes": _attributes({"service.name": "kimi-code"})})
    frame = b'{"resourceSpans":[{"resource":%s,"scopeSpans":[{"scope":{"name":"kimi-vis"},"spans":[%s]}]}]}\n'
    return frame % (resource, b",".join(spans))


def _encoded(span: Json) -> bytes:
    """Encode a span. If it is too large for a request, cut its texts and mark it as truncated."""
    if len(encoded := dump_json(span)) <= MAX_REQUEST_BYTES:
        return encoded
    for value in (attribute["value"] for attribute in span["attributes"]):
        if "stringValue" in value:
            value["stringValue"] = value["stringValue"][: MAX_REQUEST_BYTES // 32]
    span["attributes"] += _attributes({"kimi_vis.truncated": True})
    return dump_json(span)


class _Traces:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._session = selection.session
        self._delegations: dict[tuple[str, int], _Parent] = {}
        """The spans of the calls that started subagents, by agent and line."""
        scenes = selection.now.peers()
        self._providers = dict(pair for scene in scenes for pair in providers(scene.view, scene.bodies))

    def spans(self, progress: Progress) -> Iterator[Json]:
        agents = {agent_id: place for place, agent_id in enumerate(self._selection.threads)}
        turns = sorted(self._selection.every_turn(), key=lambda pair: agents[pair[0].agent_id])
        for done, (scene, turn) in enumerate(turns):
            progress("writing", done / len(turns))
            yield from self._turn(scene, turn)
        for agent_id in agents:
            yield from self._other_requests(self._session.present(agent_id))

    def _turn(self, scene: Scene, turn: Turn) -> Iterator[Json]:
        view, now = scene.view, scene.tree.last_time
        above = self._caller(scene, turn) or self._new_trace(scene, turn.line)
        span, parent = self._written(
            scene, _turn_span(scene, turn, self._provider_at(scene, view.last_step(turn) or turn)), above
        )
        yield span
        for step in (step for step in view.steps(turn) if step in turn.steps):
            end = step_end(view, step, now)
            yield self._written(scene, _chat_span(scene, step, end, self._provider_at(scene, step)), parent)[
                0
            ]
            for call in calls_in(view, step):
                span, itself = self._written(scene, _call_span(scene, call, end), parent)
                if view.call_agents(call):
                    self._delegations[scene.agent_id, call.line] = itself
                yield span
        for spend in turn.predictions:
            yield self._spend(scene, spend, parent)

    def _other_requests(self, scene: Scene) -> Iterator[Json]:
        """Compactions and reviews, which belong to no step. Their tokens were spent all the same."""
        for spend in scene.tree.ledger.stepless.until(scene.view.at):
            if not spend.usage.prediction and self._selection.holds(scene.agent_id, spend.line):
                yield self._spend(scene, spend, self._new_trace(scene, spend.line))

    def _spend(self, scene: Scene, spend: Spend, parent: _Parent) -> Json:
        return self._written(scene, _spend_span(scene, spend, self._provider(spend.alias)), parent)[0]

    def _provider(self, alias: str) -> str:
        provider = self._providers.get(alias, "unknown")
        return _PROVIDER_NAMES.get(provider, provider)

    def _provider_at(self, scene: Scene, node: Turn | Step) -> str:
        spend = node.spend if isinstance(node, Step) else None
        return self._provider(spend.alias if spend else scene.tree.settings.at(node.line).model)

    def _caller(self, scene: Scene, turn: Turn) -> _Parent | None:
        asker = asker_of(scene, turn.line)
        return self._delegations.get((asker.scene.agent_id, asker.line)) if asker else None

    def _new_trace(self, scene: Scene, line: int) -> _Parent:
        return _Parent(self._id(16, scene.agent_id, line), None)

    def _id(self, size: int, *place: object) -> str:
        """An id that is the same at every export, so that a second import adds nothing twice."""
        return blake2b(ascii((self._session.id, place)).encode(), digest_size=size).hexdigest()

    def _written(self, scene: Scene, span: _Span, parent: _Parent) -> tuple[Json, _Parent]:
        place = (scene.agent_id, span.operation, span.line, getattr(span.line, "index", 0))
        span_id = self._id(8, *place, span.attributes.get("gen_ai.tool.call.id"))
        start = span.start or self._session.state.created_at or 1  # imported journals have no times
        is_inherited = span.line < scene.tree.forked_line.now
        shared = {
            "gen_ai.operation.name": span.operation,
            "gen_ai.conversation.id": self._session.id,
            "session.id": self._session.id,
            "error.type": span.state if span.state in _FAILURES else None,
            "kimi_vis.state": span.state,
            "kimi_vis.line": int(span.line),
            "kimi_vis.undone": is_undone(self._selection.main, scene.agent_id, span.line) or None,
            "kimi_vis.inherited": is_inherited or None,
        }
        # Inherited tokens are counted in the export of the session that spent them.
        own = {
            key: value for key, value in span.attributes.items() if not (is_inherited and ".usage." in key)
        }
        status = {"code": _OK} if span.state in _SUCCESSES else {}
        written = present(
            traceId=parent.trace_id,
            spanId=span_id,
            parentSpanId=parent.span_id,
            name=f"{span.operation} {span.subject}".strip(),
            kind=_CLIENT if span.operation == "chat" else _INTERNAL,
            startTimeUnixNano=_nanoseconds(start),
            endTimeUnixNano=_nanoseconds(max(start, span.end)),
            attributes=_attributes(shared | own),
            status={"code": _ERROR, "message": span.error} if span.state in _FAILURES else status,
        )
        return written, _Parent(parent.trace_id, span_id)


def _turn_span(scene: Scene, turn: Turn, provider: str) -> _Span:
    view, last = scene.view, scene.view.last_step(turn)
    name = scene.session.state.agents[scene.agent_id].profile or scene.agent_id
    lines = [turn.input_line, *(steer.line for steer in turn.steers if view.has(steer.line))]
    prompts = (text_of(scene.bodies.input(line).content) for line in lines if line)
    answer = [part for part in _reply_parts(scene, last) if part["type"] == "text"] if last else []
    attributes = {
        "gen_ai.provider.name": provider,
        "gen_ai.agent.id": scene.agent_id,
        "gen_ai.agent.name": name,
        "gen_ai.input.messages": _json([{"role": "user", "parts": [_text(text)]} for text in prompts]),
        "gen_ai.output.messages": _reply(answer, last) if last and answer else None,
        "kimi_vis.turn": view.name(turn),
    }
    end, state = turn_end(view, turn, scene.tree.last_time), view.turn_state(turn)
    return _Span(
        "invoke_agent", name, turn.shown_line, turn.time, end, state, view.turn_error(turn), attributes
    )


def _chat_span(scene: Scene, step: Step, end: int, provider: str) -> _Span:
    view, calls = scene.view, calls_in(scene.view, step)
    model, parts = view.step_model(step), _reply_parts(scene, step)
    for call in calls:
        arguments = scene.bodies.request(call, view.at).arguments
        parts.append({"type": "tool_call", "id": call.id, "name": call.name, "arguments": arguments})
    attributes = {
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model or None,
        "gen_ai.response.finish_reasons": [_finish_reason(step)] if view.has(step.end_line) else None,
        "gen_ai.output.messages": _reply(parts, step) if parts else None,
        **_usage(view.step_usage(step) if step.spend else None),
        "kimi_vis.step": view.step_name(step),
    }
    cause = next((retry.reason for retry in reversed(view.retries(step))), view.turn_error(step.turn))
    if calls:
        end = call_phases(view, calls[0], end)[0][0]
    return _Span("chat", model, step.line, step.time, end, view.step_state(step), cause, attributes)


def _call_span(scene: Scene, call: Call, step_end: int) -> _Span:
    tool, (start, end, _) = tool_renderer(scene, call), call_phases(scene.view, call, step_end)[-1]
    attributes = {
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": call.id,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.arguments": _json(tool.arguments or tool.request.arguments),
        "gen_ai.tool.call.result": tool.result.text if tool.answered else None,
        "kimi_vis.step": scene.view.step_name(call.step),
    }
    error = call.failure.reason if call.failure else INTERRUPTED_RESULT
    state: str = scene.view.call_state(call)
    if state == "done" and (outcome := hidden_outcome(scene, call)):
        error, state = (
            "a check failed, although the exit status is 0",
            "error" if outcome == "failed" else outcome,
        )
    return _Span("execute_tool", call.name, call.line, start, end, state, error, attributes)


def _spend_span(scene: Scene, spend: Spend, provider: str) -> _Span:
    time, is_prediction = scene.bodies.time_at(spend.line), bool(spend.usage.prediction)
    attributes = {
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": spend.model,
        "kimi_vis.request": "prompt_prediction" if is_prediction else "compaction_or_review",
        **_usage(spend.usage),
    }
    subject = f"{spend.model} (prompt prediction)" if is_prediction else spend.model
    return _Span("chat", subject, spend.line, time, time, "completed", "", attributes)


def _usage(usage: Usage | None) -> Json:
    if usage is None:
        return {}
    totals = {"gen_ai.usage.input_tokens": usage.input, "gen_ai.usage.output_tokens": usage.output}
    if usage.is_estimate:
        return totals | {"kimi_vis.estimated": True}
    return totals | {
        "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_creation,
    }


def _reply_parts(scene: Scene, step: Step) -> list[Json]:
    replies = (frame for frame in whole_frames(scene.view.frames(step)) if isinstance(frame, Reply))
    return [
        _text(reply_text(scene.view, scene.bodies, reply), "reasoning" if reply.thinking else "text")
        for reply in replies
    ]


def _text(content: str, kind: str = "text") -> Json:
    return {"type": kind, "content": content}


def _reply(parts: list[Json], step: Step) -> str | None:
    return _json([{"role": "assistant", "parts": parts, "finish_reason": _finish_reason(step)}])


def _finish_reason(step: Step) -> str:
    return _FINISH_REASONS.get(step.finish, step.finish or "unknown")


def _json(value: Any) -> str | None:
    return None if value is None else dump_json(value).decode()


def _nanoseconds(ms: int) -> str:
    return str(min(ms, _LAST_MS) * 1_000_000)


def _attributes(values: Json) -> list[Json]:
    return [{"key": key, "value": _any_value(value)} for key, value in values.items() if value is not None]


def _any_value(value: Any) -> Json:
    if isinstance(value, str):
        return {"stringValue": value}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(_any_value, value))}}
    return {"boolValue": value} if isinstance(value, bool) else {"intValue": str(value)}
