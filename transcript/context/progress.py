"""The list of messages up to one line of a chain, with the reasons why it may be inexact."""

from copy import copy

from transcript.context.compaction import Compaction
from transcript.context.conversation import UNSENT, MessageList, StoredMessage
from transcript.context.request import in_call_order
from transcript.history.view import View
from transcript.values import Json, as_dict, as_int
from transcript.wire.catalogue import LOOP_EVENT, MESSAGE

COMPACTION = "context.apply_compaction"
MICRO_COMPACTION = "micro_compaction.apply"
CLEARED_RESULT = "[Old tool result content cleared]"

_MICRO_COMPACTED_TOKENS = 100
_REREADS = ("agent.switched", "forked")
TAKEN_TYPES = ("context.", *_REREADS, "swarm_mode.exit", MICRO_COMPACTION)
"""How the types of the records that `ContextState.take` uses begin."""


class ContextState:
    """The messages up to one line.

    Later undos do not change them, so they are valid on every chain with that line. A kill can leave a reply
    open. The process that resumes finishes it in memory, but not in the journal. If a compaction keeps that
    reply, generation 4 loses it when it next reads the journal, and a restart leaves no record. So both lists
    are tracked until a record shows which one is in use.
    """

    def __init__(self, view: View, line: int) -> None:
        self.line = line
        self.conversation = MessageList(view.tree, view.generation)
        self.compaction_line = 0
        self._tree = view.tree
        self._cutoff = 0
        self._doubt = ""
        self._doubt_line = 0
        self._if_restarted: MessageList | None = None
        self._parted_line = 0

    def copy(self) -> "ContextState":
        twin = copy(self)
        twin.conversation = self.conversation.copy()
        twin._if_restarted = self._if_restarted and self._if_restarted.copy()
        return twin

    @property
    def doubts(self) -> list[str]:
        unknown = (
            f"the compaction at line {self._parted_line} kept a step that was cut off, "
            "which a restart would drop, and restarts are not recorded"
        )
        return [self._doubt, unknown if self._if_restarted else ""]

    @property
    def cutoff(self) -> int:
        """How many of the first messages a micro-compaction covers."""
        return self._cutoff

    def take(self, record: Json, line: int) -> None:
        kind, conversation = record["type"], self.conversation
        if kind == LOOP_EVENT:
            if type(event := record.get("event")) is dict:
                conversation.loop_event(event, line, 0)
                if self._if_restarted:
                    self._if_restarted.loop_event(event, line, 0)
            return
        both = (conversation, self._if_restarted) if self._if_restarted else (conversation,)
        if kind == MESSAGE and (message := as_dict(record.get("message"))):
            for each in both:
                each.append(message, line, 0)
        elif kind == COMPACTION:
            self._compact(record, line)
        elif kind in _REREADS:
            self.conversation, self._if_restarted = both[-1], None
        elif kind == "swarm_mode.exit" and conversation.generation < 4:
            if (end := conversation.open_end) and end[-1].origin.get("variant") == "swarm_mode":
                end.pop()
        elif kind == MICRO_COMPACTION and conversation.generation == 1:
            self._cutoff = as_int(record.get("cutoff")) or 0
        elif kind == "context.undo":
            self._cutoff = min(self._cutoff, len(conversation.settled))

    def messages(self, view: View) -> list[StoredMessage]:
        messages = [stored for stored in self.conversation.messages(view) if stored.remark != UNSENT]
        for index, stored in enumerate(messages[: max(self._cutoff, 0)]):
            if stored.role == "tool" and stored.tokens >= _MICRO_COMPACTED_TOKENS:
                messages[index] = stored.with_content(CLEARED_RESULT, "cleared")
        return in_call_order(messages) if view.generation > 1 else messages

    def _compact(self, record: Json, line: int) -> None:
        live, restarted = self.conversation, self._if_restarted
        reply, generation = live.reply, live.generation
        compaction = Compaction(record, line, generation)
        begin_line = self._tree.latest_line(line, "full_compaction.begin")
        if restarted and not compaction.began_with(live.if_settled(), begin_line):
            live, restarted = restarted, None
        if not restarted:
            self._parted_line = line
        reread = (restarted or live).copy()
        if generation == 4 and reply and not reply.holds_back:
            reread.abandon()
        before = live.if_settled()
        live.settled, live.reply = compaction.apply(before), None
        reread_before = reread.if_settled()
        is_same = reread_before == before
        again = live.settled.copy() if is_same else Compaction(record, line, generation).apply(reread_before)
        reread.settled, reread.reply = again, None
        if reply and reply.is_blank:
            for each in (live, reread):
                each.begin(reply.line, reply.time, reply.uuid)
        if generation == 4 and self._tree.generation.at(line) < 4:
            live = reread  # this release only read the compaction from the journal
        self.conversation = live
        self._if_restarted = None if _outline(reread) == _outline(live) else reread
        doubt = compaction.doubt
        if not compaction.began_with(before, begin_line):
            doubt = "counted other messages than the journal holds"
        if doubt:
            self._doubt, self._doubt_line = f"the compaction at line {line} {doubt}", line
        elif not self._is_in_doubt(before):
            self._doubt = ""
        self._cutoff, self.compaction_line = 0, line

    def _is_in_doubt(self, before: list[StoredMessage]) -> bool:
        """Whether an earlier doubt still applies. It ends when a compaction keeps exactly the old prompts."""
        old = [stored for stored in self.conversation.settled if stored.line <= self._doubt_line]
        return old != [stored for stored in before if stored.line <= self._doubt_line and stored.is_prompt]


def _outline(conversation: MessageList) -> list[tuple[int, str]]:
    return [(stored.line, stored.remark) for stored in conversation.settled]
