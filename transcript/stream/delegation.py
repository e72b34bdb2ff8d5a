"""A turn's `subagentUsage`, the one field that other agents' journals decide."""

from bisect import bisect_left
from collections.abc import Iterable, Set
from itertools import pairwise
from typing import Protocol

from transcript.history.nodes import Turn
from transcript.history.view import View
from transcript.stream import ops
from transcript.stream.model import Entity
from transcript.stream.ops import Op
from transcript.usage import Usage


class Subagents(Protocol):
    """What a session knows of the work that its agents gave each other, at present."""

    def usage(self, agent_id: str, turn: Turn) -> Usage: ...
    def lineage(self, agent_id: str) -> list[str]:
        """An agent, the one that gave it work, and so on."""

    def turns_affected(self, agent_id: str, moved: Set[str], since: int) -> Iterable[Turn]:
        """Return an agent's turns whose subagents have changed, or were given work again after a line."""


def with_subagent_usage(turn: Entity, usage: Usage) -> Entity:
    from transcript.stream import entities  # the app never needs them

    return turn | {"subagentUsage": entities.turn_tokens(usage)} if any(usage) else turn


class SubagentUsageTracker:
    """Puts the field into the turns of snapshots and ops, and sends a turn again when it has changed."""

    def __init__(self, subagents: Subagents) -> None:
        self._subagents = subagents
        self._moved: dict[str, set[str]] = {}
        """For each agent whose stream has been read, its subagents that have changed since."""
        self._sent: dict[str, dict[int, Usage]] = {}
        """The usage last sent, by agent and line of the turn."""

    def note_move(self, agent_id: str) -> list[str]:
        """Note that an agent changed.

        Return its ancestors whose streams have been read: their turns may change.
        """
        if not self._moved:
            return []
        line = self._subagents.lineage(agent_id)
        for child, parent in pairwise(line):
            self._moved.get(parent, set()).add(child)
        return [name for name in line[1:] if name in self._moved]

    def items(self, agent_id: str, view: View, items: list[Entity]) -> list[Entity]:
        """Add the field to the turns of a reset."""
        return [self._completed(agent_id, view, item) if item["kind"] == "turn" else item for item in items]

    def ops(self, agent_id: str, old: View, new: View, changes: list[Op]) -> list[Op]:
        from transcript.stream import entities

        moved, self._moved[agent_id] = self._moved.get(agent_id, set()), set()
        done = [
            ops.upsert_turn(self._completed(agent_id, new, op["turn"])) if op["op"] == "turn.upsert" else op
            for op in changes
        ]
        since = old.last_turn.line if old.last_turn and old is not new else old.at
        sent = self._sent.setdefault(agent_id, {})
        for turn in self._subagents.turns_affected(agent_id, moved, since):
            if turn.shown_line in new.chain and sent.get(turn.line) != self._subagents.usage(agent_id, turn):
                done.append(ops.upsert_turn(self._completed(agent_id, new, entities.turn(new, turn))))
        return done

    def _completed(self, agent_id: str, view: View, entity: Entity) -> Entity:
        turns = view.tree.turns.values
        turn = turns[bisect_left(turns, entity["line"], key=lambda each: each.line)]
        usage = self._sent.setdefault(agent_id, {})[turn.line] = self._subagents.usage(agent_id, turn)
        return with_subagent_usage(entity, usage)
