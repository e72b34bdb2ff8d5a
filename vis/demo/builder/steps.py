"""The layer of the journal builder that writes steps: requests, replies, tool calls and their results."""

import json
from dataclasses import dataclass, field
from typing import Any

from transcript.values import Json, present
from transcript.wire.messages import parts_of
from vis.demo.builder.context_size import ContextSize, tokens_in
from vis.demo.builder.recorder import Clock, Recorder, Setting, digest
from vis.demo.builder.toolbox import SYSTEM_PROMPT, action_of, display_of, tool_definitions
from vis.demo.builder.working_tree import WorkingTree

Output = str | list[Json]

PROVIDER = "openai"
MAX_ATTEMPTS = 3
_TOOLS_HASH = digest("tools")
_PROMPT_HASH = digest(SYSTEM_PROMPT)
_STREAM_MS_PER_TOKEN = 14
_PREVIEW_LENGTH = 2000
_PROVIDER_REASONS = {
    "tool_use": ("tool_calls", "tool_calls"),
    "end_turn": ("completed", "stop"),
    "max_tokens": ("truncated", "length"),
}


@dataclass(slots=True)
class OpenCall:
    id: str
    name: str
    uuid: str
    line: int
    started_at: int


@dataclass(slots=True)
class OpenStep:
    uuid: str
    requested_at: int
    usage: Json | None
    replied: bool = False
    first_token_ms: int = 0
    stream_ms: int = 0
    parts: list[Json] = field(default_factory=list)
    calls: list[Json] = field(default_factory=list)
    unanswered: list[OpenCall] = field(default_factory=list)
    results: list[Json] = field(default_factory=list)


class StepWriter(Recorder):
    def __init__(self, generation: int, agent_id: str, clock: Clock, setting: Setting) -> None:
        super().__init__(generation, agent_id, clock, setting)
        self.turn_id = -1
        self.step_number = 0
        self.context = ContextSize()
        self.working_tree: WorkingTree | None = None
        self._step: OpenStep | None = None
        self._failed_attempts = 0
        self._tools_declared_by = 0
        self._unmirrored: list[Json] = []

    def step(self, usage: Json | None = None) -> int:
        """Sends a request to the model, after ending the step before. Time waited now is model latency."""
        if self._step:
            self.end_step()
        self._between_steps()
        first_request = self.generation > 1 and self._tools_declared_by != self.generation
        if first_request and self.generation == 4:
            self.add("tools.settled", tools=tool_definitions())
        self.step_number += 1
        step = self._step = OpenStep(self._uuid(), self.now, usage)
        line = self._event("step.begin", step.uuid)
        if first_request and not self._tools_declared_by:
            self.add("llm.tools_snapshot", hash=_TOOLS_HASH, tools=tool_definitions())
        if first_request:
            self._tools_declared_by = self.generation
        self._request("loop", turnStep=self._turn_step)
        self.log("llm request", turnStep=self._turn_step)
        return line

    def think(self, text: str) -> int:
        return self._part({"type": "think", "think": text}, len(text))

    def say(self, text: str) -> int:
        return self._part({"type": "text", "text": text}, len(text))

    def call(
        self, name: str, args: Any = None, id: str | None = None, *, display: Json | None = None
    ) -> OpenCall:
        args = {} if args is None else args
        arguments = args if isinstance(args, str) else json.dumps(args, ensure_ascii=False)
        step = self._reply(len(arguments))
        call_id = id or self._call_id()
        if self.working_tree:
            self.working_tree.before_call(call_id, name, args)
        fields = {"stepUuid": step.uuid, "toolCallId": call_id, "name": name, "args": args}
        if self.generation == 1:
            fields["description"] = action_of(name, args)
        elif self.generation == 4:
            fields.update(callIndex=len(step.calls), argsRaw=arguments)
        if self.generation != 2 and (display := display or display_of(name, args, self.setting.cwd)):
            fields["display"] = display
        uuid, started_at = call_id if self.generation == 1 else self._uuid(), self.now
        call = OpenCall(call_id, name, uuid, self._event("tool.call", uuid, **fields), started_at)
        step.calls.append({"type": "function", "id": call_id, "name": name, "arguments": arguments})
        step.unanswered.append(call)
        return call

    def result(
        self, call: OpenCall, output: Output = "", error: bool = False, *, note: str = "", moved: bool = False
    ) -> int:
        """Answers a call. With `moved`, the output goes to a file and the record holds a preview."""
        if moved and isinstance(output, str):
            path = self.file(f"tool-results/{call.name}-{call.id}-{self._uuid()}.txt", output)
            output = (
                f"The output was moved to a file.\ntool_name: {call.name}\ntool_call_id: {call.id}\n"
                f"output_size_chars: {len(output)}\noutput_path: {path}\n\n{output[:_PREVIEW_LENGTH]}"
            )
        if self.working_tree and not error:
            self.working_tree.after_success(call.id)
        duration = self.now - call.started_at if self.generation == 4 else None
        result = present(output=output, isError=error or None, note=note or None, durationMs=duration)
        self.context.add_message(len(output))
        if self._step and call in self._step.unanswered:
            self._step.unanswered.remove(call)
            self._step.results.append({"role": "tool", "content": parts_of(output), "toolCallId": call.id})
        event = {"type": "tool.result", "parentUuid": call.uuid, "toolCallId": call.id, "result": result}
        return self.add("context.append_loop_event", event=event)

    def end_step(self, finish: str | None = None) -> int:
        """Ends the step. `finish` defaults to `tool_use` or `end_turn`, by whether the step made calls."""
        if finish in ("error", "interrupted"):
            return self._break_step(finish)
        step = self._reply(0)
        self._step = None
        finish = finish or ("tool_use" if step.calls else "end_turn")
        fields: Json = {
            "finishReason": finish,
            "usage": step.usage,
            "llmFirstTokenLatencyMs": step.first_token_ms,
            "llmStreamDurationMs": step.stream_ms,
        }
        if self.generation > 1:
            provider_reason, raw_reason = _PROVIDER_REASONS.get(finish, (finish, finish))
            fields.update(
                llmRequestBuildMs=0,
                llmServerFirstTokenMs=step.first_token_ms,
                llmServerDecodeMs=step.stream_ms,
                llmClientConsumeMs=0,
                messageId=f"chatcmpl-{self._hex(24)}",
                providerFinishReason=provider_reason,
                rawFinishReason=raw_reason,
            )
        line = self._event("step.end", step.uuid, **fields, **self._served_by)
        if self.generation == 1:
            self.add("usage.record", model=self.setting.model, usage=step.usage, usageScope="turn")
        self._keep_for_mirror(step)
        return line

    def retry(
        self, message: str = "429 Too many requests", *, status: int = 429, delay_ms: int = 1000
    ) -> int:
        """The open request fails and is sent again.

        Generations 1 and 4 show that only in the session log, and 4 leaves out the error even there.
        """
        failed = self._open_step()
        self._failed_attempts += 1
        error = {"errorName": "APIProviderRateLimitError", "errorMessage": message, "statusCode": status}
        if self.generation < 4:
            self._log_failure(**error)
        if self.generation in (1, 4):
            failed.requested_at = self.wait(delay_ms)
            self.log("llm request", turnStep=self._turn_step)
            return self.line
        line = self._break_step("error")
        if self.generation == 3:
            line = self.add(
                "turn.step.retrying",
                turnId=self.turn_id,
                step=self.step_number,
                stepId=failed.uuid,
                failedAttempt=self._failed_attempts,
                nextAttempt=self._failed_attempts + 1,
                maxAttempts=max(MAX_ATTEMPTS, self._failed_attempts + 1),
                delayMs=delay_ms,
                **error,
            )
        self.wait(delay_ms)
        self.step(failed.usage)
        return line

    def reply(self, text: str = "", *, think: str = "", calls_size: int = 0) -> int:
        """Writes thinking and text at once, so that the step's output tokens count both."""
        self._leave_finished_step()
        self._reply(len(think) + len(text) + calls_size)
        if think:
            self.think(think)
        return self.say(text) if text else self.line

    def _between_steps(self) -> None:
        """A hook for subclasses, called when waiting input can join the conversation."""

    @property
    def _turn_step(self) -> str:
        return f"{self.turn_id}.{self.step_number}"

    @property
    def _model_name(self) -> str:
        return self.setting.model.rpartition("/")[2]

    @property
    def _served_by(self) -> Json:
        return {"provider": PROVIDER, "model": self._model_name} if self.generation == 4 else {}

    def _call_id(self) -> str:
        return f"call_{self._hex(24)}"

    def _event(self, type: str, uuid: str, /, **fields: Any) -> int:
        event = {"type": type, "uuid": uuid, "turnId": str(self.turn_id), "step": self.step_number, **fields}
        return self.add("context.append_loop_event", event=event)

    def _request(self, kind: str, **fields: Any) -> None:
        if self.generation in (2, 3):
            self.add(
                "llm.request",
                kind=kind,
                provider=PROVIDER,
                model=self._model_name,
                modelAlias=self.setting.model,
                thinkingEffort="high",
                toolSelect=False,
                systemPromptHash=_PROMPT_HASH,
                toolsHash=_TOOLS_HASH,
                messageCount=self.context.messages,
                **fields,
            )

    def _count_tokens(self, event: str, **fields: Any) -> None:
        if self.generation in (2, 3):
            size = self.context
            self.add(f"token_counting.{event}", **fields, length=size.messages, tokens=size.tokens)

    def _log_failure(self, **error: object) -> None:
        self.log("llm request failed", "WARN", turnStep=self._turn_step, model=self.setting.model, **error)

    def _open_step(self) -> OpenStep:
        if not self._step:
            self.step()
        assert self._step
        return self._step

    def _reply(self, characters: int) -> OpenStep:
        """The open step, once the model's reply has arrived. Its usage is recorded before its content."""
        step = self._open_step()
        if step.replied:
            return step
        step.replied = True
        self._failed_attempts = 0
        spent = step.usage = step.usage or self.context.next_usage(tokens_in(characters) + 12)
        self.context.add_reply(spent)
        output, waited = spent.get("output", 0), self.now - step.requested_at
        step.stream_ms = min(output * _STREAM_MS_PER_TOKEN, waited * 3 // 4)
        step.first_token_ms = waited - step.stream_ms
        self.log(
            "llm response",
            turnStep=self._turn_step,
            ttftMs=step.first_token_ms,
            streamDurationMs=step.stream_ms,
            outputTokens=output,
        )
        if self.generation > 1:
            self.add("usage.record", model=self.setting.model, usage=spent, usageScope="turn")
            self._count_tokens("measured")
        return step

    def _leave_finished_step(self) -> None:
        if self._step and self._step.calls and not self._step.unanswered:
            self.end_step()

    def _part(self, part: Json, characters: int) -> int:
        self._leave_finished_step()
        step = self._reply(characters)
        fields: Json = {"stepUuid": step.uuid, "part": part}
        if self.generation == 4:
            fields["block"] = len(step.parts)
        step.parts.append(part)
        return self._event("content.part", self._uuid(), **fields)

    def _break_step(self, finish: str) -> int:
        step, self._step = self._step, None
        if not step or self.generation == 1:
            return self.line
        self._keep_for_mirror(step)
        return self._event("step.end", step.uuid, finishReason=finish, **self._served_by)

    def _keep_for_mirror(self, step: OpenStep) -> None:
        if self.generation == 3 and step.replied:
            assistant = {"role": "assistant", "content": step.parts, "toolCalls": step.calls}
            self._unmirrored.append({"message": assistant, "meta": {"source": "llm", "usage": step.usage}})
            self._unmirrored += ({"message": result, "meta": {"source": "tool"}} for result in step.results)
