"""The operations that change a transcript. Applying one twice is the same as applying it once."""

from collections.abc import Iterator

from transcript.stream.model import TABLES, Entity, Snapshot
from transcript.values import Json, present

Op = Json


def _without(entity: Entity, key: str) -> Entity:
    return {name: value for name, value in entity.items() if name != key}


def reset(agent_id: str, snapshot: Snapshot) -> Op:
    return {"op": "reset", "agentId": agent_id, "snapshot": snapshot}


def upsert_turn(turn: Entity) -> Op:
    return {"op": "turn.upsert", "turn": _without(turn, "steps")}


def upsert_step(step: Entity) -> Op:
    return {"op": "step.upsert", "turnId": step["turnId"], "step": _without(step, "frames")}


def upsert_frame(step: Entity, frame: Entity) -> Op:
    return {"op": "frame.upsert", "turnId": step["turnId"], "stepId": step["stepId"], "frame": frame}


def upsert_aside(item: Entity, before_turn: int | None = None) -> Op:
    """A marker or a taskref."""
    return present(op=f"{item['kind']}.upsert", item=item, beforeTurn=before_turn)


def upsert(name: str, entity: Entity) -> Op:
    """A task, interaction, attachment, todo or prompt."""
    return {"op": f"{name}.upsert", name: entity}


def append_to_task(task_id: str, offset: int, text: str) -> Op:
    """The op that extends a task's output. Offsets count code points."""
    return {"op": "append", "target": {"type": "task", "taskId": task_id}, "offset": offset, "text": text}


def append_to_frame(step: Entity, frame_id: str, offset: int, text: str) -> Op:
    target = {"type": "frame", "turnId": step["turnId"], "stepId": step["stepId"], "frameId": frame_id}
    return {"op": "append", "target": target, "offset": offset, "text": text}


def merge_meta(meta: Json) -> Op:
    return {"op": "meta.merge", "meta": meta}


def remove_items(ids: list[str]) -> Op:
    return {"op": "items.remove", "ids": ids}


def step_ops(step: Entity) -> Iterator[Op]:
    yield upsert_step(step)
    for frame in step["frames"]:
        yield upsert_frame(step, frame)


def item_ops(item: Entity, before_turn: int | None = None) -> Iterator[Op]:
    if item["kind"] != "turn":
        yield upsert_aside(item, before_turn)
        return
    yield upsert_turn(item)
    for step in item["steps"]:
        yield from step_ops(step)


def snapshot_ops(snapshot: Snapshot) -> Iterator[Op]:
    """The ops that build this snapshot, also in a store that already has later turns."""
    ordinals = [item["ordinal"] for item in snapshot["items"] if item["kind"] == "turn"]
    upcoming = iter([*ordinals, ordinals[-1] + 1] if ordinals else [])
    next_turn = next(upcoming, None)
    for item in snapshot["items"]:
        yield from item_ops(item, next_turn)
        if item["kind"] == "turn":
            next_turn = next(upcoming)
    for name, table in TABLES.items():
        for entity in snapshot[table]:
            yield upsert(name, entity)
    yield merge_meta(snapshot["meta"])
