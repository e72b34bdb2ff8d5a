"""The fold: turns a journal's bytes into its tree. Cold loading and live following both use it."""

from collections.abc import Callable

from transcript.history.folds.calls import CallFold
from transcript.history.folds.facts import FactFold
from transcript.history.folds.interactions import InteractionFold
from transcript.history.folds.messages import MessageFold
from transcript.history.folds.prompts import PromptFold
from transcript.history.folds.steps import StepFold
from transcript.history.folds.turns import TurnFold
from transcript.history.folds.undo import UndoFold
from transcript.history.tree import Flaw, Tree
from transcript.values import END_OF_TIME, Json, as_dict, as_text, as_time
from transcript.wire.catalogue import LOOP_EVENT, MESSAGE, PLACEHOLDER
from transcript.wire.damage import Damage
from transcript.wire.generations import is_generation_4_header
from transcript.wire.lines import LineReader, Records
from transcript.wire.migrations import Protocol

FOLD_ERROR = "unread_record"

Handler = Callable[[Json, int, int], None]
"""Takes a record or loop event, its line and its time."""


def _both(first: Handler, second: Handler) -> Handler:
    def both(record: Json, line: int, time: int) -> None:
        first(record, line, time)
        second(record, line, time)

    return both


class Fold:
    """Turns a journal's bytes into its tree. `feed` it pieces of any size, and `pause` when they run out."""

    def __init__(self, agent_id: str = "main") -> None:
        tree = self.tree = Tree()
        self.reader = LineReader(self._damaged)
        self.protocol: Protocol | None = None
        self._agent_id = agent_id
        self._owner: str | None = None

        prompts = PromptFold(tree)
        turns = TurnFold(tree, prompts)
        steps = StepFold(tree, turns)
        calls = CallFold(tree, steps)
        messages = MessageFold(tree, turns, steps, calls, is_main=agent_id == "main")
        interactions = InteractionFold(tree, calls)
        undos = UndoFold(tree, turns, self.reader.numbering)
        facts = FactFold(tree)
        self._events: dict[str, Handler] = {
            "step.begin": steps.begin,
            "content.part": steps.part,
            "tool.call": calls.call,
            "tool.result": calls.result,
            "step.end": steps.end,
        }
        self._handlers: dict[str, Handler] = {
            MESSAGE: messages.message,
            PLACEHOLDER: self._placeholder,
            "agent.switched": undos.switched,
            "agent.turn.started": self._written_by(3),
            "auto_review.decision": interactions.reviewed,
            "config.update": facts.configured,
            "context.apply_compaction": facts.compacted,
            "context.clear": undos.cleared,
            "context.undo": undos.undo,
            "context.update_token_count": facts.counted,
            "environment.set_binding": _both(self._bound, calls.rewrites.located),
            "file_history.checkpoint": calls.sizes.checkpoint,
            "file_history.tracked": calls.sizes.tracked,
            "forked": _both(facts.forked, calls.rewrites.located),
            "full_compaction.begin": facts.compaction_begun,
            "full_compaction.cancel": facts.compaction_cancelled,
            "full_compaction.complete": facts.compaction_completed,
            "goal.clear": facts.goal_cleared,
            "goal.create": facts.goal_created,
            "goal.update": facts.goal_updated,
            "interaction.request": interactions.request,
            "interaction.resolved": interactions.resolved,
            "llm.request": steps.requested,
            "permission.record_approval_result": interactions.approval_result,
            "permission.set_mode": facts.permission,
            "plan.revision": facts.plan_revised,
            "plan_mode.cancel": facts.plan_left,
            "plan_mode.enter": facts.plan_entered,
            "plan_mode.exit": facts.plan_left,
            "profile.bind": _both(facts.configured, calls.rewrites.bound),
            "prompt.aborted": prompts.aborted,
            "prompt.accepted": self._written_by(2),
            "prompt.completed": prompts.completed,
            "prompt.steered": prompts.steered,
            "runtime.set_binding": self._written_by(2),
            "subagent.cancelled": calls.tasks.subagent_ended,
            "subagent.completed": calls.tasks.subagent_ended,
            "subagent.failed": calls.tasks.subagent_ended,
            "subagent.spawned": calls.tasks.spawned,
            "swarm_mode.enter": facts.swarm_entered,
            "swarm_mode.exit": facts.swarm_left,
            "task.started": calls.tasks.recorded,
            "task.terminated": calls.tasks.recorded,
            "tools.settled": self._written_by(4),
            "tools.update_store": facts.stored,
            "tower_mode.enter": facts.tower_switched,
            "tower_mode.exit": facts.tower_switched,
            "turn.cancel": turns.cancel,
            "turn.ended": turns.ended,
            "turn.prompt": messages.prompt,
            "turn.steer": messages.steer,
            "turn.step.interrupted": steps.interrupted,
            "turn.step.retrying": steps.retrying,
            "usage.record": steps.usage,
        }

    def feed(self, chunk: bytes) -> None:
        self._fold(self.reader.feed(chunk))

    def pause(self) -> None:
        self._fold(self.reader.pause())

    def _fold(self, records: Records) -> None:
        tree, events, handlers = self.tree, self._events, self._handlers
        lines_of, last_time = tree.lines_of, tree.last_time
        for line, record in records:
            try:
                protocol = self.protocol or self._read_header(record, line)
                time = record.get("time")
                if type(time) is not int or not 0 < time < END_OF_TIME:
                    time = as_time(time)
                if time:
                    last_time = time
                if record.get("agentId", self._owner) != self._owner and self._is_foreign(record, line):
                    continue
                kind = record["type"]
                if kind == LOOP_EVENT:
                    try:
                        event = record["event"]
                        handler = events[event["type"]]
                    except (LookupError, TypeError):
                        self._odd_event(as_dict(record.get("event")), line)
                    else:
                        handler(event, line, time)
                    continue
                lines_of.setdefault(kind, []).append(line)
                if kind in protocol.migrated_types:
                    record = protocol.migrate(record)
                    kind = record["type"]
                if kind in handlers:
                    handlers[kind](record, line, time)
            except Exception as error:  # a bug here must not lose the later records
                self._failed(line, error)
        tree.last_time = last_time
        tree.line = self.reader.line_count

    def _read_header(self, record: Json, line: int) -> Protocol:
        protocol = self.protocol = Protocol(record)
        if is_generation_4_header(protocol.header):
            self.tree.generation.add(line, 4)
        if warning := protocol.warning:
            self.tree.report(Flaw(line, *warning, severity="warning" if protocol.header else "info"))
        return protocol

    def _is_foreign(self, record: Json, line: int) -> bool:
        """Whether a record is another agent's. A journal may be a copy, so its first agent counts too."""
        agent_id = as_text(record["agentId"])
        if self._owner is None and agent_id:
            self._owner = agent_id
        if agent_id in ("", self._owner, self._agent_id):
            return False
        self.tree.report(Flaw(line, "foreign_record", f"a record of agent {agent_id[:40]} was skipped"))
        return True

    def _odd_event(self, event: Json, line: int) -> None:
        if name := as_text(event.get("type")):
            self.tree.lines_of.setdefault(f"{LOOP_EVENT}/{name}", []).append(line)
        else:
            self.tree.report_field(line, LOOP_EVENT, "event")

    def _written_by(self, generation: int) -> Handler:
        def note(record: Json, line: int, time: int) -> None:
            self.tree.generation.set(line, max(generation, self.tree.generation.now))

        return note

    def _bound(self, record: Json, line: int, time: int) -> None:
        """Detect generation 4 by its environment binding. A binding that `fork` wrote does not count."""
        fork = self.tree.lasting.latest(line)
        if not (fork and fork.line == self.tree.forked_line.now and fork.time == time):
            self.tree.generation.set(line, 4)

    def _failed(self, line: int, error: Exception) -> None:
        """Report a bug in the fold, without the error's message, which could hold session text."""
        from traceback import extract_tb

        frame = extract_tb(error.__traceback__)[-1]
        fault = f"{type(error).__name__} in {frame.name}, line {frame.lineno}"
        message = f"kimi-vis failed on this record and skipped it ({fault})"
        self.tree.report(Flaw(line, FOLD_ERROR, message), in_place=True)

    def _damaged(self, line: int, damage: Damage) -> None:
        self.tree.report(Flaw(line, damage.code, damage.message, "error", damage.unparsable), in_place=True)

    def _placeholder(self, record: Json, line: int, time: int) -> None:
        self.tree.report(
            Flaw(line, "repaired_line", "a record was lost here before a repair", "info"), in_place=True
        )
