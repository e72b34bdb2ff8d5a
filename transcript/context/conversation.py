"""Assembling messages from the records of a journal, for the context fold and the replay fold."""

from copy import copy
from dataclasses import dataclass, field

from transcript.context.estimates import message_tokens
from transcript.history.tree import Tree
from transcript.history.view import View
from transcript.values import Json, as_dict, as_dicts, as_int, as_text, dump_json
from transcript.wire.messages import INTERRUPTED_RESULT, is_anchor, origin_of, parts_of

UNSENT = "unsent"


@dataclass(slots=True, eq=False, repr=False)
class StoredMessage:
    """A whole message and its line. It never changes, so several lists can share it."""

    line: int
    time: int
    message: Json
    generation: int
    call: Json = field(default_factory=dict)
    """The call that a result answers."""
    remark: str = ""
    """How it differs from what the journal stores, in a word or two."""
    known_tokens: int | None = None

    @property
    def role(self) -> str:
        role = self.message.get("role")
        return role if type(role) is str and role else "user"

    @property
    def origin(self) -> Json:
        return origin_of(self.message)

    @property
    def is_prompt(self) -> bool:
        return self.role == "user" and is_anchor(self.origin)

    @property
    def tokens(self) -> int:
        if self.known_tokens is None:
            self.known_tokens = message_tokens(self.message, self.generation)
        return self.known_tokens

    @property
    def is_empty(self) -> bool:
        message = self.message
        holds_more = self.role == "tool" or message.get("toolCalls") or message.get("tools")
        return not holds_more and all(map(_is_blank, parts_of(message.get("content"))))

    def with_content(self, content: object, remark: str, tokens: int | None = None) -> "StoredMessage":
        message = {**self.message, "content": parts_of(content)}
        return StoredMessage(self.line, self.time, message, self.generation, self.call, remark, tokens)


def text_message(role: str, text: str, **fields: object) -> Json:
    return {"role": role, "content": parts_of(text), "toolCalls": [], **fields}


_INTERRUPTED = text_message("tool", INTERRUPTED_RESULT)


class OpenReply:
    """The assistant message of an unfinished step, and the messages that came after it."""

    __slots__ = ("calls", "deferred", "fields", "following", "line", "parts", "pending", "time", "uuid")

    def __init__(self, line: int, time: int, uuid: object) -> None:
        self.line = line
        self.time = time
        self.uuid = uuid
        self.parts: list[Json] = []
        self.calls: list[tuple[int, Json]] = []
        """Each call with its index in the reply."""
        self.fields: Json = {}
        self.pending: list[StoredMessage] = []
        """A placeholder result for each unanswered call. It is used if no real result comes."""
        self.following: list[StoredMessage] = []
        self.deferred: list[StoredMessage] = []

    def __copy__(self) -> "OpenReply":
        twin = OpenReply(self.line, self.time, self.uuid)
        for name in ("parts", "calls", "fields", "pending", "following", "deferred"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    @property
    def is_blank(self) -> bool:
        return not self.calls and all(map(_is_blank, self.parts))

    @property
    def holds_back(self) -> bool:
        """Whether a message, or the result of a later call, is waiting for a call to be answered."""
        waiting = {id(each.call) for each in self.pending}
        answered = [place for place, call in self.calls if id(call) not in waiting]
        return bool(self.deferred) or any(place >= len(answered) for place in answered)


def _is_blank(part: Json) -> bool:
    kind = part.get("type")
    return kind in ("text", "think") and not as_text(part.get(kind)).strip() and not part.get("encrypted")


class MessageList:
    """The messages built from a run of records: the finished ones, and the open reply."""

    def __init__(self, tree: Tree, generation: int, *, for_replay: bool = False) -> None:
        """With `for_replay`, blank replies and the display data of calls are kept."""
        self.generation = generation
        self.settled: list[StoredMessage] = []
        self.reply: OpenReply | None = None
        self._tree = tree
        self._for_replay = for_replay
        self._stored_calls: list[Json] = []

    def copy(self) -> "MessageList":
        twin = copy(self)
        twin.settled, twin.reply = self.settled.copy(), copy(self.reply)
        return twin

    @property
    def newest_line(self) -> int:
        if reply := self.reply:
            return reply.following[-1].line if reply.following else reply.line
        return self.settled[-1].line if self.settled else 0

    @property
    def open_end(self) -> list[StoredMessage]:
        """The list that the next message would join."""
        return self.reply.following if self.reply else self.settled

    def append(self, message: Json, line: int, time: int) -> None:
        stored, reply = StoredMessage(line, time, message, self.generation), self.reply
        if stored.role == "tool":
            if self._answer(stored):
                return
            call_id = message.get("toolCallId")
            stored.call = next((call for call in self._stored_calls if call.get("id") == call_id), {})
        elif stored.role == "assistant":
            self._stored_calls = as_dicts(message.get("toolCalls"))
        (reply.deferred if reply and reply.pending else self.open_end).append(stored)

    def loop_event(self, event: Json, line: int, time: int) -> None:
        kind = event.get("type")
        if kind == "step.begin":
            self.begin(line, time, event.get("uuid"))
        elif kind == "content.part":
            if (reply := self._reply_of(event, line, time)) and (part := as_dict(event.get("part"))):
                reply.parts.append(part)
        elif kind == "tool.call":
            if reply := self._reply_of(event, line, time):
                self._call(reply, event, line, time)
        elif kind == "tool.result":
            self._answer(StoredMessage(line, time, _result_message(event), self.generation))
        elif kind == "step.end" and self.reply:
            if self.generation == 4 and (usage := as_dict(event.get("usage"))):
                self.reply.fields["usage"] = usage
            if self.generation in (1, 4) or event.get("finishReason") not in ("error", "interrupted"):
                self.settle()

    def begin(self, line: int, time: int, uuid: object) -> OpenReply:
        self.settle()
        self.reply = OpenReply(line, time, uuid)
        return self.reply

    def settle(self) -> None:
        if reply := self.reply:
            reply.following += reply.pending + reply.deferred
            self.settled += self._listed(reply, keep_blank=self._for_replay or self.generation == 1)
            self.reply = None

    def abandon(self) -> None:
        """Close the open reply as unfinished. It stays in the list, but is never sent."""
        if reply := self.reply:
            for stored in self._listed(reply, keep_blank=False):
                unfinished = stored.line == reply.line or stored.call
                self.settled.append(
                    stored.with_content(stored.message.get("content"), UNSENT) if unfinished else stored
                )
            self.reply = None

    def messages(self, view: View) -> list[StoredMessage]:
        """The messages at the end of the view."""
        return self.settled + self.unsettled(view)

    @property
    def may_have_unsettled(self) -> bool:
        """False as a rule when a request is sent, as its reply is still blank."""
        reply, keeps_blank = self.reply, self._for_replay or self.generation == 1
        return reply is not None and bool(keeps_blank or reply.parts or reply.calls or reply.following)

    def unsettled(self, view: View) -> list[StoredMessage]:
        """The messages after the settled ones. Calls of a turn that still runs stay unanswered."""
        if (reply := self.reply) is None or not self.may_have_unsettled:
            return []
        turn = view.last_turn
        if turn and turn.line <= reply.line and view.turn_state(turn) == "running":
            return self._listed(reply, keep_blank=self._for_replay)
        return self.if_settled()[len(self.settled) :]

    def if_settled(self) -> list[StoredMessage]:
        ended = self.copy()
        ended.settle()
        return ended.settled

    def _reply_of(self, event: Json, line: int, time: int) -> OpenReply | None:
        """Return the reply that an event belongs to. Start one if its `step.begin` was lost to damage."""
        uuid, reply = event.get("stepUuid"), self.reply
        if reply and (uuid == reply.uuid or type(uuid) is not str or type(reply.uuid) is not str):
            return reply
        step = self._tree.step_at(line)
        return self.begin(line, time, uuid) if step and step.line == line else None

    def _call(self, reply: OpenReply, event: Json, line: int, time: int) -> None:
        call_id, args = as_text(event.get("toolCallId")), event.get("args")
        arguments = as_text(event.get("argsRaw")) or (None if args is None else dump_json(args).decode())
        call = {"type": "function", "id": call_id, "name": as_text(event.get("name")), "arguments": arguments}
        if extras := event.get("extras"):
            call["extras"] = extras
        if self._for_replay and (display := event.get("display")):
            reply.fields["toolCallDisplays"] = {**reply.fields.get("toolCallDisplays", {}), call_id: display}
        index = as_int(event.get("callIndex"))
        reply.calls.append((len(reply.calls) if index is None else index, call))
        interrupted = {**_INTERRUPTED, "toolCallId": call_id, "isError": True}
        reply.pending.append(StoredMessage(line, time, interrupted, self.generation, call, "interrupted"))

    def _answer(self, result: StoredMessage) -> bool:
        if (reply := self.reply) is None:
            return False
        call_id = result.message.get("toolCallId")
        for stand_in in reply.pending:
            if stand_in.call["id"] == call_id:
                break
        else:
            return False
        result.call = stand_in.call
        reply.pending.remove(stand_in)
        reply.following.append(result)
        if not reply.pending:
            reply.following += reply.deferred
            reply.deferred.clear()
        return True

    def _listed(self, reply: OpenReply, *, keep_blank: bool) -> list[StoredMessage]:
        calls, following = reply.calls, reply.following
        if self.generation == 4 and len(calls) > 1:
            calls = sorted(calls, key=lambda each: each[0])
            places = {id(call): place for place, (_, call) in enumerate(calls)}
            following = sorted(following, key=lambda stored: places.get(id(stored.call), len(places)))
        if reply.is_blank and not keep_blank:
            return following
        message = {"role": "assistant", "content": reply.parts[:], "toolCalls": [call for _, call in calls]}
        return [StoredMessage(reply.line, reply.time, message | reply.fields, self.generation), *following]


def _result_message(event: Json) -> Json:
    result = as_dict(event.get("result"))
    call_id = as_text(event.get("toolCallId"))
    message: Json = {
        "role": "tool",
        "content": parts_of(result.get("output")),
        "toolCalls": [],
        "toolCallId": call_id,
    }
    if result.get("isError") is True:
        message["isError"] = True
    if note := as_text(result.get("note")):
        message["note"] = note
    return message
