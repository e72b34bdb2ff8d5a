"""The flat history that a resumed session redraws. It follows the branch tree and reads no clock."""

from collections.abc import Iterable
from heapq import merge
from typing import NamedTuple

from transcript.context.conversation import MessageList, StoredMessage, text_message
from transcript.context.restorable import restorable
from transcript.history.bodies import Bodies
from transcript.history.tree import Goal
from transcript.history.view import View
from transcript.values import Json, as_dict, as_text, as_time, present
from transcript.wire.catalogue import LOOP_EVENT, MESSAGE

_PLAN_MODE = ("plan_mode.enter", "plan_mode.exit", "plan_mode.cancel")
_NEVER_UNDONE = (
    "forked",
    "full_compaction.begin",
    "full_compaction.cancel",
    "goal.create",
    "goal.update",
    "permission.record_approval_result",
    "permission.set_mode",
)
_COMPACTION_RESULT = (
    "contextSummary",
    "tokensBefore",
    "tokensAfter",
    "keptUserMessageCount",
    "keptHeadUserMessageCount",
    "droppedCount",
)
_GOAL_FORKED = (
    "<system-reminder>\nThe goal of the session that this was forked from is cleared.\n</system-reminder>"
)


class ReplayEvent(NamedTuple):
    """A replay entry that is not a message."""

    type: str
    line: int
    time: int
    fields: Json


class Replay(NamedTuple):
    entries: list[StoredMessage | ReplayEvent]
    tool_store: Json


def replay(view: View, bodies: Bodies) -> Replay:
    surviving = [*_NEVER_UNDONE]
    if view.generation < 4:
        surviving.append("config.update")
    if view.generation == 1:
        surviving += [*_PLAN_MODE, "tools.update_store"]
    fold, time = _ReplayFold(view, bodies), 0
    for line, record in restorable(view, bodies, surviving):
        time = as_time(record.get("time", record.get("created_at"))) or time
        fold.take(record, line, time)
    kinds: tuple[Iterable[StoredMessage | ReplayEvent], ...] = fold.conversation.messages(view), fold.events
    return Replay(list(merge(*kinds, key=lambda entry: entry.line)), fold.tool_store)


def entry_json(entry: StoredMessage | ReplayEvent) -> Json:
    place = {"time": entry.time, "line": int(entry.line)}
    if isinstance(entry, StoredMessage):
        return {"type": "message", **place, "message": entry.message}
    return {"type": entry.type, **place, **entry.fields}


def _picked(record: Json, *names: str) -> Json:
    return {name: record[name] for name in names if name in record}


class _ReplayFold:
    def __init__(self, view: View, bodies: Bodies) -> None:
        self.conversation = MessageList(view.tree, view.generation, for_replay=True)
        self.events: list[ReplayEvent] = []
        self.tool_store: Json = {}
        self._bodies = bodies
        self._goal = view.tree.goal

    def take(self, record: Json, line: int, time: int) -> None:
        kind = record["type"]
        if kind == LOOP_EVENT:
            self.conversation.loop_event(as_dict(record.get("event")), line, time)
        elif kind == MESSAGE and (message := as_dict(record.get("message"))):
            self.conversation.append(message, line, time)
        elif kind == "context.clear":
            self.conversation.settle()
        elif kind == "context.apply_compaction":
            summary, count = self._bodies.compaction_summary(line), record.get("count")
            result = present(summary=summary, compactedCount=record.get("compactedCount", count))
            self._end_compaction(result | _picked(record, *_COMPACTION_RESULT))
        elif kind == "full_compaction.cancel":
            self._end_compaction("cancelled")
        elif kind == "tools.update_store" and (key := as_text(record.get("key"))):
            self.tool_store[key] = record.get("value")
        elif kind == "forked" and self._goal.at(line - 1):
            origin = {"kind": "system_trigger", "name": "goal_fork_cleared"}
            self.conversation.append(text_message("user", _GOAL_FORKED, origin=origin), line, time)
        elif event := self._event(kind, record, line):
            self.events.append(ReplayEvent(event[0], line, time, event[1]))

    def _event(self, kind: str, record: Json, line: int) -> tuple[str, Json] | None:
        if kind in _PLAN_MODE:
            return "plan_updated", {"enabled": kind == "plan_mode.enter"}
        match kind:
            case "full_compaction.begin":
                return "compaction", _picked(record, "instruction")
            case "config.update":
                level = present(thinkingLevel=record.get("thinkingEffort", record.get("thinkingLevel")))
                config = _picked(record, "modelAlias", "profileName", "systemPrompt") | level
                return "config_updated", {"config": config}
            case "permission.set_mode":
                return "permission_updated", {"mode": record.get("mode")}
            case "permission.record_approval_result":
                fields = {key: each for key, each in record.items() if key not in ("type", "time", "agentId")}
                return "approval_result", {"record": fields}
            case "goal.create" | "goal.update":
                if (goal := self._goal.at(line)) and (change := _goal_change(goal, record)):
                    return "goal_updated", {"snapshot": _goal_snapshot(goal), "change": change}
        return None

    def _end_compaction(self, result: Json | str) -> None:
        last = self.events[-1] if self.events else None
        if last and last.type == "compaction" and self.conversation.newest_line <= last.line:
            last.fields.setdefault("result", result)


def _goal_snapshot(goal: Goal) -> Json:
    return present(
        goalId=goal.id or None,
        objective=goal.objective,
        completionCriterion=goal.completion_criterion or None,
        status=goal.status,
        **goal.used,
        budget=goal.budget,
        terminalReason=goal.reason or None,
    )


def _goal_change(goal: Goal, record: Json) -> Json | None:
    if record["type"] == "goal.create":
        return {"kind": "created"}
    if not as_text(record.get("status")):
        return None
    change = _picked(record, "status", "reason", "actor")
    if goal.status == "complete":
        return {"kind": "completion", **change, "stats": goal.used}
    return {"kind": "lifecycle", **change}
