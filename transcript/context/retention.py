"""The budgets by which a compaction picks the messages that it keeps."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from transcript.context import unstored
from transcript.context.conversation import StoredMessage
from transcript.context.estimates import (
    G4_MESSAGE_TOKENS,
    end_within,
    message_tokens,
    start_within,
    text_tokens,
)
from transcript.values import Json
from transcript.wire.messages import HOOK_SOURCE, media_of, part_source, parts_of, text_of

CUT = "cut"
TRIMMED = "trimmed"

_PROMPT_BUDGET = 20_000
_HEAD_BUDGET = 2_000
_TAIL_BUDGET = _PROMPT_BUDGET - _HEAD_BUDGET
_LEAST_EXCERPT = 192
_NOT_WORTH_TRIMMING = 256
_NEVER_CUT = (HOOK_SOURCE, "skill activation")


class KeptPrompts(NamedTuple):
    """The oldest and the newest of the prompts."""

    head: list[StoredMessage]
    tail: list[StoredMessage]
    has_gap: bool


def _weight(stored: StoredMessage) -> int:
    """A message's tokens in a budget. Generation 4 counts only encrypted thinking, and no empty message."""
    if stored.generation < 4:
        return stored.tokens
    parts = parts_of(stored.message.get("content"))
    counted = [
        part
        for part in parts
        if part.get("text") != "" and (part.get("type") != "think" or "encrypted" in part)
    ]
    if not (counted or stored.message.get("toolCalls") or stored.message.get("tools")):
        return 0
    return stored.tokens if counted == parts else message_tokens({**stored.message, "content": counted}, 4)


def _total(messages: Iterable[StoredMessage]) -> int:
    return sum(map(_weight, messages))


def _oldest(messages: list[StoredMessage], budget: float) -> list[StoredMessage]:
    """The first messages, as many as fit whole."""
    return messages[: bisect_right(list(accumulate(map(_weight, messages))), budget)]


def _newest(messages: list[StoredMessage], budget: float) -> list[StoredMessage]:
    return _oldest(messages[::-1], budget)[::-1]


def _fixed_parts(prompt: StoredMessage) -> list[Json]:
    """Return the parts that hooks and skills added to a prompt. Generation 4 never cuts them."""
    parts = parts_of(prompt.message.get("content"))
    return [part for part in parts if prompt.generation == 4 and part_source(part) in _NEVER_CUT]


def cut_prompts(prompts: list[StoredMessage]) -> KeptPrompts:
    """Return the prompts that generations 1 to 3 keep. The one or two prompts at the gap are cut."""
    if _total(prompts) <= _PROMPT_BUDGET:
        return KeptPrompts([], prompts, has_gap=False)

    def cut(prompt: StoredMessage, text: str) -> StoredMessage:
        return prompt.with_content([*_fixed_parts(prompt), *parts_of(text)], CUT)

    tail, generation = _newest(prompts, _TAIL_BUDGET), prompts[0].generation
    older = prompts[: len(prompts) - len(tail)]
    if spare := _TAIL_BUDGET - _total(tail):
        boundary = older.pop()
        text = text_of(boundary.message.get("content"))
        end = end_within(text, spare, generation)
        tail.insert(0, cut(boundary, end))
        older += [cut(boundary, text.removesuffix(end))] if end != text else []
    head = _oldest(older, _HEAD_BUDGET)
    if (spare := _HEAD_BUDGET - _total(head)) and len(head) < len(older):
        boundary = older[len(head)]
        head.append(cut(boundary, start_within(text_of(boundary.message.get("content")), spare, generation)))
    return KeptPrompts(head, tail, has_gap=True)


def head_and_tail(
    compacted: list[StoredMessage],
    summary: StoredMessage,
    rest: list[StoredMessage],
    *,
    unsummarised: int,
    budget: float,
) -> tuple[KeptPrompts, list[StoredMessage]]:
    """What generation 4 keeps: whole prompts from before the summary, and some messages after it."""
    room = max(budget - _weight(summary), 0)
    prompts = [each for each in compacted if each.is_prompt]
    if unsummarised or room < _PROMPT_BUDGET + _total(rest):
        unseen = [each for each in compacted[:unsummarised] if each.is_prompt]
        head = _oldest(unseen, max(room, _reserved_room(unseen))) if unsummarised else prompts[:1]
        later = prompts[len(unseen) if unsummarised else 1 :]
        early = _oldest(later, min(_HEAD_BUDGET, max(room - _total(head), _reserved_room(later))))
        head += early
        rest = _messages_that_fit(rest, max(room - _total(head), 0), summary.line)
        tail = _newest(later[len(early) :], min(_TAIL_BUDGET, max(room - _total([*head, *rest]), 0)))
    elif _total(prompts[1:]) > _PROMPT_BUDGET:
        early = _oldest(prompts[1:], _HEAD_BUDGET)
        head = [prompts[0], *early]
        tail = _newest(prompts[len(head) :], _PROMPT_BUDGET - _total(early))
    else:
        head, tail = [], prompts
    return KeptPrompts(head, tail, has_gap=len(head) + len(tail) < len(prompts)), rest


def _reserved_room(prompts: list[StoredMessage]) -> int:
    """Return the tokens reserved for a short first prompt, whatever the budget is."""
    return size if (size := _total(prompts[:1])) <= _HEAD_BUDGET else 0


def _messages_that_fit(rest: list[StoredMessage], room: float, line: int) -> list[StoredMessage]:
    """Return the messages that fit. The unanswered prompt is chosen first, then exchanges, newest first."""
    if _total(rest) <= room:
        return rest
    exchanges: list[list[StoredMessage]] = []
    for stored in rest:
        if stored.role == "tool" and exchanges and exchanges[-1][0].message.get("toolCalls"):
            exchanges[-1].append(stored)
        else:
            exchanges.append([stored])
    kept: dict[int, list[StoredMessage]] = {}
    for index, (stored, *_) in reversed(list(enumerate(exchanges))):
        if stored.is_prompt and (fitted := _fitted(stored, int(room))):
            kept[index] = [fitted]
        if stored.is_prompt or stored.role in ("assistant", "tool"):
            break
    for_note = G4_MESSAGE_TOKENS + text_tokens(unstored.rest_note_size(_total(rest)), 4)
    spare = max(room - for_note, 0) - sum(map(_total, kept.values()))
    for index, exchange in reversed(list(enumerate(exchanges))):
        if index not in kept and (size := _total(exchange)) <= spare:
            kept[index] = exchange
            spare -= size
    messages = [stored for index in sorted(kept) for stored in kept[index]]
    if len(kept) == len(exchanges):
        return messages
    omitted = sum(_total(each) for index, each in enumerate(exchanges) if index not in kept)
    note_size = unstored.rest_note_size(omitted, any_kept=bool(kept))
    return [unstored.reminder(unstored.REST_LEFT_OUT, line, 4, note_size), *messages]


def _fitted(prompt: StoredMessage, room: int) -> StoredMessage | None:
    """Fit a prompt into `room` by dropping its media and the middle of its text. None if it cannot fit."""
    if _weight(prompt) <= max(room, min(room + _NOT_WORTH_TRIMMING, _HEAD_BUDGET)):
        return prompt
    if room < _LEAST_EXCERPT:
        return None
    parts, fixed = parts_of(prompt.message.get("content")), _fixed_parts(prompt)
    text = text_of([part for part in parts if part not in fixed])
    overhead = message_tokens({"content": fixed}, 4)
    for kind, _ in media_of(parts):
        fixed += parts_of(f"[{kind} omitted]")
        overhead += text_tokens(unstored.MEDIA_NOTE_SIZE, 4)
    if not text:
        return prompt.with_content(fixed, TRIMMED, overhead) if overhead <= room else None

    def excerpt(budget: int) -> StoredMessage:
        start = start_within(text, -(-budget // 2), 4)
        end = end_within(text[len(start) :], budget // 2, 4)
        omitted = max(text_tokens(text, 4) - text_tokens(start, 4) - text_tokens(end, 4), 0)
        note_size = unstored.trim_note_size(omitted, text[len(start) : len(text) - len(end)])
        shown = f"{start}\n{unstored.note('that the middle of this prompt is missing')}\n{end}"
        size = overhead + text_tokens(f"{start}\n{note_size}\n{end}", 4)
        return prompt.with_content([*fixed, *parts_of(shown)], TRIMMED, size)

    budget = room - overhead - text_tokens(unstored.trim_note_size(0, text), 4)
    budget -= 0 if fixed else G4_MESSAGE_TOKENS
    if budget <= 0:
        return None
    trimmed = excerpt(budget)
    return trimmed if trimmed.tokens <= room else excerpt(budget - (trimmed.tokens - room) - 1)
