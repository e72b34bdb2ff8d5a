"""The transcript model. Entities are plain JSON objects; `docs/api.md` lists their fields.

In process an entity holds a `Body` under the key `body`, in place of its bulky fields. `serialise`
reads those in.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from transcript.values import Json, as_int

Entity = Json
Snapshot = Json
"""`items`, `meta`, and a list for each of the `TABLES`."""

TODO_ID = "todo"
ID_KEYS = {"turn": "turnId", "marker": "markerId", "taskref": "refId"}
TABLES = {
    "task": "tasks",
    "interaction": "interactions",
    "attachment": "attachments",
    "todo": "todos",
    "prompt": "prompts",
}
_PLAIN = frozenset((str, int, bool))


class Body(NamedTuple):
    """Fields that stay in the journal until they are wanted. Equal bodies give equal fields."""

    read: Callable[..., Json]
    where: tuple[Any, ...]


def turn_ordinal(turn: str) -> int:
    """An id that cannot be parsed counts as 0."""
    return as_int(turn.removeprefix("t")) or 0


def item_id(item: Entity) -> str:
    return str(item[ID_KEYS[item["kind"]]])


def pending_interactions(snapshot: Snapshot) -> list[str]:
    return [each["interactionId"] for each in snapshot["interactions"] if each["state"] == "pending"]


def serialise(value: Any, source: Any) -> Any:
    """An entity, op, event, snapshot or page as pure JSON, with each `Body` read from the source."""
    if type(value) is list:
        return [serialise(each, source) for each in value]
    if type(value) is not dict:
        return value
    filled = value.copy()
    for key, each in value.items():
        if type(each) in _PLAIN:
            continue
        if type(each) is Body:
            del filled[key]
            filled.update(each.read(source, *each.where))
        else:
            filled[key] = serialise(each, source)
    return filled


def serialise_lazily(snapshot: Snapshot, source: Any) -> Json:
    """Serialise a snapshot or page. Its `items` become an iterator, so only one item's text is in memory."""
    items = (serialise(item, source) for item in snapshot["items"])
    return {**serialise(snapshot | {"items": []}, source), "items": items}
