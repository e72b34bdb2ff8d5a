"""Transcripts that ops are applied to: one for each agent of a session."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from transcript.stream.model import TABLES, Entity, Snapshot, item_id, turn_ordinal
from transcript.stream.ops import Op
from transcript.stream.pagination import newest_turns
from transcript.values import Json, as_int, present


class Gap(NamedTuple):
    """An `append` that does not fit the text held here. The consumer should refresh."""

    target: Json
    expected: int
    got: int


class Applied(NamedTuple):
    accepted: list[Op]
    """The ops that changed something."""
    gap: Gap | None


def _find(entities: list[Entity], key: str, wanted: str) -> int | None:
    """Return the index of an entity. The search starts at the end, where nearly all changes are."""
    return next((i for i in range(len(entities) - 1, -1, -1) if entities[i].get(key) == wanted), None)


def _put(entities: list[Entity], key: str, entity: Entity) -> list[Entity]:
    index = _find(entities, key, entity[key])
    return [*entities, entity] if index is None else [*entities[:index], entity, *entities[index + 1 :]]


class Transcript:
    """One agent's state. Entities are replaced, never changed, so earlier snapshots stay as they were."""

    def __init__(self, agent_id: str) -> None:
        self.agent_id = agent_id
        self.listeners: list[Callable[[str, list[Op]], None]] = []
        self._reset({"items": [], **{table: [] for table in TABLES.values()}, "meta": {}})

    def snapshot(self, tail_turns: int | None = None) -> Snapshot:
        tables = {table: list(self._tables[name].values()) for name, table in TABLES.items()}
        snapshot: Snapshot = {
            "items": [self._items[each] for each in self._order],
            **tables,
            "meta": self._meta,
        }
        if self._has_more_older:
            snapshot["hasMoreOlder"] = True
        return snapshot if tail_turns is None else newest_turns(snapshot, tail_turns)

    def apply(self, ops: Iterable[Op]) -> Applied:
        accepted, gap = [], None
        for op in ops:
            outcome = self._apply(op)
            if isinstance(outcome, Gap):
                gap = outcome
            elif outcome:
                accepted.append(op)
        for listener in self.listeners if accepted else []:
            listener(self.agent_id, accepted)
        return Applied(accepted, gap)

    def _apply(self, op: Op) -> bool | Gap:
        match op["op"].split("."):
            case ["reset"]:
                return self._reset(op["snapshot"])
            case ["turn", "upsert"]:
                return self._put_turn(op["turn"] | {"steps": self._turn(op["turn"]["turnId"])["steps"]})
            case ["step", "upsert"]:
                frames = self._step(op["turnId"], op["step"]["stepId"])["frames"]
                return self._put_step(op["turnId"], op["step"] | {"frames": frames})
            case ["frame", "upsert"]:
                return self._put_frame(op["turnId"], op["stepId"], op["frame"])
            case ["marker" | "taskref", "upsert"]:
                return self._put_item(op["item"], op.get("beforeTurn"))
            case [name, "upsert"] if name in TABLES:
                return self._put_entity(name, op[name])
            case ["append"]:
                return self._append(op["target"], op["offset"], op["text"])
            case ["meta", "merge"]:
                return self._merge_meta(op["meta"])
            case ["items", "remove"]:
                return self._remove(op["ids"])
        raise ValueError(f"unknown op: {op['op']}")

    def _reset(self, snapshot: Snapshot) -> bool:
        self._items = {item_id(item): item for item in snapshot["items"]}
        self._order = list(self._items)
        self._tables: dict[str, dict[str, Entity]] = {
            name: {entity[f"{name}Id"]: entity for entity in snapshot[table]}
            for name, table in TABLES.items()
        }
        self._meta: Json = snapshot["meta"]
        self._has_more_older = bool(snapshot.get("hasMoreOlder"))
        return True

    def _turn(self, turn_id: str) -> Entity:
        return self._items.get(turn_id) or {
            "kind": "turn",
            "turnId": turn_id,
            "ordinal": turn_ordinal(turn_id),
            "state": "running",
            "origin": {"kind": "other"},
            "steps": [],
        }

    def _step(self, turn_id: str, step_id: str) -> Entity:
        steps: list[Entity] = self._turn(turn_id)["steps"]
        if (index := _find(steps, "stepId", step_id)) is not None:
            return steps[index]
        ids = {"stepId": step_id, "turnId": turn_id, "ordinal": as_int(step_id.rpartition(".")[2]) or 0}
        return {"kind": "step", **ids, "state": "running", "frames": []}

    def _put_item(self, item: Entity, before_turn: int | None) -> bool:
        name = item_id(item)
        old = self._items.get(name)
        if old is None:
            self._order.insert(self._place_before(before_turn), name)
        self._items[name] = item
        return old != item

    def _place_before(self, ordinal: int | None) -> int:
        place = len(self._order)
        for index in reversed(range(place if ordinal is not None else 0)):
            item = self._items[self._order[index]]
            if item["kind"] == "turn":
                if item["ordinal"] < ordinal:
                    break
                place = index
        return place

    def _put_turn(self, turn: Entity) -> bool:
        return self._put_item(turn, turn["ordinal"] + 1)

    def _put_step(self, turn_id: str, step: Entity) -> bool:
        turn = self._turn(turn_id)
        steps = _put(turn["steps"], "stepId", step)
        if len(steps) > len(turn["steps"]):
            steps.sort(key=lambda each: each["ordinal"])
        return self._put_turn(turn | {"steps": steps})

    def _put_frame(self, turn_id: str, step_id: str, frame: Entity) -> bool:
        step = self._step(turn_id, step_id)
        return self._put_step(turn_id, step | {"frames": _put(step["frames"], "frameId", frame)})

    def _put_entity(self, name: str, entity: Entity) -> bool:
        table, key = self._tables[name], entity[f"{name}Id"]
        changed = table.get(key) != entity
        table[key] = entity
        return changed

    def _append(self, target: Json, offset: int, text: str) -> bool | Gap:
        if target["type"] == "task":
            field, entity = "outputTail", self._task(target["taskId"])
        else:
            frames = self._step(target["turnId"], target["stepId"])["frames"]
            index = _find(frames, "frameId", target["frameId"])
            if index is None or frames[index]["kind"] not in ("text", "thinking"):
                return Gap(target, 0, offset)
            field, entity = "text", frames[index]
        held = entity.get(field, "")
        if offset <= len(held) and held.startswith(text, offset):
            return False
        if offset > len(held) or not text.startswith(held[offset:]):
            return Gap(target, len(held), offset)
        grown = entity | {field: held[:offset] + text}
        if target["type"] == "task":
            return self._put_entity("task", grown)
        return self._put_frame(target["turnId"], target["stepId"], grown)

    def _task(self, task_id: str) -> Entity:
        skeleton = {"taskId": task_id, "kind": "other", "state": "running", "detached": False}
        return self._tables["task"].get(task_id, skeleton)

    def _merge_meta(self, change: Json) -> bool:
        old = self._meta
        for key in change.keys() & {"modes", "agent"}:
            if change[key]:
                change = change | {key: present(**old.get(key, {}) | change[key]) or None}
            elif change[key] == {}:
                change = change | {key: old.get(key)}
        self._meta = present(**old | change)
        return self._meta != old

    def _remove(self, ids: list[str]) -> bool:
        removed = [self._items.pop(name) for name in ids if name in self._items]
        if not removed:
            return False
        self._order = [name for name in self._order if name in self._items]
        calls = {
            frame["toolCallId"]
            for item in removed
            for step in item.get("steps", [])
            for frame in step["frames"]
            if frame["kind"] == "tool"
        }
        interactions = self._tables["interaction"].items()
        self._tables["interaction"] = {k: v for k, v in interactions if v.get("toolCallId") not in calls}
        return True


class SessionStore:
    """Each agent's transcript, made on demand, and the roster of agents."""

    def __init__(self) -> None:
        self.transcripts: dict[str, Transcript] = {}
        self.roster: dict[str, Entity] = {}
        self.roster_listeners: list[Callable[[list[Entity]], None]] = []

    def transcript(self, agent_id: str) -> Transcript:
        if agent_id not in self.transcripts:
            self.transcripts[agent_id] = Transcript(agent_id)
        return self.transcripts[agent_id]

    def describe(self, descriptor: Entity) -> None:
        self.roster[descriptor["agentId"]] = descriptor
        self._announce()

    def dispose(self, agent_id: str, at: str) -> None:
        if (descriptor := self.roster.get(agent_id)) and "disposedAt" not in descriptor:
            self.describe(descriptor | {"disposedAt": at})

    def remove(self, agent_id: str) -> None:
        self.transcripts.pop(agent_id, None)
        if self.roster.pop(agent_id, None):
            self._announce()

    def _announce(self) -> None:
        for listener in self.roster_listeners:
            listener(list(self.roster.values()))
