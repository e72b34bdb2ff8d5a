"""State beside the conversation: settings, todos, goal, modes and compactions."""

from transcript.history.tree import Flaw, Goal, PlanMode, Settings, Todos, Tree
from transcript.values import Json, as_dict, as_dicts, as_int, as_text
from transcript.wire.messages import LABEL_LENGTH

_TODO_STATES = ("pending", "in_progress", "done")
_GOAL_USE = ("turnsUsed", "tokensUsed", "wallClockMs")


class FactFold:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def configured(self, record: Json, line: int, time: int) -> None:
        before = self._tree.settings.now
        settings = Settings(
            as_text(record.get("modelAlias")) or before.model,
            as_text(record.get("thinkingEffort") or record.get("thinkingLevel")) or before.thinking_effort,
            as_text(record.get("profileName")) or before.profile,
            line if type(record.get("systemPrompt")) is str else before.system_prompt_line,
        )
        self._tree.settings.set(line, settings)

    def permission(self, record: Json, line: int, time: int) -> None:
        self._tree.permission.set(line, as_text(record.get("mode")) or self._tree.permission.now)

    def stored(self, record: Json, line: int, time: int) -> None:
        if record.get("key") == "todo":
            items = tuple(
                (item["title"], item["status"])
                for item in as_dicts(record.get("value"))
                if type(item.get("title")) is str and item.get("status") in _TODO_STATES
            )
            self._tree.todos.add(line, Todos(items, line, time))

    def goal_created(self, record: Json, line: int, time: int) -> None:
        objective = as_text(record.get("objective"))
        criterion = as_text(record.get("completionCriterion"))
        used, budget = dict.fromkeys(_GOAL_USE, 0), as_dict(record.get("budgetLimits"))
        self._tree.goal.add(line, Goal(as_text(record.get("goalId")), objective, criterion, used, budget))
        self._tree.mark(line, time, "goal", objective[:LABEL_LENGTH])

    def goal_updated(self, record: Json, line: int, time: int) -> None:
        status, reason = as_text(record.get("status")), as_text(record.get("reason"))
        if goal := self._tree.goal.now:
            used = {name: count for name in _GOAL_USE if (count := as_int(record.get(name))) is not None}
            updated = goal._replace(
                objective=as_text(record.get("objective")) or goal.objective,
                used=goal.used | used,
                budget=goal.budget | as_dict(record.get("budgetLimits")),
                status=status or goal.status,
                reason="" if status == "active" else reason if status else goal.reason,
            )
            self._tree.goal.set(line, updated)
        label = f"{status}: {reason}" if reason else status
        self._tree.mark(line, time, "goal", label[:LABEL_LENGTH], "info" if status else "quiet")

    def goal_cleared(self, record: Json, line: int, time: int) -> None:
        self._tree.goal.set(line, None)

    def forked(self, record: Json, line: int, time: int) -> None:
        self._tree.supersede(line)
        self._tree.goal.set(line, None)
        self._tree.forked_line.add(line, line)
        label = "what is above came from the session that this one was forked from"
        self._tree.lasting.add(line, self._tree.mark(line, time, "fork", label))

    def plan_entered(self, record: Json, line: int, time: int) -> None:
        self._tree.plan_mode.set(line, PlanMode())
        self._tree.mark(line, time, "plan.enter")

    def plan_left(self, record: Json, line: int, time: int) -> None:
        self._tree.plan_mode.set(line, None)
        self._tree.mark(line, time, "plan.exit", "cancelled" if record["type"] == "plan_mode.cancel" else "")

    def plan_revised(self, record: Json, line: int, time: int) -> None:
        key, version = as_text(record.get("key")), as_int(record.get("version"))
        if not key:
            self._tree.report(Flaw(line, "bad_plan_revision", "a plan revision names no file of this agent"))
            return
        self._tree.plan_mode.set(line, PlanMode(key, version))
        self._tree.mark(line, time, "plan.revision", f"v{version or '?'}")

    def swarm_entered(self, record: Json, line: int, time: int) -> None:
        trigger = as_text(record.get("trigger"))
        if trigger != "tool" or self._tree.generation.now < 4:
            self._tree.swarm_trigger.set(line, trigger)
        self._tree.mark(line, time, "swarm.enter", level="quiet" if trigger == "tool" else "info")

    def swarm_left(self, record: Json, line: int, time: int) -> None:
        by_tool = self._tree.swarm_trigger.now in (None, "tool")
        self._tree.swarm_trigger.set(line, None)
        self._tree.mark(line, time, "swarm.exit", level="quiet" if by_tool else "info")

    def tower_switched(self, record: Json, line: int, time: int) -> None:
        self._tree.tower_mode.set(line, record["type"] == "tower_mode.enter")

    def compaction_begun(self, record: Json, line: int, time: int) -> None:
        self._tree.compacting_since.add(line, time)

    def compaction_completed(self, record: Json, line: int, time: int) -> None:
        self._tree.compacting_since.set(line, None)

    def compaction_cancelled(self, record: Json, line: int, time: int) -> None:
        self._tree.compacting_since.set(line, None)
        self._tree.mark(line, time, "notice", "compaction cancelled", "warning")

    def compacted(self, record: Json, line: int, time: int) -> None:
        self._tree.newest_anchor.add(line, "compaction")
        self._tree.context_tokens.add(line, as_int(record.get("tokensAfter")) or 0)
        self._tree.mark(line, time, "compaction")

    def counted(self, record: Json, line: int, time: int) -> None:
        self._tree.context_tokens.add(line, as_int(record.get("tokenCount")) or 0)
