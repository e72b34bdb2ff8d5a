"""The record types that Kimi Code is known to write, and what each holds."""

from typing import NamedTuple

LOOP_EVENT = "context.append_loop_event"
MESSAGE = "context.append_message"
PLACEHOLDER = "kimi-vis.lost"
"""What `repair` writes in place of a destroyed record, to keep the numbers of later ones."""

APPROVAL = "approval"
ERROR = "error"
RECORD = "record"
REMINDER = "reminder"
SYSTEM_PROMPT = "system prompt"
TOOLS = "tool list"


class RecordType(NamedTuple):
    """What a type of record holds. By default every field is shown and every text is searched."""

    headline: str = ""
    """Phrases joined by a bar. One whose `{field.path}` is absent is left out; `{#field}` is a length."""
    text_kind: str = RECORD
    text_fields: str | None = None
    """The names of the fields that hold its text; None for all."""
    is_copy: bool = False
    """Its text normally repeats what another record or a file has."""


def _bookkeeping(headline: str = "") -> RecordType:
    return RecordType(headline, text_fields="")


def _copy(headline: str, text_kind: str, text_fields: str) -> RecordType:
    return RecordType(headline, text_kind, text_fields, is_copy=True)


_SETTINGS = "{modelAlias}|{profileName}|thinking {thinkingEffort}|thinking {thinkingLevel}|in {cwd}|"
_SETTINGS += "system prompt of {#systemPrompt} characters"
_TASK = "{info.status}|exit {info.exitCode}|{info.taskId}:|{info.description}"
_TOKENS = "{tokens} tokens|in {length} messages"
_GOAL = "{status}|{objective}|({reason})|{turnsUsed} turns|{tokensUsed} tokens"
_TOOLS = "({#tools})|{tools}"

RECORD_TYPES = {
    LOOP_EVENT: RecordType(),
    MESSAGE: RecordType(),
    PLACEHOLDER: _bookkeeping("a record was lost here before a repair"),
    "agent.message.appended": RecordType(),
    "agent.notifications.drained": _bookkeeping(),
    "agent.queue.drained": _bookkeeping(),
    "agent.switched": _bookkeeping("undo {turns}:|branch {branch}|from {base.branch}|record {base.line}"),
    "agent.turn.ended": _copy("t{turnId}|{outcome}|{errorMessage}", ERROR, "errorMessage"),
    "agent.turn.started": _bookkeeping("t{turnId}"),
    "auto_review.ancestry_recorded": _bookkeeping("{#callDecisions} decisions passed on"),
    "auto_review.decision": _copy("{decision}|{toolName}|({risk} risk)|{reason}", APPROVAL, "reason"),
    "changeNotifier.snapshot": _bookkeeping("hashes of instructions and skills"),
    "config.update": _copy(_SETTINGS, SYSTEM_PROMPT, "systemPrompt"),
    "context.apply_compaction": RecordType(
        "{compactedCount} messages,|{tokensBefore} →|{tokensAfter} tokens:|{summary}"
    ),
    "context.clear": _bookkeeping("the context is emptied"),
    "context.undo": _bookkeeping("undo {count}"),
    "context.undone": _bookkeeping("undid {turns}|from t{fromTurnId}"),
    "context.update_token_count": _bookkeeping("{tokenCount} tokens"),
    "cron.add": _copy("{task.cron}|{task.prompt}", "cron job", "task"),
    "cron.cursor": _bookkeeping("{id} fired"),
    "cron.delete": _bookkeeping("{ids}"),
    "environment.set_binding": _bookkeeping("{environmentId}|in {cwd}"),
    "file_history.checkpoint": _bookkeeping("t{turnId}|{phase}|files: {#entries}"),
    "file_history.tracked": _bookkeeping("t{turnId}|{path}"),
    "forked": _bookkeeping("what is above is inherited"),
    "full_compaction.begin": RecordType("{source}|{instruction}", "compaction", "instruction"),
    "full_compaction.cancel": RecordType("cancelled|{error}", "compaction", "error"),
    "full_compaction.complete": _bookkeeping("done"),
    "goal.account_usage": _bookkeeping(_GOAL),
    "goal.clear": _bookkeeping("the goal is cleared"),
    "goal.continuation": _bookkeeping(_GOAL),
    "goal.create": _copy(_GOAL, "goal", "objective completionCriterion"),
    "goal.update": _copy(_GOAL, "goal", "objective reason"),
    "interaction.request": RecordType(),
    "interaction.resolved": _copy(
        "{response.decision}|{response.feedback}|{response.answers}", APPROVAL, "response"
    ),
    "interruptionReminder.recorded": _bookkeeping("t{turnId}"),
    "interruptionReminder.requested": _bookkeeping("t{turnId}"),
    "llm.request": _bookkeeping(
        "t{turnStep}|{kind}|{model}|with {messageCount} messages|attempt {attempt}|{projection}"
    ),
    "llm.tools_snapshot": _copy(_TOOLS, TOOLS, "tools"),
    "mcp.server_failed": RecordType("{serverName}:|{error}", RECORD, "serverName error"),
    "mcp.server_failure_resolved": _bookkeeping("{serverName}:|{resolution}"),
    "mcp.tools_discovered": _copy("{serverName}|" + _TOOLS, TOOLS, "tools"),
    "metadata": _bookkeeping("protocol {protocol_version}|written by {app_version}"),
    "micro_compaction.apply": _bookkeeping("clears results before message {cutoff}"),
    "permission.record_approval_result": _copy(
        "{result.decision}|{toolName}:|{action}|({result.feedback})", APPROVAL, "action result"
    ),
    "permission.set_mode": _bookkeeping("{mode}"),
    "plan.revision": _bookkeeping("v{version}|{key}|({bytes} bytes)"),
    "plan_mode.cancel": _bookkeeping("plan mode is given up"),
    "plan_mode.enter": _bookkeeping("{id}"),
    "plan_mode.exit": _bookkeeping("plan mode is over"),
    "plugin.session_start": _copy("", REMINDER, "content"),
    "profile.bind": _copy(_SETTINGS, SYSTEM_PROMPT, "systemPrompt"),
    "prompt.aborted": _bookkeeping("{promptId}"),
    "prompt.accepted": _bookkeeping("{promptId}"),
    "prompt.completed": _bookkeeping("{reason}|{promptId}"),
    "prompt.steered": RecordType("{content}"),
    "runtime.set_binding": _bookkeeping("{runtimeId}|{workspaceId}"),
    "staleGuard.cleared": _bookkeeping("the times of files read are forgotten"),
    "staleGuard.recorded": _bookkeeping("{path}"),
    "subagent.cancelled": _bookkeeping("{subagentId}"),
    "subagent.completed": _copy("{subagentId}:|{resultSummary}", "subagent", "resultSummary"),
    "subagent.failed": _copy("{subagentId}:|{error}", "subagent", "error"),
    "subagent.spawned": _copy("{subagentId}|({subagentName})|{description}", "subagent", "description"),
    "subagent.started": _bookkeeping("{subagentId}"),
    "swarm_mode.enter": _bookkeeping("{trigger}"),
    "swarm_mode.exit": _bookkeeping("swarm mode is over"),
    "task.started": RecordType(_TASK),
    "task.terminated": RecordType(_TASK),
    "task.waitDelivered": _bookkeeping("{keys}"),
    "token_counting.measured": _bookkeeping(_TOKENS),
    "token_counting.rebased": _bookkeeping(_TOKENS),
    "token_counting.truncated": _bookkeeping(_TOKENS),
    "token_counting.turn_recorded": _bookkeeping(_TOKENS),
    "tool_select.initialized": _bookkeeping(_TOOLS),
    "tool_select.tools_changed": _bookkeeping("added {added}|removed {removed}"),
    "tools.register_user_tool": _copy("{name}:|{description}", TOOLS, "name description"),
    "tools.reset_active_tools": _bookkeeping("back to the profile's tools"),
    "tools.set_active_tools": _bookkeeping("({#names})|{names}"),
    "tools.settled": _copy(_TOOLS, TOOLS, "tools"),
    "tools.unregister_user_tool": _bookkeeping("{name}"),
    "tools.update_store": _copy("", "todo", "value"),
    "tower_mode.enter": _bookkeeping(),
    "tower_mode.exit": _bookkeeping("tower mode is over"),
    "turn.cancel": _bookkeeping("t{turnId}|{target}|{reason}"),
    "turn.ended": RecordType("t{turnId}|{reason}|({stopReason})|{error}", ERROR, "error"),
    "turn.prompt": RecordType(),
    "turn.steer": RecordType(),
    "turn.step.interrupted": _copy("t{turnId}|step {step}|{reason}|{message}", ERROR, "message"),
    "turn.step.retrying": RecordType(
        "attempt {failedAttempt}|of {maxAttempts}|failed: {errorMessage}", "retry", "errorName errorMessage"
    ),
    "usage.record": _bookkeeping(),
}


def is_known(name: str) -> bool:
    return name in RECORD_TYPES or name.startswith(("agent.input.", "human."))


def record_type(name: str) -> RecordType:
    return RECORD_TYPES.get(name) or (_bookkeeping() if is_known(name) else RecordType())
