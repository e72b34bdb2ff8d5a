"""The ops that lead from one view of a tree to a later one.

Both are projections of the same tree, so a live client ends where a cold rebuild does. Only what
their delta names is projected.
"""

from collections.abc import Iterator

from transcript.differences import differing_keys, shared_start
from transcript.history.delta import Delta
from transcript.history.nodes import Call, Interaction, Item, Marker, Step, Turn
from transcript.history.view import View
from transcript.stream import entities, ops
from transcript.stream.meta import meta_of
from transcript.stream.model import Entity
from transcript.stream.ops import Op


class _Inexpressible(Exception):
    """Raised for a change that no op can express."""


def changes(old: View, new: View) -> list[Op] | None:
    """The ops from one view to a later one; None if only a reset can say what changed."""
    try:
        return list(_Changes(Delta(old, new)).ops()) if old.tree is new.tree else None
    except _Inexpressible:
        return None


def _header(step: Entity) -> Entity:
    return step | {"frames": None}


class _Changes:
    def __init__(self, delta: Delta) -> None:
        self._delta = delta
        self._old, self._new = delta.old, delta.new
        self._removed_calls: set[str] = set()

    def ops(self) -> Iterator[Op]:
        yield from self._items()
        yield from self._tasks()
        yield from self._interactions()
        yield from self._prompts()
        for attachment in self._new.tree.attachments.between(self._old.at, self._new.at):
            yield ops.upsert("attachment", entities.attachment(attachment))
        if (todos := entities.todos(self._new)) != entities.todos(self._old):
            yield ops.upsert("todo", todos[0])
        yield from self._meta()

    def _items(self) -> Iterator[Op]:
        old, new = self._old, self._new
        updates: dict[Item, list[Op] | None] = {
            turn: self._turn_update(turn, steps)
            for turn, steps in self._delta.turns.items()
            if self._on_both(turn.shown_line)
        }
        for marker in self._delta.revised(Marker):
            if marker.line <= old.at and marker.line in new.chain:
                updates[marker] = [ops.upsert_aside(entities.item(new, marker))]
        reshaped = [item for item, update in updates.items() if update is None]
        removed, added = self._replaced_items(reshaped)
        if removed:
            steps = (step for item in removed if isinstance(item, Turn) for step in old.steps(item))
            frames = (frame for step in steps for frame in entities.frame_nodes(old, step))
            self._removed_calls = {frame.id for frame in frames if isinstance(frame, Call)}
            ids = [entities.item_id(old, item) for item in removed]
            added_ids = [entities.item_id(new, item) for item in added]
            # If an item comes back, those after it are removed too, so the batch can be applied twice.
            returning = not set(ids).isdisjoint(added_ids)
            yield ops.remove_items(list(dict.fromkeys(ids + added_ids)) if returning else ids)
        gone = set(removed)
        for item, update in updates.items():
            yield from update if update and item not in gone else []
        for item in added:
            yield from ops.item_ops(entities.item(new, item))

    def _replaced_items(self, reshaped: list[Item]) -> tuple[list[Item], list[Item]]:
        """Return the items to remove and to add.

        Ops only append, so all after the first difference is replaced.
        """
        old, new = self._old, self._new
        torn = old.surroundings.torn_tail or new.surroundings.torn_tail
        if old.branch is new.branch and not reshaped and not torn:
            return [], self._delta.added
        kept = min([shared_start(old.items, new.items), *map(old.items.index, reshaped)])
        return old.items[kept:], new.items[kept:]

    def _on_both(self, line: int) -> bool:
        old, new = self._old, self._new
        return new.branch.line <= line <= old.at or (line in old.chain and line in new.chain)

    def _turn_update(self, turn: Turn, suspects: list[Step]) -> list[Op] | None:
        """Return a turn's ops, or None if it lost something or changed its id, which an upsert cannot
        express.
        """
        old, new = self._old, self._new
        old_steps, new_steps = old.steps(turn), new.steps(turn)
        if old.ordinal(turn) != new.ordinal(turn) or new_steps[: len(old_steps)] != old_steps:
            return None
        header = entities.turn(new, turn)
        update = [ops.upsert_turn(header)] if header != entities.turn(old, turn) else []
        is_cut = new.last_line_of(turn) < old.last_line_of(turn)
        for step in old_steps if is_cut else dict.fromkeys([*suspects, *old_steps[-1:]]):
            if step.line > old.last_line_of(turn):
                continue
            old_frames = entities.frame_nodes(old, step)
            if entities.frame_nodes(new, step)[: len(old_frames)] != old_frames:
                return None
            before, after = entities.step(old, step), entities.step(new, step)
            if _header(before) != _header(after):
                update.append(ops.upsert_step(after))
            update += [
                ops.upsert_frame(after, each) for each in after["frames"] if each not in before["frames"]
            ]
        for step in new_steps[len(old_steps) :]:
            update += ops.step_ops(entities.step(new, step))
        return update

    def _tasks(self) -> Iterator[Op]:
        old, new = self._old, self._new
        before, after = old.surroundings, new.surroundings
        if before.task_fields != after.task_fields or before.unrecorded_tasks or after.unrecorded_tasks:
            ids = [task.id for task in old.tasks]
            if shared_start(ids, [task.id for task in new.tasks]) < len(ids):
                raise _Inexpressible
        for task in self._delta.tasks:
            was = entities.task(old, task) if old.has(task.line) or task in before.unrecorded_tasks else None
            yield from self._task_ops(was, entities.task(new, task))

    @staticmethod
    def _task_ops(was: Entity | None, task: Entity) -> Iterator[Op]:
        if was == task:
            return
        if was and was | {"outputTail": ""} == task | {"outputTail": ""}:
            held, output = was["outputTail"], task["outputTail"]
            if output.startswith(held):
                yield ops.append_to_task(task["taskId"], len(held), output[len(held) :])
                return
        yield ops.upsert("task", task)

    def _interactions(self) -> Iterator[Op]:
        old, new = self._old, self._new
        lost: list[Interaction] = []
        if self._removed_calls or old.branch is not new.branch:
            left = [
                each for each in old.interactions if not each.call or each.call.id not in self._removed_calls
            ]
            if shared_start(left, new.interactions) < len(left):
                raise _Inexpressible
            lost = new.interactions[len(left) :]
            if any(each.call and not new.has(each.call.call_line) for each in lost[1:]):
                raise _Inexpressible  # it belongs to no frame, so a second removal would change the order
        for each in sorted(dict.fromkeys([*self._delta.interactions, *lost]), key=lambda each: each.line):
            if each.call and each.line < new.branch.line and each.line not in new.chain:
                continue
            entity = entities.interaction(new, each)
            if each.line > old.at or each in lost or entity != entities.interaction(old, each):
                yield ops.upsert("interaction", entity)

    def _prompts(self) -> Iterator[Op]:
        old, new = self._old, self._new
        for prompt in sorted(dict.fromkeys(self._delta.prompts), key=lambda each: each.line):
            entity = entities.prompt(new, prompt)
            if prompt.line > old.at or entity != entities.prompt(old, prompt):
                yield ops.upsert("prompt", entity)

    def _meta(self) -> Iterator[Op]:
        old, new = meta_of(self._old), meta_of(self._new)
        if old["agent"].keys() - new["agent"].keys():
            raise _Inexpressible
        change = {key: new.get(key) for key in differing_keys(old, new)}
        for nested in change.keys() & {"modes", "agent"}:
            before, after = old.get(nested, {}), new.get(nested, {})
            change[nested] = {key: after.get(key) for key in differing_keys(before, after)}
        if change:
            yield ops.merge_meta(change)
