"""The rules that need only the journal. `docs/problems.md` describes each."""

from transcript.history.nodes import Call, Marker, Step, Task, Turn
from transcript.history.view import View
from vis.session.problems.model import CHECKPOINTS, UNKNOWN_TYPES, Rule
from vis.session.problems.rules import calls, edits, loops, records, steps, turns
from vis.session.problems.rules.turns import ended_as

_FAILED = ("failed", "timed_out")

RULES = (
    Rule("tool_error", "warning", "failed", Call, calls.tool_error),
    Rule("unanswered_call", "warning", "no result", Call, calls.unanswered_call),
    Rule("rejected_approval", "info", "rejected", Call, calls.rejected_approval),
    Rule("call_rewritten", "info", "rewritten by a hook", Call, calls.rewritten_call),
    Rule("truncated_result", "info", "result truncated", b'"truncated"', calls.truncated_result),
    Rule("lost_edit", "warning", "edit lost", CHECKPOINTS, edits.lost_edit),
    Rule("loop", "warning", "loop", Step, loops.loop),
    Rule("provider_retry", "warning", "request retried", Step, steps.provider_retry),
    Rule("context_overflow", "warning", "request refused as too long", Step, steps.context_overflow),
    Rule("step_error", "warning", "request failed", Step, steps.step_error),
    Rule("model_filtered", "warning", "reply filtered", Step, steps.filtered),
    Rule("model_max_tokens", "warning", "reply cut at the token limit", Step, steps.max_tokens),
    Rule("unfinished_step", "warning", "step never ended", Step, steps.unfinished_step),
    Rule("slow_first_token", "warning", "slow first token", Step, steps.slow_first_token),
    Rule("cache_miss", "warning", "cache stopped hitting", Step, steps.cache_miss),
    Rule("turn_failed", "warning", "turn failed", Turn, turns.failed_turn),
    Rule("turn_blocked", "warning", "turn blocked", Turn, turns.blocked_turn),
    Rule("turn_interrupted", "warning", "turn interrupted", Turn, turns.interrupted_turn),
    Rule("turn_interrupted", "warning", "turn has no end", Turn, turns.silent_turn),
    Rule("turn_cancelled", "info", "turn cancelled", Turn, turns.cancelled_turn),
    Rule("prompt_refused", "warning", "prompt blocked", Marker, turns.refused_prompt),
    Rule("subagent_failed", "warning", "subagent failed", Task, ended_as(*_FAILED, subagent=True)),
    Rule("task_failed", "warning", "task failed", Task, ended_as(*_FAILED, subagent=False)),
    Rule("task_killed", "warning", "task killed", Task, ended_as("killed")),
    Rule("task_lost", "warning", "task lost", Task, ended_as("lost")),
    Rule("mcp_failed", "warning", "MCP server failed", "mcp.server_failed", records.failed_server, False),
    Rule(
        "compaction_failed",
        "warning",
        "compaction failed",
        "full_compaction.cancel",
        records.failed_compaction,
    ),
    Rule("compaction_failed", "warning", "compaction failed", View, records.logged_compaction_failure),
    Rule("provider_retry", "warning", "request retried", View, records.retried_compaction),
    Rule("unfinished_compaction", "warning", "compaction never ended", View, records.unfinished_compaction),
    Rule("plan_mode_on", "info", "plan mode is still on", View, records.plan_mode_left_on),
    Rule("unknown_record", "warning", "unknown record", UNKNOWN_TYPES, records.unknown_record, False),
    Rule("torn_tail", "error", "damage", View, records.torn_tail, False),
)
