"""Delivering each agent's ops to subscribers, at the grades they asked for."""

from collections.abc import Callable, Mapping

from transcript.history.view import View
from transcript.stream.delegation import Subagents, SubagentUsageTracker
from transcript.stream.grades import EVERY_AGENT, Grade, filter_ops, grade_of, is_raised
from transcript.stream.sequencing import Batch, CatchUp, Sequencer
from transcript.values import Json

Event = Json
"""`{type: "transcript.reset", agent_id, seq, snapshot, has_more_older}` or
`{type: "transcript.ops", agent_id, seq, ops}`."""
Listener = Callable[[Event], None]


class Stream:
    """The batches and subscribers of a session. Threads that share it hold one lock."""

    def __init__(self, subagents: Subagents) -> None:
        self.delegation = SubagentUsageTracker(subagents)
        self.subscriptions: list[Subscription] = []
        self.sequencers: dict[str, Sequencer] = {}
        self.views: dict[str, View] = {}
        """Each agent's present."""
        self._counted: dict[str, View] = {}
        """The view that each agent's batches lead to. It lags behind while nobody reads them."""

    def advance(self, agent_id: str, view: View) -> None:
        """Set an agent's latest view. Ops are computed only if somebody follows the agent."""
        old, self.views[agent_id] = self.views.get(agent_id), view
        ancestors = self.delegation.note_move(agent_id)
        if old is None:
            self._counted[agent_id], self.sequencers[agent_id] = view, Sequencer()
            self._reset(agent_id)
        elif self._is_followed(agent_id) or old.tree is not view.tree:  # release a replaced tree at once
            self.seq(agent_id)
        for above in filter(self._is_followed, ancestors):
            self.seq(above)

    def seq(self, agent_id: str) -> int:
        """Return the number of the agent's latest batch, after making and sending it if it is due."""
        from transcript.stream.changes import changes  # the app never needs them

        old, new, sequencer = self._counted[agent_id], self.views[agent_id], self.sequencers[agent_id]
        self._counted[agent_id] = new
        ops = [] if old is new else changes(old, new)
        if ops is None:
            sequencer.skip()
            self._reset(agent_id)
        elif ops := self.delegation.ops(agent_id, old, new, ops):
            batch = sequencer.add(ops)
            for subscription in list(self.subscriptions):
                subscription.deliver(agent_id, batch)
        return sequencer.seq

    def catch_up(self, agent_id: str, since: int) -> CatchUp:
        self.seq(agent_id)
        return self.sequencers[agent_id].since(since)

    def subscribe(
        self,
        listener: Listener,
        grades: Mapping[str, Grade],
        *,
        since: Mapping[str, int] | None = None,
        tail_turns: int | None = 0,
    ) -> "Subscription":
        """Add a listener. A reset brings `tail_turns` turns, or all for None; the rest can be paged in."""
        subscription = Subscription(self, listener, tail_turns)
        subscription.set_grades(grades, since=since)
        return subscription

    def _is_followed(self, agent_id: str) -> bool:
        return any(grade_of(each.grades, agent_id) != "off" for each in self.subscriptions)

    def _reset(self, agent_id: str) -> None:
        for subscription in list(self.subscriptions):
            subscription.refresh(agent_id)


class Subscription:
    def __init__(self, stream: Stream, listener: Listener, tail_turns: int | None) -> None:
        self.grades: dict[str, Grade] = {}
        self._stream = stream
        self._listener = listener
        self._tail_turns = tail_turns

    def set_grades(self, grades: Mapping[str, Grade], *, since: Mapping[str, int] | None = None) -> None:
        """Change the grades.

        A higher grade brings a reset, or the missed batches if all since `since` are kept.
        """
        old, agent_ids = self.grades, list(self._stream.views)
        raised = [each for each in agent_ids if is_raised(grade_of(old, each), grade_of(grades, each))]
        for agent_id in raised:
            self._stream.seq(agent_id)  # a batch that is due must not reach it before its reset
        self.grades = dict(grades)
        others = [each for each in self._stream.subscriptions if each is not self]
        wanted = any(grade != "off" for grade in grades.values())
        self._stream.subscriptions = [*others, self] if wanted else others
        for agent_id in raised:
            self._bring_up_to_date(agent_id, since or {})

    def detach(self, agent_id: str) -> None:
        grades = {name: grade for name, grade in self.grades.items() if name != agent_id}
        self.set_grades(grades if agent_id == EVERY_AGENT else grades | {agent_id: "off"})

    def close(self) -> None:
        self.set_grades({})

    def refresh(self, agent_id: str) -> None:
        if (grade := grade_of(self.grades, agent_id)) != "off":
            from transcript.stream import entities

            seq, view = self._stream.seq(agent_id), self._stream.views[agent_id]
            snapshot = entities.snapshot(view, self._tail_turns, with_steps=grade != "turn")
            snapshot["items"] = self._stream.delegation.items(agent_id, view, snapshot["items"])
            more = bool(snapshot.get("hasMoreOlder"))
            event = {"agent_id": agent_id, "seq": seq, "snapshot": snapshot, "has_more_older": more}
            self._listener({"type": "transcript.reset", **event})

    def deliver(self, agent_id: str, batch: Batch) -> None:
        if ops := filter_ops(batch.ops, grade_of(self.grades, agent_id)):
            self._listener({"type": "transcript.ops", "agent_id": agent_id, "seq": batch.seq, "ops": ops})

    def _bring_up_to_date(self, agent_id: str, since: Mapping[str, int]) -> None:
        cursor = since.get(agent_id, since.get(EVERY_AGENT))
        missed = None if cursor is None else self._stream.catch_up(agent_id, cursor)
        if missed is None or not missed.complete:
            self.refresh(agent_id)
            return
        for batch in missed.batches:
            self.deliver(agent_id, batch)
