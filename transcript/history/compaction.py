"""What a compaction leaves. The journal stores its summary only, so the rest is worked out again."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from transcript.history.conversation import Said, text_message
from transcript.history.estimates import text_tokens
from transcript.history.messages import is_anchor, summary_text, text_of
from transcript.values import Json, as_int, as_text

PROMPT_BUDGET = 20_000
HEAD_BUDGET = 2_000
NOT_STORED = "not stored"

_REMINDERS = {
    "compaction_continuation": "that the compaction is over and the work is to go on",
    "compaction_elision": "that prompts have been left out here",
}
Kept = tuple[list[Said], list[Said]]
"""The oldest and the newest prompts, with a gap between them."""


def is_prompt(said: Said) -> bool:
    return said.role == "user" and is_anchor(said.origin)


class Compaction:
    """One `context.apply_compaction`, as a release of this generation applies it."""

    def __init__(self, record: Json, line: int, generation: int) -> None:
        self._record = record
        self._line = line
        self._generation = generation
        self._kept_count = as_int(record.get("keptUserMessageCount"))
        self.count = max(as_int(record.get("compactedCount", record.get("count"))) or 0, 0)
        self.keeps_rest = record.get("retentionStrategy") == "head-tail-v1"
        self.doubt = ""
        """Why the result of `apply` may not be what Kimi Code kept."""

    def apply(self, messages: list[Said], *, call_unanswered: bool) -> list[Said]:
        summary = self._summary()
        if self._record.get("legacyTail", self._kept_count is None) is True:
            return [summary, *messages[self.count :]]
        if self.keeps_rest:
            return self._with_rest(messages, summary, call_unanswered)
        prompts = [each for each in messages if is_prompt(each)]
        continuation = [self._reminder("compaction_continuation")] if self._generation > 2 else []
        return [*self._joined(prompts, _cut_to_budget(prompts)), summary, *continuation]

    def _with_rest(self, messages: list[Said], summary: Said, call_unanswered: bool) -> list[Said]:
        prompts = [each for each in messages[: self.count] if is_prompt(each)]
        rest = messages[self.count :]
        rest = rest[next((index for index, each in enumerate(rest) if each.role != "tool"), len(rest)) :]
        kept = self._joined(prompts, _whole_within_budget(prompts))
        budget = as_int(self._record.get("postCompactionBudget"))
        needed = summary.tokens + PROMPT_BUDGET + sum(each.tokens for each in rest)
        if as_int(self._record.get("droppedCount")) or (budget is not None and budget < needed):
            self.doubt = "was short of room, and may have dropped more than is shown"
        point = max((index + 1 for index, each in enumerate(rest) if each.role != "user"), default=0)
        if not call_unanswered and not any(map(is_prompt, rest[point:])):
            rest.insert(point, self._reminder("compaction_continuation"))
        return [*kept, summary, *rest]

    def _joined(self, prompts: list[Said], kept: Kept | None) -> list[Said]:
        """Where the record's counts disagree with the estimates, the counts are right."""
        found, recorded = len(kept[0]) + len(kept[1]) if kept else len(prompts), self._kept_count
        head_count = as_int(self._record.get("keptHeadUserMessageCount"))
        if recorded is not None and recorded != found:
            if head_count is not None and 0 <= head_count <= recorded < len(prompts):
                kept = prompts[:head_count], prompts[len(prompts) - recorded + head_count :]
                self.doubt = "kept other prompts than its rules say, so they were picked by its counts"
            else:
                self.doubt = f"kept {recorded} of the prompts, but its rules give {found}"
        return [*kept[0], self._reminder("compaction_elision"), *kept[1]] if kept else prompts

    def _summary(self) -> Said:
        record = self._record
        text = as_text(record.get("contextSummary")) or summary_text(record.get("summary"))
        earliest = self._generation == 1 and "contextSummary" not in record and self._kept_count is None
        message = text_message(
            "assistant" if earliest else "user", text, origin={"kind": "compaction_summary"}
        )
        return Said(self._line, 0, message, self._generation)

    def _reminder(self, variant: str) -> Said:
        text = f"[Kimi Code tells the model {_REMINDERS[variant]}. The journal does not store its words.]"
        origin = {"kind": "injection", "variant": variant}
        message = text_message("user", f"<system-reminder>\n{text}\n</system-reminder>", origin=origin)
        return Said(self._line, 0, message, self._generation, remark=NOT_STORED)


def _fitting(messages: Iterable[Said], budget: int) -> tuple[int, int]:
    """How many of the first messages fit whole, and the budget that they leave."""
    totals = list(accumulate((each.tokens for each in messages), initial=0))
    count = bisect_right(totals, budget) - 1
    return count, budget - totals[count]


def _whole_within_budget(prompts: list[Said]) -> Kept | None:
    """Generation 4 always keeps the first prompt, and cuts none. None if all fit."""
    others = prompts[1:]
    if _fitting(others, PROMPT_BUDGET)[0] == len(others):
        return None
    head, spare = _fitting(others, HEAD_BUDGET)
    tail, _ = _fitting(reversed(others[head:]), PROMPT_BUDGET - HEAD_BUDGET + spare)
    return prompts[: head + 1], others[len(others) - tail :]


def _cut_to_budget(prompts: list[Said]) -> Kept | None:
    """Earlier generations cut the prompt on each side of the gap, which may be one and the same."""
    if _fitting(prompts, PROMPT_BUDGET)[0] == len(prompts):
        return None
    count, spare = _fitting(reversed(prompts), PROMPT_BUDGET - HEAD_BUDGET)
    older, tail = prompts[: len(prompts) - count], prompts[len(prompts) - count :]
    if spare:
        boundary = older.pop()
        text = text_of(boundary.message.get("content"))
        start = len(text) - _length_within(text[::-1], spare, boundary.generation)
        tail.insert(0, boundary.with_text(text[start:], "cut"))
        older += [boundary.with_text(text[:start], "cut")] if start else []
    count, spare = _fitting(older, HEAD_BUDGET)
    head = older[:count]
    if spare and count < len(older):
        boundary = older[count]
        text = text_of(boundary.message.get("content"))
        head.append(boundary.with_text(text[: _length_within(text, spare, boundary.generation)], "cut"))
    return head, tail


def _length_within(text: str, budget: int, generation: int) -> int:
    return bisect_right(range(1, len(text) + 1), budget, key=lambda n: text_tokens(text[:n], generation))
