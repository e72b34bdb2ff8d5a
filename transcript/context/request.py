"""From the list of messages to a request: their order in it, and their numbers."""

from transcript.context.conversation import Said
from transcript.values import as_dict, as_dicts, as_text
from transcript.wire.messages import parts_of


def _call_ids(said: Said) -> list[str]:
    return [as_text(call.get("id")) for call in as_dicts(said.message.get("toolCalls"))]


def in_call_order(messages: list[Said]) -> list[Said]:
    """Each result behind its reply and in the order of the calls, whichever finished first."""
    awaited: dict[str, tuple[int, int]] = {}
    places: dict[Said, tuple[int, int]] = {}
    for index, said in enumerate(messages):
        answered = awaited.pop(as_text(said.message.get("toolCallId")), None) if awaited else None
        places[said] = answered or (index, 0)
        for place, call_id in enumerate(_call_ids(said), 1):
            awaited[call_id] = index, place
    return sorted(messages, key=places.__getitem__)


def positions(messages: list[Said], *, first: int, repairs: bool) -> list[int | None]:
    """The index of each message in the request, or None for one that is not sent.

    With `repairs`, blank messages and results without a call are left out, and a missing result is made up.
    """
    found: list[int | None] = []
    position, joins = first - 1, False
    awaited: list[str] = []
    for said in messages:
        if said.role == "tool" and repairs:
            if is_sent := (call_id := as_text(said.message.get("toolCallId"))) in awaited:
                index = awaited.index(call_id) if said.generation > 1 else 0
                position += index
                awaited = awaited[index + 1 :] if index else [each for each in awaited if each != call_id]
        else:
            is_sent = not said.is_empty if repairs else _has_content(said)
        if is_sent:
            if said.role != "tool":
                position += len(awaited)
                awaited = _call_ids(said) if repairs else []
            typed = said.generation < 4 and as_dict(said.message.get("origin")).get("kind") == "user"
            position += not (joins and typed)
            joins = typed
        found.append(position if is_sent else None)
    return found


def _has_content(said: Said) -> bool:
    return not said.is_empty or any(part.get("text") != "" for part in parts_of(said.message.get("content")))
