"""Finds the paths that Write and Edit calls name, in single records and without a fold."""

from collections.abc import Iterator

from transcript.values import Json, as_dict, as_dicts, as_text
from transcript.wire.messages import parse_arguments

_TOOLS = ("Write", "Edit")
WRITE_CLUES = tuple(f'"{name}"'.encode() for name in _TOOLS)
"""A line without any of these has no such call."""


def written_paths(record: Json) -> Iterator[str]:
    """Yield each path as it was resolved if the record has that, or else as the model typed it."""
    event = as_dict(record.get("event"))
    if event.get("name") in _TOOLS:
        resolved = as_text(as_dict(event.get("display")).get("path"))
        yield resolved or as_text(as_dict(event.get("args")).get("path"))
    for stored in as_dicts(as_dict(record.get("message")).get("toolCalls")):
        call = as_dict(stored.get("function")) or stored
        if call.get("name") in _TOOLS:
            yield as_text(as_dict(parse_arguments(call.get("arguments"))).get("path"))
