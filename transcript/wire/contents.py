"""Reads the calls, results and files out of one record of any generation, without a fold.

A journal repeats most of these in several records. Every copy is reported, as masking must see them all.
"""

from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

from transcript.values import Json, as_dict, as_dicts, as_text
from transcript.wire.catalogue import LOOP_EVENT, MESSAGE
from transcript.wire.messages import origin_of, parse_arguments, shell_text, text_of, without_tags


class RecordedCall(NamedTuple):
    call_id: str
    forms: tuple[object, ...]
    """Its arguments, its `display`, or both."""


class RecordedResult(NamedTuple):
    call_id: str
    fields: Json

    @property
    def output(self) -> str:
        return text_of(self.fields.get("output", self.fields.get("content")))

    @property
    def is_error(self) -> bool:
        return bool(self.fields.get("isError"))


class RecordedShell(NamedTuple):
    """A `!` command that the user typed, or its standard output."""

    text: str
    is_command: bool


class RecordedTask(NamedTuple):
    task_id: str
    info: Json
    output_tail: str


class RecordedFile(NamedTuple):
    """An entry of the file history. `backup` is relative to the agent's folder."""

    path: str
    content_hash: str
    backup: str


def contents_of(
    record: Json,
) -> Iterator[RecordedCall | RecordedResult | RecordedShell | RecordedTask | RecordedFile]:
    if event := tool_event(record):
        yield event
    elif message := as_dict(record.get("message")):
        yield from _in_message(as_dict(message.get("message")) or message)
    elif request := as_dict(record.get("request")):
        yield RecordedCall(as_text(record.get("toolCallId")), (request.get("display"),))
    elif info := as_dict(record.get("info")):
        yield RecordedTask(as_text(info.get("taskId")), info, as_text(record.get("outputTail")))
    elif record["type"].startswith("file_history."):
        entries = as_dict(record.get("entries")) or {as_text(record.get("path")): record.get("entry")}
        for path, entry in zip(entries, map(as_dict, entries.values()), strict=True):
            yield RecordedFile(path, as_text(entry.get("contentHash")), as_text(entry.get("key")))


def tool_event(record: Json) -> RecordedCall | RecordedResult | None:
    """The call or result of a loop event. Their copies in other records give None."""
    event = as_dict(record.get("event")) if record["type"] == LOOP_EVENT else {}
    if event.get("type") == "tool.call":
        return RecordedCall(as_text(event.get("toolCallId")), (event.get("args"), event.get("display")))
    if event.get("type") == "tool.result":
        return RecordedResult(as_text(event.get("toolCallId")), as_dict(event.get("result")))
    return None


def reply_part(record: Json) -> Json:
    """The part of a reply that the record holds, or an empty object."""
    event = record.get("event")
    return as_dict(event["part"]) if type(event) is dict and "part" in event else {}


def is_conversation(record: Json) -> bool:
    return record["type"] in (LOOP_EVENT, MESSAGE)


def _in_message(message: Json) -> Iterator[RecordedCall | RecordedResult | RecordedShell]:
    if message.get("role") == "tool":
        yield RecordedResult(as_text(message.get("toolCallId")), message)
    elif (origin := origin_of(message))["kind"] == "shell_command":
        text = text_of(message.get("content"))
        if origin.get("phase") == "input":
            yield RecordedShell(shell_text(text), is_command=True)
        else:
            yield RecordedShell(unescape(without_tags(text.partition("<bash-stderr>")[0])), is_command=False)
    else:
        for call in as_dicts(message.get("toolCalls")):
            named = as_dict(call.get("function")) or call
            yield RecordedCall(as_text(call.get("id")), (parse_arguments(named.get("arguments")),))
