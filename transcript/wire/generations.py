"""Recognising the newest generation of Kimi Code without a fold."""

from collections.abc import Iterable

from transcript.values import Json, present


def is_generation_4_header(header: Json) -> bool:
    return "min_protocol_version" in header


def header_of_generation(generation: int, created_at: int) -> Json:
    """The first record of a journal, as that generation writes it."""
    return present(
        type="metadata",
        protocol_version="1.4" if generation == 1 else "1.5",
        created_at=created_at,
        min_protocol_version="1.5" if generation == 4 else None,
    )


def leaves_presence_files(header: Json, newest_first: Iterable[Json]) -> bool:
    """Whether the release keeps presence files. It gives `Tree`'s answer from the two ends of a journal."""
    for record in newest_first:
        if record["type"] == "turn.prompt":
            return "trigger" in record
        if record["type"] == "tools.settled" or "modelSteps" in record:
            return True
    return is_generation_4_header(header)
