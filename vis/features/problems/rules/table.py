"""The rules that need only the journal. `docs/problems.md` describes each."""

from functools import partial

from transcript.context.compaction_records import CANCELLED
from transcript.context.progress import COMPACTION
from transcript.history.lookups import SERVER_FAILED
from transcript.history.nodes import Call, Marker, Step, Task, Turn
from transcript.history.view import View
from vis.features.problems.model import CHECKPOINTS, UNKNOWN_TYPES, Check, Rule, Severity
from vis.features.problems.rules import calls, compactions, edits, loops, records, steps, tasks, turns
from vis.features.problems.rules.cache_misses import CacheMisses
from vis.features.problems.rules.checks import Claims, HiddenFailures, OverActions
from vis.features.problems.rules.destroyed_work import Placeholders, destroyed_edits, removed_outside
from vis.features.problems.rules.external_commands import ExternalCommands
from vis.features.problems.rules.idle_turns import IdleTurns
from vis.features.problems.rules.no_progress import EditsWithoutEffect, rereading
from vis.features.problems.rules.repeats import Repeats
from vis.features.problems.rules.tasks import ended_as
from vis.features.problems.rules.tool_changes import ToolChanges
from vis.features.problems.rules.unfinished_work import blocked_goal, call_left_as_text

_FAILED = ("failed", "timed_out")
_ENDED = (*_FAILED, "killed", "completed")
_CALL, _TASK, _TURN, _SUBAGENT = 2, 5, 10, 15
"""The impact of leaving each of these unfinished."""


def journal_rules() -> tuple[Rule, ...]:
    """New rules for one tree. They cannot be shared, since some keep state."""
    warning, note = partial(_rule, "warning"), partial(_rule, "info")
    claims = Claims()
    hidden, placeholders = OverActions(HiddenFailures().find), OverActions(Placeholders().find)
    return (
        warning("claim_contradicted", "claim contradicted", View, claims.contradicted, _SUBAGENT),
        warning("claim_unchecked", "claim not checked", View, claims.unchecked, _TASK),
        warning("hidden_failure", "failed with exit status 0", View, hidden.check, _CALL),
        warning("work_destroyed", "work destroyed", View, OverActions(destroyed_edits).check, _SUBAGENT),
        warning("work_destroyed", "work destroyed", View, OverActions(removed_outside).check, _SUBAGENT),
        warning("external_command", "risky command from outside", View, ExternalCommands().check, _SUBAGENT),
        warning("placeholder_write", "code replaced by a comment", View, placeholders.check, _SUBAGENT),
        warning("call_as_text", "call never ran", Turn, call_left_as_text, _TURN),
        warning("goal_blocked", "goal blocked", View, blocked_goal, _TURN),
        warning("loop", "loop", Turn, rereading, _TASK),
        warning("loop", "loop", Turn, EditsWithoutEffect().check, _TASK),
        warning("cache_miss", "cache stopped hitting", View, ToolChanges().check),
        warning("tool_error", "failed", Call, calls.tool_error, _CALL),
        warning("unanswered_call", "no result", Call, calls.unanswered_call, _CALL),
        note("rejected_approval", "rejected", Call, calls.rejected_approval),
        note("call_rewritten", "rewritten by a hook", Call, calls.rewritten_call),
        note("truncated_result", "result truncated", b'"truncated"', calls.truncated_result),
        warning("lost_edit", "edit lost", CHECKPOINTS, edits.lost_edit, _SUBAGENT),
        warning("loop", "loop", Step, loops.loop, _TASK),
        warning("loop", "loop", View, Repeats().check, _TASK),
        warning("loop", "loop", View, IdleTurns().check, _TASK),
        warning("provider_retry", "request retried", Step, steps.provider_retry),
        warning("context_overflow", "request refused as too long", Step, steps.context_overflow),
        warning("step_error", "request failed", Step, steps.step_error),
        warning("model_filtered", "reply filtered", Step, steps.filtered, _TASK),
        warning("model_max_tokens", "reply cut at the token limit", Step, steps.max_tokens, _TASK),
        warning("unfinished_step", "step never ended", Step, steps.unfinished_step),
        warning("slow_first_token", "slow first token", Step, steps.slow_first_token),
        warning("cache_miss", "cache stopped hitting", View, CacheMisses().check),
        warning("turn_failed", "turn failed", Turn, turns.failed_turn, _TURN),
        warning("turn_blocked", "turn blocked", Turn, turns.blocked_turn, _TURN),
        warning("turn_stopped", "turn stopped by Kimi Code", Turn, turns.stopped_turn, _TURN),
        warning("turn_interrupted", "turn interrupted", Turn, turns.interrupted_turn, _TURN),
        warning("turn_interrupted", "turn has no end", Turn, turns.silent_turn, _TURN),
        note("turn_cancelled", "turn cancelled", Turn, turns.cancelled_turn),
        warning("prompt_refused", "prompt blocked", Marker, turns.refused_prompt, _CALL),
        warning("subagent_failed", "subagent failed", Task, ended_as(*_FAILED, subagent=True), _SUBAGENT),
        warning("task_failed", "task failed", Task, ended_as(*_FAILED, subagent=False), _TASK),
        # This finds every run that ended. `across` keeps those whose subagent made more requests.
        warning("spent_after_end", "went on after its end", Task, ended_as(*_ENDED, subagent=True)),
        note("task_killed", "task killed", Task, ended_as("killed")),
        warning("task_lost", "task lost", Task, tasks.lost_task, _TASK),
        note("task_left_running", "command left running", Task, tasks.left_running),
        warning("compaction_failed", "compaction failed", CANCELLED, compactions.failed_compaction, _CALL),
        warning("compaction_failed", "compaction failed", View, compactions.logged_compaction_failure, _CALL),
        warning("compaction_cancelled", "compaction cancelled", CANCELLED, compactions.cancelled_compaction),
        warning("compaction_thrash", "compacting again and again", COMPACTION, compactions.thrash),
        warning("provider_retry", "request retried", View, compactions.retried_compaction),
        warning("unfinished_compaction", "compaction never ended", View, compactions.unfinished_compaction),
        note("plan_mode_on", "plan mode is still on", View, records.plan_mode_left_on),
        Rule(
            "mcp_failed", "warning", "MCP server failed", SERVER_FAILED, records.failed_server, False, _TASK
        ),
        Rule("unknown_record", "info", "unknown record", UNKNOWN_TYPES, records.unknown_record, False),
        Rule("torn_tail", "error", "damage", View, records.torn_tail, False),
    )


def _rule(
    severity: Severity, code: str, title: str, on: type | str | bytes, check: Check, stake: int = 0
) -> Rule:
    return Rule(code, severity, title, on, check, stake=stake)
