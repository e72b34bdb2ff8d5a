"""What the model sees at a position: the system prompt, the tools and the messages."""

from collections import deque
from copy import copy
from itertools import pairwise
from typing import NamedTuple

from transcript.history import preamble
from transcript.history.bodies import Bodies
from transcript.history.compaction import Compaction
from transcript.history.conversation import Conversation, Said
from transcript.history.positions import line_before_reply
from transcript.history.preamble import SystemPrompt, Tools
from transcript.history.restorable import Restorable, last_on_chain
from transcript.history.view import View
from transcript.values import Json, as_dict, as_int, as_text
from transcript.wire.catalogue import LOOP_EVENT, MESSAGE

COMPACTION = "context.apply_compaction"
CLEARED_RESULT = "[Old tool result content cleared]"

_MICRO_COMPACTION = "micro_compaction.apply"
_MICRO_COMPACTED_TOKENS = 100
_LOSSES = ("malformed_record", "repaired_line", "result_without_call")
_WAYPOINT_LINES = 1000
_WAYPOINTS = 16


class ModelContext(NamedTuple):
    system_prompt: SystemPrompt
    tools: Tools
    messages: list[Said]
    approximate: list[str]
    """Why this may not be exactly what the model got."""

    @property
    def tokens(self) -> int:
        return self.system_prompt.tokens + self.tools.tokens + sum(said.tokens for said in self.messages)


class _Progress:
    """The fold as far as one line. No later undo changes it, so it holds on every chain with that line."""

    def __init__(self, view: View, line: int) -> None:
        self.line = line
        self.conversation = Conversation(view.tree, view.generation)
        self.cutoff = 0
        self.doubt = ""

    def copy(self) -> "_Progress":
        twin = copy(self)
        twin.conversation = self.conversation.copy()
        return twin

    def take(self, record: Json, line: int) -> None:
        kind, conversation = record["type"], self.conversation
        if kind == LOOP_EVENT:
            conversation.loop_event(as_dict(record.get("event")), line, 0)
        elif kind == MESSAGE and (message := as_dict(record.get("message"))):
            conversation.append(message, line, 0)
        elif kind == COMPACTION:
            self._compact(Compaction(record, line, conversation.generation), line)
        elif kind == "swarm_mode.exit" and conversation.generation < 4:
            if (end := conversation.open_end) and end[-1].origin.get("variant") == "swarm_mode":
                end.pop()
        elif kind == _MICRO_COMPACTION and conversation.generation == 1:
            self.cutoff = as_int(record.get("cutoff")) or 0
        elif kind == "context.undo":
            self.cutoff = min(self.cutoff, len(conversation.settled))

    def messages(self, view: View) -> list[Said]:
        messages = self.conversation.messages(view)
        for index, said in enumerate(messages[: max(self.cutoff, 0)]):
            if said.role == "tool" and said.tokens >= _MICRO_COMPACTED_TOKENS:
                messages[index] = said.with_text(CLEARED_RESULT, "cleared")
        return messages

    def _compact(self, compaction: Compaction, line: int) -> None:
        conversation, reply = self.conversation, self.conversation.reply
        in_rest = compaction.keeps_rest and len(conversation.settled) >= compaction.count
        unanswered = bool(reply and reply.pending and in_rest)
        if not unanswered:
            conversation.settle()
        conversation.settled = compaction.apply(conversation.settled, call_unanswered=unanswered)
        if reply and reply.is_blank:
            conversation.begin(reply.line, reply.time, reply.uuid)
        self.cutoff = 0
        self.doubt = compaction.doubt and f"the compaction at line {line} {compaction.doubt}"


class ContextFold:
    """Remembers its way through one journal, so that a nearby position costs little. For one thread."""

    def __init__(self, bodies: Bodies) -> None:
        self.bodies = bodies
        self._at_compactions: list[_Progress] = []
        self._waypoints: deque[_Progress] = deque(maxlen=_WAYPOINTS)
        self._latest: list[_Progress] = []

    def at(self, view: View) -> ModelContext:
        bodies, cleared = self.bodies, last_on_chain(view, "context.clear")
        progress = self._fold(view, cleared)
        request_line = preamble.last_request_line(view, bodies)
        tools = preamble.tools(view, bodies, request_line)
        messages, request = progress.messages(view), bodies.record(request_line)
        doubts = [
            progress.doubt,
            _damage(view, cleared),
            _request_doubt(view, request, request_line, messages),
        ]
        if tools.names_only:
            doubts.append("only the names of the allowed tools are recorded")
        return ModelContext(
            preamble.system_prompt(view, bodies, request_line),
            tools,
            messages,
            [doubt for doubt in doubts if doubt],
        )

    def _fold(self, view: View, cleared: int) -> _Progress:
        chain = view.chain
        usable = (
            each
            for each in (*self._at_compactions, *self._waypoints, *self._latest)
            if each.line > cleared and each.conversation.generation == view.generation and each.line in chain
        )
        progress = max(usable, key=lambda each: each.line, default=_Progress(view, cleared)).copy()
        waypoint, just_compacted = progress.line + _WAYPOINT_LINES, False
        for line, record in Restorable(view, self.bodies, [_MICRO_COMPACTION]).records(progress.line):
            # Damage can leave several records on one line: a line is over only when the next begins.
            if (just_compacted or line > waypoint) and line > progress.line and progress.line in chain:
                (self._at_compactions if just_compacted else self._waypoints).append(progress.copy())
                waypoint, just_compacted = line + _WAYPOINT_LINES, False
            progress.take(record, line)
            progress.line = line
            just_compacted |= record["type"] == COMPACTION
        progress.line = view.at
        self._latest = [progress]
        if just_compacted:
            self._at_compactions.append(progress)
        return progress


def _damage(view: View, cleared: int) -> str:
    flaws = view.tree.flaws.between(cleared, view.at)
    lost = (each.line for each in flaws if each.severity == "error" or each.code in _LOSSES)
    line = next((line for line in lost if line in view.chain), 0)
    return f"the journal is damaged at line {line}, so messages may be missing" if line else ""


def _request_doubt(view: View, request: Json, line: int, messages: list[Said]) -> str:
    """A request that has no reply yet is the very one that was rebuilt, so it can be checked."""
    step = view.tree.step_at(view.at)
    if step is None or not step.line < line <= view.at <= line_before_reply(view.tree, step):
        return ""
    if form := as_text(request.get("projection")):
        return f"this request was sent in a fallback form: {form[:60]}"
    recorded, rebuilt = as_int(request.get("messageCount")), _count_as_sent(messages)
    if recorded in (None, rebuilt):
        return ""
    return f"the request had {recorded} messages, but the journal accounts for {rebuilt}"


def _count_as_sent(messages: list[Said]) -> int:
    """Empty messages are dropped from a request, and adjacent prompts are joined."""
    typed = [
        as_dict(each.message.get("origin")).get("kind") == "user" for each in messages if not each.is_empty
    ]
    return len(typed) - sum(map(all, pairwise(typed)))
