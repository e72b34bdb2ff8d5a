"""Chooses the records that make some turns of a journal into a valid journal with one branch."""

from collections.abc import Iterable, Iterator

from transcript.values import Json, as_dict, as_text

_UNDO_RECORDS = ("agent.switched", "context.undo", "context.undone")
_SETTINGS = (
    *("metadata", "forked", "profile.", "config.", "permission.set_mode", "llm.tools_snapshot"),
    *("tools.set_active_tools", "tools.reset_active_tools", "tools.settled"),
)


def excerpt_records(records: Iterable[tuple[Json, bool]]) -> Iterator[Json]:
    """Each record comes with whether it is in a chosen turn. Of the others, only settings are kept."""
    tracked: set[str] = set()
    for record, is_chosen in records:
        kind = record["type"]
        if kind in _UNDO_RECORDS or not (is_chosen or kind.startswith(_SETTINGS)):
            continue
        if kind == "file_history.tracked":
            tracked.add(as_text(record.get("path")))
        elif kind == "file_history.checkpoint":  # it can list files that only other turns wrote
            entries = as_dict(record.get("entries"))
            record = record | {"entries": {path: each for path, each in entries.items() if path in tracked}}
        yield record
