"""The order and the numbers of messages in a request."""

from transcript.context.conversation import StoredMessage
from transcript.values import as_dict, as_dicts, as_text
from transcript.wire.messages import parts_of


def _call_ids(stored: StoredMessage) -> list[str]:
    return [as_text(call.get("id")) for call in as_dicts(stored.message.get("toolCalls"))]


def in_call_order(messages: list[StoredMessage]) -> list[StoredMessage]:
    """Sort the messages so that results follow their reply in call order, not in finishing order."""
    awaited: dict[str, tuple[int, int]] = {}
    places: dict[StoredMessage, tuple[int, int]] = {}
    for index, stored in enumerate(messages):
        answered = awaited.pop(as_text(stored.message.get("toolCallId")), None) if awaited else None
        places[stored] = answered or (index, 0)
        for place, call_id in enumerate(_call_ids(stored), 1):
            awaited[call_id] = index, place
    return sorted(messages, key=places.__getitem__)


def positions(messages: list[StoredMessage], *, first: int, repairs: bool) -> list[int | None]:
    """The index of each message in the request, or None for one that is not sent.

    With `repairs`, blank messages and results without a call are left out, and a missing result is made up.
    """
    found: list[int | None] = []
    position, joins = first - 1, False
    awaited: list[str] = []
    for stored in messages:
        if stored.role == "tool" and repairs:
            if is_sent := (call_id := as_text(stored.message.get("toolCallId"))) in awaited:
                index = awaited.index(call_id) if stored.generation > 1 else 0
                position += index
                awaited = awaited[index + 1 :] if index else [each for each in awaited if each != call_id]
        else:
            is_sent = not stored.is_empty if repairs else _has_content(stored)
        if is_sent:
            if stored.role != "tool":
                position += len(awaited)
                awaited = _call_ids(stored) if repairs else []
            typed = stored.generation < 4 and as_dict(stored.message.get("origin")).get("kind") == "user"
            position += not (joins and typed)
            joins = typed
        found.append(position if is_sent else None)
    return found


def _has_content(stored: StoredMessage) -> bool:
    return not stored.is_empty or any(
        part.get("text") != "" for part in parts_of(stored.message.get("content"))
    )
