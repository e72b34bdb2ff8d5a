"""The readable texts of a record: no JSON keys, escapes or media, and no ids except those of calls."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from transcript.values import Json, as_dict, as_dicts, as_text
from transcript.wire.catalogue import APPROVAL, ERROR, LOOP_EVENT, MESSAGE, RECORD, REMINDER, record_type
from transcript.wire.messages import (
    TASK_ORIGINS,
    is_batch_hook,
    origin_of,
    parse_arguments,
    parts_of,
    shell_text,
    summary_text,
    text_of,
)

RESULT = "result"
TASK_OUTPUT = "task output"
PLAN = "plan"
CALL = "call"
CALL_ID = "call id"
REPLY = "reply"
THINKING = "thinking"


class Text(NamedTuple):
    kind: str
    text: str
    is_copy: bool = False
    """It normally repeats what another record or a file has."""
    subject: str = ""
    """The call id, or the turn's error, that the text is about. It links copies, whose wording may differ."""


_INPUT_KINDS = {
    "injection": REMINDER,
    "compaction_summary": "summary",
    "hook_result": "hook",
    "shell_command": "shell",
    "skill_activation": "skill",
    **dict.fromkeys(TASK_ORIGINS, "notification"),
}
_NOT_TEXT = re.compile(r"(?:type|kind|id|uuid|hash|sha256|key|url|language|.*(?:Ids?|Uuid|Hash|At))\Z")
_QUOTES_A_FILE = re.compile(
    r"\n(?:(## Approved Plan:)|\[(?:new_)?output\b.*|<output-preview.*|foreground_output:)\n"
)


def texts_of(record: Json) -> Iterator[Text]:
    """A record's texts, originals first. Bookkeeping, such as usage and the bounds of steps, has none."""
    if read := _READERS.get(record["type"]):
        yield from read(record)
        return
    held = record_type(record["type"])
    if held.text_fields is None:
        yield Text(held.text_kind, _joined(record), held.is_copy)
    elif held.text_fields:
        text = _joined([record.get(name) for name in held.text_fields.split()])
        yield Text(
            held.text_kind, text, held.is_copy, ERROR if held.text_kind == ERROR else call_named_by(record)
        )


def with_whole_replies(records: Iterable[tuple[int, Json]]) -> Iterator[tuple[int, Json]]:
    """Yield numbered records with each reply joined into its first part. The other parts are left out."""
    held: list[tuple[int, Json]] = []
    step: object = None
    for line, record in records:
        event = as_dict(record.get("event"))
        is_part = event.get("type") == "content.part"
        named = (event.get("stepUuid"), event.get("turnId"), event.get("step"))
        if held and (named != step if is_part else record["type"] in (LOOP_EVENT, MESSAGE)):
            yield from _joined_records(held)
            held = []
        if is_part:
            step = named
        if is_part or held:
            held.append((line, record))
        else:
            yield line, record
    yield from _joined_records(held)


def _joined_records(records: list[tuple[int, Json]]) -> Iterator[tuple[int, Json]]:
    parts = [as_dict(as_dict(record.get("event")).get("part")) for _, record in records]
    whole = _joined_parts(parts)
    for place, (line, record) in enumerate(records):
        if place in whole:
            yield line, record | {"event": record["event"] | {"part": whole[place]}}
        elif not parts[place]:
            yield line, record


def _joined_parts(parts: list[Json]) -> dict[int, Json]:
    """Join all text parts into one and all thinking parts into another, keyed by the index of the first."""
    whole = {}
    for kind in ("text", "think"):
        shown = ((at, part) for at, part in enumerate(parts) if part.get("type") == kind)
        if texts := {
            at: text for at, part in shown if (text := as_text(part.get(kind))) and not part.get("hidden")
        }:
            whole[min(texts)] = {"type": kind, kind: "".join(texts.values())}
    return whole


def call_named_by(record: Json) -> str:
    holder = as_dict(record.get("info")) or record
    return as_text(holder.get("toolCallId") or holder.get("parentToolCallId"))


def result_of(record: Json) -> str:
    """The output, if the record is a tool's result."""
    if record["type"] == LOOP_EVENT:
        return text_of(as_dict(as_dict(record.get("event")).get("result")).get("output"))
    message = as_dict(record.get("message"))
    return text_of(message.get("content")) if message.get("role") == "tool" else ""


def _joined(value: object, *, every: bool = False) -> str:
    """The strings in a JSON value, a line each. With `every`, ids and numbers too."""
    found: list[str] = []
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if type(each) is str:
            found.append(each)
        elif type(each) is dict:
            waiting += [item for key, item in reversed(each.items()) if every or not _NOT_TEXT.match(key)]
        elif type(each) is list:
            waiting += reversed(each)
        elif every and type(each) in (int, float):
            found.append(str(each))
    return "\n".join(found)


def _loop_event(record: Json) -> Iterator[Text]:
    event = as_dict(record.get("event"))
    event_type, call_id = event.get("type"), as_text(event.get("toolCallId"))
    if event_type == "content.part":
        yield from _reply(as_dict(event.get("part")))
    elif event_type == "tool.call":
        yield _call(event, event.get("args"), call_id)
        display = as_dict(event.get("display"))
        unparsed = None if event.get("args") else event.get("argsRaw")
        yield from _display(CALL, display, [event.get("description"), unparsed], call_id)
        yield Text(CALL_ID, _joined([call_id, event.get("rawId")]), False, call_id)
    elif event_type == "tool.result":
        result = as_dict(event.get("result"))
        yield from _result(result, result.get("output"), call_id)


def _reply(part: Json) -> Iterator[Text]:
    if part.get("type") == "text":
        yield Text(REPLY, as_text(part.get("text")))
    elif not part.get("hidden"):
        yield Text(THINKING, as_text(part.get("think")))


def _call(call: Json, arguments: object, call_id: str) -> Text:
    return Text(CALL, _joined([call.get("name"), arguments], every=True), False, call_id)


def _display(kind: str, display: Json, others: list[object], call_id: str) -> Iterator[Text]:
    if plan := as_text(display.get("plan")):
        yield Text(PLAN, plan, True)
    shown = [value for key, value in display.items() if key not in ("plan", "kind", "language", "operation")]
    yield Text(kind, _joined([shown, others]), True, call_id)


def _result(holder: Json, output: object, call_id: str) -> Iterator[Text]:
    yield from _with_quoted_file(RESULT, text_of(output), call_id)
    if note := as_text(holder.get("note") or holder.get("message")):
        yield Text(RESULT, note, False, call_id)
    yield Text(CALL_ID, call_id, True, call_id)


def _with_quoted_file(kind: str, text: str, call_id: str = "") -> Iterator[Text]:
    quote = _QUOTES_A_FILE.search(text)
    yield Text(kind, text[: quote.end()] if quote else text, False, call_id)
    if quote:
        yield Text(PLAN if quote[1] else TASK_OUTPUT, text[quote.end() :], True)


def _message(message: Json) -> Iterator[Text]:
    role, content = message.get("role"), message.get("content")
    if role == "tool":
        yield from _result(message, content, as_text(message.get("toolCallId")))
    elif role == "assistant":
        for _, part in sorted(_joined_parts(parts_of(content)).items()):
            yield from _reply(part)
        for call in as_dicts(message.get("toolCalls")):
            named = as_dict(call.get("function")) or call
            call_id = as_text(call.get("id"))
            yield _call(named, parse_arguments(named.get("arguments")), call_id)
            yield Text(CALL_ID, call_id, False, call_id)
    else:
        yield from _input(content, origin_of(message))


def _input(content: object, origin: Json) -> Iterator[Text]:
    kind = "hook" if is_batch_hook(origin) else _INPUT_KINDS.get(origin["kind"], "prompt")
    text = "\n".join(as_text(part.get("text")) for part in parts_of(content))
    if kind == "notification":
        yield from _with_quoted_file(kind, text)
    else:
        yield Text(kind, shell_text(text) if kind == "shell" else text)


def _announced_input(record: Json) -> Iterator[Text]:
    texts = _input(record.get("input", record.get("content")), origin_of(record))
    return (Text(each.kind, each.text, True) for each in texts)


def _mirror(record: Json) -> Iterator[Text]:
    texts = _message(as_dict(as_dict(record.get("message")).get("message")))
    return (Text(RECORD, each.text, True) for each in texts if each.kind != CALL_ID)


def _compaction(record: Json) -> Iterator[Text]:
    yield Text("summary", summary_text(record.get("summary")))
    yield Text("summary", as_text(record.get("contextSummary")), True)


def _request(record: Json) -> Iterator[Text]:
    request = as_dict(record.get("request"))
    call_id = as_text(record.get("toolCallId") or request.get("toolCallId"))
    others = [request.get("action"), request.get("questions")]
    return _display(APPROVAL, as_dict(request.get("display")), others, call_id)


def _task(record: Json) -> Iterator[Text]:
    info = as_dict(record.get("info"))
    fields = ("description", "command", "stopReason", "resultSummary")
    yield Text("task", _joined([info.get(name) for name in fields]), True, call_named_by(record))
    yield Text(TASK_OUTPUT, as_text(record.get("outputTail")), True)


# Readers for the types whose texts need more than the catalogue's list of fields.
_READERS: dict[str, Callable[[Json], Iterator[Text]]] = {
    LOOP_EVENT: _loop_event,
    MESSAGE: lambda record: _message(as_dict(record.get("message"))),
    "turn.prompt": _announced_input,
    "turn.steer": _announced_input,
    "prompt.steered": _announced_input,
    "agent.message.appended": _mirror,
    "context.apply_compaction": _compaction,
    "interaction.request": _request,
    "task.started": _task,
    "task.terminated": _task,
}
