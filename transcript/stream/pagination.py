"""Paging a timeline by turns. A turn brings the markers and taskrefs that follow it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from transcript.stream.model import Entity, Snapshot, turn_ordinal

T = TypeVar("T")
TURN_CURSOR = r"t?[0-9]{1,15}"


class PageQuery(NamedTuple):
    size: int | None = None
    """In turns; None for all of them."""
    before_turn: str | None = None
    after_turn: str | None = None


def entity_ordinal(item: Entity) -> int | None:
    return item["ordinal"] if item["kind"] == "turn" else None


def paginate(
    items: Sequence[T], query: PageQuery, ordinal_of: Callable[[T], int | None]
) -> tuple[list[T], bool]:
    """The page, oldest first, and whether more turns lie in the direction of paging."""
    if query.before_turn is not None and query.after_turn is not None:
        raise ValueError("a page comes before a turn or after one, not both")
    turns = [
        (index, ordinal) for index, item in enumerate(items) if (ordinal := ordinal_of(item)) is not None
    ]
    starts = [index for index, _ in turns] + [len(items)]
    size = len(turns) if query.size is None else max(query.size, 1)
    if query.after_turn is not None:
        cursor = turn_ordinal(query.after_turn)
        first = sum(ordinal <= cursor for _, ordinal in turns)
        stop = min(first + size, len(turns))
        return list(items[starts[first] : starts[stop]]), stop < len(turns)
    stop = len(turns)
    if query.before_turn is not None:
        cursor = turn_ordinal(query.before_turn)
        stop = sum(ordinal < cursor for _, ordinal in turns)
    first = max(stop - size, 0)
    return list(items[starts[first] if first else 0 : starts[stop]]), first > 0


def newest_turns(snapshot: Snapshot, count: int) -> Snapshot:
    """The snapshot with only its last turns, if it has more than that."""
    items, has_more = paginate(snapshot["items"], PageQuery(count), entity_ordinal)
    if not count and any(item["kind"] == "turn" for item in items):
        items, has_more = [], True
    return snapshot | {"items": items, "hasMoreOlder": True} if has_more else snapshot
