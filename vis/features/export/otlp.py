"""OTLP JSON with OpenTelemetry's GenAI spans: a trace for each turn of the main agent, with its subagents."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, BinaryIO, NamedTuple

from transcript.history.nodes import Call, Reply, Spend, Step, Turn
from transcript.history.outcomes.phases import call_phases, calls_in, step_end, turn_end
from transcript.history.replies import reply_text, whole_frames
from transcript.usage import Usage
from transcript.values import Json, as_text, dump_json, present
from transcript.wire.messages import INTERRUPTED_RESULT, text_of
from vis.entries.renderers import tool_renderer
from vis.features.export.request import Progress
from vis.features.export.selection import Selection, asker_of
from vis.session.scene import Scene
from vis.session.undone import is_undone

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


def write_otlp(selection: Selection, file: BinaryIO, progress: Progress) -> None:
    resource = dump_json({"attributes": _attributes({"service.name": "kimi-code"})})
    file.write(
        b'{"resourceSpans":[{"resource":%s,"scopeSpans":[{"scope":{"name":"kimi-vis"},"spans":[' % resource
    )
    for index, span in enumerate(_Traces(selection).spans(progress)):
        file.write(b"," * bool(index) + dump_json(span))
    file.write(b"]}]}]}\n")


class _Traces:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._session = selection.session
        self._delegations: dict[tuple[str, int], _Parent] = {}
        """The spans of the calls that started subagents, by agent and line."""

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
        span, parent = self._written(scene, _turn_span(scene, turn), above)
        yield span
        for step in (step for step in view.steps(turn) if step in turn.steps):
            end = step_end(view, step, now)
            yield self._written(scene, _chat_span(scene, step, end), parent)[0]
            for call in calls_in(view, step):
                span, itself = self._written(scene, _call_span(scene, call, end), parent)
                if view.call_agents(call):
                    self._delegations[scene.agent_id, call.line] = itself
                yield span

    def _other_requests(self, scene: Scene) -> Iterator[Json]:
        """Compactions and reviews, which belong to no step. Their tokens were spent all the same."""
        for spend in scene.tree.ledger.until(scene.view.at):
            if spend.step is None and self._selection.holds(scene.agent_id, spend.line):
                yield self._written(scene, _spend_span(scene, spend), self._new_trace(scene, spend.line))[0]

    def _caller(self, scene: Scene, turn: Turn) -> _Parent | None:
        asker = asker_of(scene, turn.line)
        return self._delegations.get((asker.scene.agent_id, asker.line)) if asker else None

    def _new_trace(self, scene: Scene, line: int) -> _Parent:
        return _Parent(self._id(16, scene.agent_id, line), None)

    def _id(self, size: int, *place: object) -> str:
        """The same at every export, so that a second import adds nothing twice."""
        return blake2b(ascii((self._session.id, place)).encode(), digest_size=size).hexdigest()

    def _written(self, scene: Scene, span: _Span, parent: _Parent) -> tuple[Json, _Parent]:
        place = (scene.agent_id, span.operation, span.line, getattr(span.line, "index", 0))
        span_id = self._id(8, *place, span.attributes.get("gen_ai.tool.call.id"))
        start = span.start or self._session.state.created_at or 1  # imported journals have no times
        shared = {
            "gen_ai.operation.name": span.operation,
            "gen_ai.conversation.id": self._session.id,
            "session.id": self._session.id,
            "error.type": span.state if span.state in _FAILURES else None,
            "kimi_vis.state": span.state,
            "kimi_vis.line": int(span.line),
            "kimi_vis.undone": is_undone(self._selection.main, scene.agent_id, span.line) or None,
            "kimi_vis.inherited": span.line < scene.tree.forked_line.now or None,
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
            attributes=_attributes(shared | span.attributes),
            status={"code": _ERROR, "message": span.error} if span.state in _FAILURES else status,
        )
        return written, _Parent(parent.trace_id, span_id)


def _turn_span(scene: Scene, turn: Turn) -> _Span:
    view, last = scene.view, scene.view.last_step(turn)
    name = scene.session.state.agents[scene.agent_id].profile or scene.agent_id
    lines = [turn.input_line, *(steer.line for steer in turn.steers if view.has(steer.line))]
    prompts = (text_of(scene.bodies.input(line).content) for line in lines if line)
    answer = [part for part in _reply_parts(scene, last) if part["type"] == "text"] if last else []
    attributes = {
        "gen_ai.provider.name": _provider(scene, last) if last else None,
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


def _chat_span(scene: Scene, step: Step, end: int) -> _Span:
    view, calls = scene.view, calls_in(scene.view, step)
    model, parts = view.step_model(step), _reply_parts(scene, step)
    for call in calls:
        arguments = scene.bodies.request(call, view.at).arguments
        parts.append({"type": "tool_call", "id": call.id, "name": call.name, "arguments": arguments})
    attributes = {
        "gen_ai.provider.name": _provider(scene, step),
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
    error, state = call.failure.reason if call.failure else INTERRUPTED_RESULT, scene.view.call_state(call)
    return _Span("execute_tool", call.name, call.line, start, end, state, error, attributes)


def _spend_span(scene: Scene, spend: Spend) -> _Span:
    time, attributes = scene.bodies.time_at(spend.line), {"gen_ai.request.model": spend.model}
    return _Span(
        "chat", spend.model, spend.line, time, time, "completed", "", attributes | _usage(spend.usage)
    )


def _provider(scene: Scene, step: Step) -> str | None:
    ended = scene.bodies.event(step.end_line).get("provider")
    return as_text(ended or scene.bodies.record(step.request_line).get("provider")) or None


def _usage(usage: Usage | None) -> Json:
    if usage is None:
        return {}
    totals = {"gen_ai.usage.input_tokens": usage.input, "gen_ai.usage.output_tokens": usage.output}
    if usage.is_estimate:
        return totals | {"kimi_vis.estimated": True}
    return totals | {
        "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
        "gen_ai.usage.cache_creation.input_tokens": usage.cache_creation,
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
