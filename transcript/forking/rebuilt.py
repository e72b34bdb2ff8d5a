"""Builds a new journal with the conversation of a session from outside the home, but none of its settings."""

from collections import Counter
from collections.abc import Iterator

from transcript.context.conversation import StoredMessage
from transcript.context.model_context import ContextFold
from transcript.forking.allowed import MediaUrl, allowed_message
from transcript.forking.closing import Workplace
from transcript.forking.source_point import SourcePoint
from transcript.history.bodies import Bodies
from transcript.history.nodes import Turn
from transcript.history.view import View
from transcript.values import Json, present
from transcript.wire.catalogue import MESSAGE
from transcript.wire.generations import header_of_generation
from transcript.wire.messages import is_anchor


class RebuiltConversation:
    """The messages of a view's context, grouped into turns with the source's numbers and times."""

    def __init__(self, view: View, bodies: Bodies, media_url: MediaUrl) -> None:
        self.messages: list[Json] = []
        self.turn_count = 0
        self.last_prompt: str | None = None
        self._view, self._bodies = view, bodies
        self._records: list[Json] = []
        self._turn: Turn | None = None
        self._turn_id = -1
        self._time = 0
        self._steer_lines = {steer.line for turn in view.turns for steer in turn.steers}
        awaited: Counter[str] = Counter()  # providers repeat ids
        stopped = View(view.tree, view.at, running=False)  # so that open calls get their "interrupted" result
        for stored in ContextFold(bodies).at(stopped).messages:
            message = allowed_message(stored.message, media_url)
            if message is None or (message["role"] == "tool" and not awaited[message["toolCallId"]]):
                continue
            if message["role"] == "tool":
                awaited[message["toolCallId"]] -= 1
            awaited.update(call["id"] for call in message["toolCalls"])
            self._add(message, stored)
        self._end_turn()

    def records(self, source_id: str, place: Workplace, now: int) -> Iterator[Json]:
        """Yield the whole journal. It binds no profile, so Kimi Code uses the user's own when it resumes."""
        yield header_of_generation(4, now)
        yield from (record | {"agentId": "main"} for record in self._records)
        point = SourcePoint(source_id, int(self._view.at), self._bodies.time_at(self._view.at))
        closing = [point.forked_record(), {"type": "permission.set_mode", "mode": "manual"}]
        closing += [place.binding()] if place.is_pinned else []
        yield from (record | {"agentId": "main", "time": now} for record in closing)

    def _add(self, message: Json, stored: StoredMessage) -> None:
        turn, origin = self._view.tree.turn_at(stored.line), message.get("origin")
        if turn and stored.line == turn.input_line and message["role"] == "user":
            message["id"] = f"fork-prompt-{self.turn_count}"
            trigger = "normal" if is_anchor(message["origin"]) else "notify"
            self._begin_turn(
                turn, input=message["content"], origin=origin, promptId=message["id"], trigger=trigger
            )
            self.last_prompt = turn.label if turn.origin == "user" else self.last_prompt
        elif turn and turn is not self._turn and message["role"] == "assistant" and not origin:
            # The turn had no prompt, or a compaction has removed it.
            self._begin_turn(turn, input=[], origin={"kind": "user"}, trigger="continue")
        elif origin and stored.line in self._steer_lines and turn is self._turn:
            origin["inTurn"] = True
        elif origin and origin["kind"] != "compaction_summary" and not self._is_in_open_turn(stored.line):
            self._end_turn()
        self.messages.append(message)
        self._time = stored.time or self._bodies.time_at(stored.line)
        # Replies get no time: a single time would count the model's time as time spent in its calls.
        self._write(MESSAGE, self._time if origin else 0, message=message)

    def _is_in_open_turn(self, line: int) -> bool:
        turn = self._turn
        if turn is None or turn is not self._view.tree.turn_at(line):
            return False
        ending = self._view.happened(turn.ending)
        return line < ending.line if ending else any(step.line > line for step in self._view.steps(turn))

    def _begin_turn(self, turn: Turn, **fields: object) -> None:
        self._end_turn()
        self._turn, self._turn_id = turn, max(self._view.ordinal(turn), self._turn_id + 1)
        self.turn_count += 1
        self._write("turn.prompt", turn.time, turnId=self._turn_id, **fields)

    def _end_turn(self) -> None:
        if turn := self._turn:
            state, ending = self._view.turn_state(turn), self._view.happened(turn.ending)
            reason = state if state in ("completed", "failed") else "cancelled"
            self._write(
                "turn.ended", ending.time if ending else self._time, turnId=self._turn_id, reason=reason
            )
        self._turn = None

    def _write(self, kind: str, time: int, **fields: object) -> None:
        self._records.append(present(type=kind, **fields, time=time or None))
