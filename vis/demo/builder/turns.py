"""The layer of the journal builder that writes turns and edits the conversation: undo, clear, compaction."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from typing import Any, NamedTuple

from transcript.values import Json, iso_time, present
from transcript.wire.messages import parts_of
from vis.demo.builder.context_size import PREAMBLE_TOKENS, ContextSize, tokens_in
from vis.demo.builder.recorder import Clock, Setting
from vis.demo.builder.steps import Output, StepWriter

_MIRROR_OUTCOMES = {"completed": "done", "cancelled": "aborted"}
_TOKENS_PER_KEPT_PROMPT = 40


class _UndoPoint(NamedTuple):
    """Where an undo cuts. It shares no code with the reader's rules, so that tests check one by the other."""

    turn_id: int
    before_prompt: int | None
    """The last line that generation 4 keeps; None if it does not count this input."""
    before_message: int | None
    """The same for earlier generations."""
    context: ContextSize


class TurnWriter(StepWriter):
    def __init__(self, generation: int, agent_id: str, clock: Clock, setting: Setting) -> None:
        super().__init__(generation, agent_id, clock, setting)
        self.prompt_id: str | None = None
        self.last_prompt = ""
        self.last_reason: str | None = None
        self._turn_started_at: int | None = None
        self._steers: list[tuple[str, str]] = []
        self._undo_points: list[_UndoPoint] = []
        self._edge_lines: list[int] = []
        self._running_tasks: set[str] = set()

    def prompt(
        self, text: str, *, origin: Json | None = None, images: Sequence[str] = (), preface: str = ""
    ) -> int:
        """Opens a turn and returns its id. A turn that is still open stays unfinished, as after a crash.

        `images` are URLs. `preface` is a reminder that belongs to the prompt and precedes its message.
        """
        default = (
            {"kind": "user"} if self.agent_id == "main" else {"kind": "system_trigger", "name": "subagent"}
        )
        content = parts_of(text) + [{"type": "image_url", "imageUrl": {"url": url}} for url in images]
        self.last_prompt = text
        self._steers.clear()
        return self._open_turn(content, origin or default, self._message_id(), preface=preface)

    def steer(self, text: str) -> int:
        """Input during a turn. It reaches the model at the next step; generation 4 makes it a new turn."""
        if self._turn_started_at is None:
            self._open_turn(parts_of(text), {"kind": "user"}, self._message_id(), woken=self.generation == 1)
            return self.line
        message_id = self._message_id()
        self._steers.append((text, message_id))
        if self.generation == 1:
            self.add("turn.steer", input=parts_of(text), origin={"kind": "user"})
        elif self.generation > 2:
            self.add(
                "prompt.steered",
                activePromptId=self.prompt_id,
                promptIds=[message_id],
                messageId=message_id,
                content=parts_of(text),
                steeredAt=iso_time(self.now),
            )
        return self.line

    def end_turn(self, reason: str | None = None, error: str | Json | None = None) -> int:
        """Ends the turn. `reason` defaults to `completed`, or to `failed` when there is an error."""
        if isinstance(error, str):
            error = {
                "code": "provider.api_error",
                "message": error,
                "name": "APIStatusError",
                "retryable": False,
            }
        reason = reason or ("failed" if error else "completed")
        if reason == "completed":
            if self._step:
                self.end_step()
            self._between_steps()
        else:
            self._cut_short(reason, error)
        return self._close_turn(reason, error, "background" if self._running_tasks else "none")

    def cancel(self) -> int:
        """The user interrupts the turn, which ends it."""
        details = {"target": "active", "reason": "user_cancelled"} if self.generation > 1 else {}
        line = self.add("turn.cancel", turnId=self.turn_id, **details)
        for call in list(self._step.unanswered if self._step else ()):
            self.result(call, "Interrupted by user", error=True)
        self.end_turn("cancelled")
        return line

    def message(
        self, content: Output, origin: Json | None = None, *, role: str = "user", **fields: Any
    ) -> int:
        parts = parts_of(content)
        self.context.add_message(sum(len(part.get("text", "")) or 4000 for part in parts))
        message = present(role=role, content=parts, toolCalls=[], origin=origin, **fields)
        return self.add("context.append_message", message=message)

    def reminder(self, text: str, owned: bool = False, *, variant: str = "reminder") -> int:
        """An injection. One that is `owned` is undone with its prompt; any other survives."""
        owner = self.prompt_id if owned else None
        self.context.unowned_reminders += owner is None
        origin = present(kind="injection", variant=variant, ownerPromptId=owner)
        return self.message(f"<system-reminder>\n{text}\n</system-reminder>", origin)

    def shell(self, command: str, stdout: str = "") -> int:
        """The user's own `!command`."""
        line = self.message(
            f"<bash-input>\n{escape(command, False)}\n</bash-input>",
            {"kind": "shell_command", "phase": "input"},
        )
        self.message(
            f"<bash-stdout>{escape(stdout, False)}</bash-stdout><bash-stderr></bash-stderr>",
            {"kind": "shell_command", "phase": "output"},
        )
        return line

    def blocked_prompt(self, text: str, reason: str) -> int:
        """A prompt that a hook rejects. Generation 4 does not record its text."""
        prompt_id = self._message_id()
        verdict = f'<hook_result hook_event="UserPromptSubmit">\n{reason}\n</hook_result>'
        hook = {"kind": "hook_result", "event": "UserPromptSubmit", "blocked": True}
        if self.generation == 1:
            self.prompt(text)
            self._turn_started_at = None
            return self.message(verdict, hook, role="assistant")
        if self.generation == 4:
            self.turn_id += 1
            line = self.add(
                "turn.ended",
                turnId=self.turn_id,
                reason="blocked",
                error={"code": "prompt.blocked", "message": reason, "retryable": False},
                durationMs=0,
                continuation="none",
                promptIds=[prompt_id],
            )
        else:
            line = self.message(verdict, hook, role="assistant")
            self._mark_typed_input(None, self.line)
            self.message(text, {"kind": "user"}, id=prompt_id)
        if self.generation > 2:
            self.add("prompt.completed", promptId=prompt_id, finishedAt=iso_time(self.now), reason="blocked")
        return line

    def undo(self, turns: int = 1) -> int:
        """Writes an undo, and returns its first line. Raises ValueError where Kimi Code would refuse."""
        point, kept_line = self._take_undo_points(turns)
        line = self.line + 1
        if self.generation > 2:
            earlier_edges = bisect_left(self._edge_lines, kept_line)
            base = {"branch": f"b{earlier_edges}" if earlier_edges else "main", "line": kept_line}
            self._edge_lines.append(line)
            self.add(
                "agent.switched",
                branch=f"b{len(self._edge_lines)}",
                reason="undo",
                base=base,
                turns=turns,
                legacyUndoLine=line + 1,
            )
        self.add("context.undo", count=turns)
        if self.generation > 2:
            self.add("context.undone", turns=turns, fromTurnId=point.turn_id)
        survivors = self.context.unowned_reminders - point.context.unowned_reminders
        self.context = replace(point.context)
        if self.generation != 2:
            self.context.messages += survivors
            self.context.unowned_reminders += survivors
        self._count_tokens("truncated")
        self._step = self._turn_started_at = None
        return line

    def clear(self) -> int:
        self._undo_points.clear()
        self.context = ContextSize()
        line = self.add("context.clear")
        if self.generation in (2, 3):
            self.add("token_counting.rebased", length=0, tokens=0, measured=True)
        return line

    def compact(self, summary: str, *, instruction: str | None = None, ms: int = 0) -> int:
        """Summarises the whole context, taking `ms`. Returns the line of `context.apply_compaction`."""
        before, summary_tokens = self.context, tokens_in(len(summary))
        self.add("full_compaction.begin", **present(source="manual", instruction=instruction))
        self._request("compaction")
        self.wait(ms)
        self.add(
            "usage.record",
            model=self.setting.model,
            usage=before.next_usage(summary_tokens),
            usageScope="session",
        )
        kept = before.typed_messages if self.generation > 1 else 0
        self.context = ContextSize(
            tokens=PREAMBLE_TOKENS + summary_tokens + kept * _TOKENS_PER_KEPT_PROMPT,
            messages=kept + (2 if self.generation > 2 else 1),
            typed_messages=kept,
        )
        fields: Json = {
            "compactedCount": before.messages,
            "tokensBefore": before.tokens,
            "tokensAfter": self.context.tokens,
        }
        if self.generation > 1:
            fields.update(
                contextSummary=f"Summary of the work so far:\n\n{summary}", keptUserMessageCount=kept
            )
        if self.generation > 2:
            fields["wireLines"] = {"start": 1, "end": self.line}
        if self.generation == 4:
            fields.update(
                appendedInjectionCount=0,
                postCompactionBudget=200_000,
                protectedTailStart=before.messages,
                retentionStrategy="head-tail-v1",
            )
        line = self.add("context.apply_compaction", summary=summary, **fields)
        self._count_tokens("rebased", measured=False)
        self.add("full_compaction.complete")
        self._undo_points.clear()
        return line

    def fork(self) -> int:
        """Marks everything so far as inherited from another session."""
        return self.add("forked")

    def _open_turn(
        self, content: list[Json], origin: Json, prompt_id: str, *, woken: bool = False, preface: str = ""
    ) -> int:
        self.turn_id += 1
        self.step_number, self._step, self._turn_started_at = 0, None, self.now
        self._unmirrored.clear()
        if self.working_tree and self.agent_id == "main":
            self.working_tree.begin_turn(self.turn_id)
        known_id = self.prompt_id = (
            prompt_id if self.generation == 4 or (self.generation > 1 and not woken) else None
        )
        if self.generation == 2 and known_id:
            self.add("prompt.accepted", promptId=known_id)
        fields = present(promptId=known_id, turnId=self.turn_id) if self.generation > 2 else {}
        if self.generation == 4:
            fields["trigger"] = "notify" if woken else "normal"
        opener = "turn.steer" if woken and self.generation == 1 else "turn.prompt"
        line = self.add(opener, input=content, origin=origin, **fields)
        if origin.get("kind") == "user" or origin.get("trigger") == "user-slash":
            self._mark_typed_input(line - 1, line)
        if preface:
            self.reminder(preface, owned=True)
        self.message(content, origin, id=known_id)
        meta = present(source="input", promptId=known_id, origin=origin)
        self._mirror(
            "message.appended", message={"message": {"role": "user", "content": content}, "meta": meta}
        )
        self._mirror("turn.started", **present(turnId=self.turn_id, queueItemId=known_id))
        return self.turn_id

    def _mark_typed_input(self, before_prompt: int | None, before_message: int | None) -> None:
        self._undo_points.append(
            _UndoPoint(self.turn_id, before_prompt, before_message, replace(self.context))
        )
        self.context.typed_messages += 1

    def _take_undo_points(self, turns: int) -> tuple[_UndoPoint, int]:
        """Drops the newest points. Returns the oldest of them and the last line that stays."""
        points = self._undo_points
        lines = (each.before_prompt if self.generation == 4 else each.before_message for each in points)
        counted = [(index, line) for index, line in enumerate(lines) if line is not None]
        if not 0 < turns <= len(counted):
            raise ValueError(f"cannot undo {turns} turns: {len(counted)} can be undone")
        index, kept_line = counted[-turns]
        self._undo_points = points[:index]
        return points[index], kept_line

    def _between_steps(self) -> None:
        steers, self._steers = self._steers, []
        for text, message_id in steers:
            content, origin = parts_of(text), {"kind": "user"}
            if self.generation == 4:
                self._close_turn("completed", None, "turn")
                self._open_turn(content, origin, message_id, woken=True)
            elif self.generation == 3:
                in_turn = {**origin, "inTurn": True}
                self._mark_typed_input(self.line, None)
                self.message(content, in_turn, id=message_id)
                ids = {"messageId": message_id, "promptIds": [message_id], "turnId": self.turn_id}
                self.add("turn.steer", input=content, origin=in_turn, **ids)
            else:
                before_steer = self.line
                if self.generation == 2:
                    self.add("turn.steer", input=content, origin=origin)
                self._mark_typed_input(before_steer, self.line)
                self.message(content, origin, id=message_id if self.generation == 2 else None)

    def _cut_short(self, reason: str, error: Json | None) -> None:
        cancelled, message = reason == "cancelled", error.get("message") if error else None
        if not self._step:
            return
        if message:
            self._log_failure(errorMessage=message)
        self._break_step("interrupted" if cancelled else "error")
        if self.generation == 3:
            why = present(reason="aborted" if cancelled else "error", message=message)
            self.add("turn.step.interrupted", turnId=self.turn_id, step=self.step_number, **why)

    def _close_turn(self, reason: str, error: Json | None, continuation: str) -> int:
        duration = self.now - (self._turn_started_at or self.now)
        self._turn_started_at, self.last_reason = None, reason
        if self.generation == 1:
            return self.line
        for message in self._unmirrored:
            self._mirror("message.appended", message=message)
        self._unmirrored.clear()
        self._mirror("turn.ended", turnId=self.turn_id, outcome=_MIRROR_OUTCOMES.get(reason, "failed"))
        fields = present(turnId=self.turn_id, reason=reason, error=error, durationMs=duration)
        if self.generation == 4:
            steps = [{**self._served_by, "step": n + 1, "role": "step"} for n in range(self.step_number)]
            fields.update(replyModel=self._served_by, modelSteps=steps, continuation=continuation)
        line = self.add("turn.ended", **fields)
        self._count_tokens("turn_recorded", turnId=self.turn_id)
        if self.generation > 2 and self.prompt_id:
            if reason == "cancelled":
                self.add("prompt.aborted", promptId=self.prompt_id, abortedAt=iso_time(self.now))
            else:
                self.add(
                    "prompt.completed", promptId=self.prompt_id, finishedAt=iso_time(self.now), reason=reason
                )
        if self.working_tree and self.agent_id == "main":
            self.working_tree.end_turn()
        return line

    def _mirror(self, event: str, **fields: Any) -> None:
        if self.generation == 3:
            self._add_unowned(f"agent.{event}", **fields, kind="event")
