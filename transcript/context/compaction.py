"""Rebuilds the messages that a compaction keeps. The journal stores only its summary."""

from math import inf

from transcript.context import unstored
from transcript.context.conversation import StoredMessage, text_message
from transcript.context.estimates import image_tokens
from transcript.context.retention import KeptPrompts, cut_prompts, head_and_tail
from transcript.values import Json, as_dicts, as_int, as_text
from transcript.wire.messages import media_of, parts_of, summary_text


class Compaction:
    """One `context.apply_compaction`, as a release of this generation applies it."""

    def __init__(self, record: Json, line: int, generation: int) -> None:
        self._record = record
        self._line = line
        self._generation = generation
        self._kept_count = as_int(record.get("keptUserMessageCount"))
        self._count = max(as_int(record.get("compactedCount", record.get("count"))) or 0, 0)
        self._length = as_int(record.get("protectedTailStart"))
        self._has_budget = record.get("retentionStrategy") == "head-tail-v1"
        self.doubt = ""
        """Why the result of `apply` may not be what Kimi Code kept."""

    def began_with(self, messages: list[StoredMessage], begin_line: int) -> bool:
        """Whether the positions in the record fit this list of messages.

        The protected tail holds the messages that arrived while the compaction ran. From 2.12 it can instead
        begin where the summary ends: at the latest step, which is then kept, or after that step if there is
        no budget.
        """
        if (start := self._length) is None:
            return True
        if start > len(messages):
            return False
        if start == self._count:
            roles = [each.role for each in messages[start:]]
            keeps_step = roles[:1] == ["assistant"] and "assistant" not in roles[1:]
            follows_step = start > 0 and messages[start - 1].role != "user" and roles[:1] != ["tool"]
            if keeps_step or (follows_step and self._record.get("postCompactionBudget") == 0):
                return True
        return all(each.line > begin_line for each in messages[start:])

    def apply(self, messages: list[StoredMessage]) -> list[StoredMessage]:
        summary = self._summary()
        if self._record.get("legacyTail", self._kept_count is None) is True:
            return [summary, *messages[self._count :]]
        if self._has_budget:
            kept, rest = self._within_budget(messages, summary)
        elif self._generation == 4:  # the record's counts come from the estimates of an earlier release
            kept, rest = cut_prompts(_prompts(messages[: self._count])), messages[self._count :]
        else:
            kept, rest = self._checked(cut_prompts(_prompts(messages)), messages), []
        gap = [self._reminder(unstored.PROMPTS_LEFT_OUT)] if kept.has_gap else []
        return [*kept.head, *gap, *kept.tail, summary, *self._continued(rest)]

    def _within_budget(
        self, messages: list[StoredMessage], summary: StoredMessage
    ) -> tuple[KeptPrompts, list[StoredMessage]]:
        record, count = self._record, self._count
        protected = len(messages) if self._length is None else max(self._length, count)
        compacted, rest = messages[:count], messages[count:protected]
        rest = rest[next((index for index, each in enumerate(rest) if each.role != "tool"), len(rest)) :]
        budget, dropped = as_int(record.get("postCompactionBudget")), as_int(record.get("droppedCount")) or 0
        kept, kept_rest = head_and_tail(
            compacted, summary, rest, unsummarised=max(dropped, 0), budget=inf if budget is None else budget
        )
        if kept_rest != rest and any(map(_has_unsized_media, [*kept.head, *rest])):
            self.doubt = "was short of room, and the size that it gave its media is not known"
        kept_rest = [*kept_rest, *messages[protected:]]
        found = sum(each.origin["kind"] == "injection" for each in kept_rest)
        if (recorded := as_int(record.get("appendedInjectionCount"))) not in (None, found):
            self.doubt = f"kept {recorded} of the reminders, but its rules give {found}"
        return self._checked(kept, compacted), kept_rest

    def _checked(self, kept: KeptPrompts, messages: list[StoredMessage]) -> KeptPrompts:
        """Check the kept prompts against the record's counts. If they disagree, the counts are right."""
        found, recorded = len(kept.head) + len(kept.tail), self._kept_count
        head_count, prompts = as_int(self._record.get("keptHeadUserMessageCount")), _prompts(messages)
        if recorded is None or (recorded == found and head_count in (None, len(kept.head))):
            return kept
        if head_count is not None and 0 <= head_count <= recorded < len(prompts):
            self.doubt = "kept other prompts than its rules say, so they were picked by its counts"
            return KeptPrompts(
                prompts[:head_count], prompts[len(prompts) - recorded + head_count :], has_gap=True
            )
        self.doubt = f"kept {recorded} of the prompts, but its rules give {found}"
        return kept

    def _continued(self, rest: list[StoredMessage]) -> list[StoredMessage]:
        """Add the reminder to continue, unless a prompt or a call still waits for its answer."""
        point = max((index + 1 for index, each in enumerate(rest) if each.role != "user"), default=0)
        reply = max((index for index, each in enumerate(rest) if each.role == "assistant"), default=None)
        calls = [] if reply is None else as_dicts(rest[reply].message.get("toolCalls"))
        results = sum(each.role == "tool" for each in rest[reply:])
        if self._generation == 1 or _prompts(rest[point:]) or results < len(calls):
            return rest
        return [*rest[:point], self._reminder(unstored.CONTINUATION), *rest[point:]]

    def _summary(self) -> StoredMessage:
        record = self._record
        text = as_text(record.get("contextSummary")) or summary_text(record.get("summary"))
        earliest = self._generation == 1 and "contextSummary" not in record and self._kept_count is None
        message = text_message(
            "assistant" if earliest else "user", text, origin={"kind": "compaction_summary"}
        )
        return StoredMessage(self._line, 0, message, self._generation)

    def _reminder(self, variant: str) -> StoredMessage:
        return unstored.reminder(variant, self._line, self._generation)


def _prompts(messages: list[StoredMessage]) -> list[StoredMessage]:
    return [each for each in messages if each.is_prompt]


def _has_unsized_media(stored: StoredMessage) -> bool:
    """Whether it has inline media, whose bytes Kimi Code measures. A mere link has a fixed size."""
    return any(
        "media" in part or as_text(media.get("url")).startswith(("data:", "blobref:"))
        for part in parts_of(stored.message.get("content"))
        for _, media in media_of([part])
        if not image_tokens(part)
    )
