"""What a record says, in one line."""

from collections.abc import Callable

from transcript.history.folds.calls import subject_of
from transcript.usage import read_usage
from transcript.values import Json, as_dict, as_dicts, as_int, as_list, as_text, dump_json
from transcript.wire.catalogue import LOOP_EVENT, MESSAGE, PLACEHOLDER, is_known
from transcript.wire.failures import read_failure
from transcript.wire.messages import input_label, media_of, origin_of, questions_text, text_of
from vis.render import figures

LOOP_EVENTS = ("step.begin", "content.part", "tool.call", "tool.result", "step.end")
_LENGTH = 300
_UNTELLING = ("type", "time", "agentId", "kind")


def type_of(record: Json) -> str:
    """A loop event goes by the type of its event."""
    name = as_text(as_dict(record.get("event")).get("type")) if record["type"] == LOOP_EVENT else ""
    return name if name in LOOP_EVENTS else f"{LOOP_EVENT}/{name}" if name else as_text(record["type"])


def is_known_type(name: str) -> bool:
    return name in LOOP_EVENTS or is_known(name)


def headline(record: Json) -> str:
    """A type that has no wording of its own shows its fields."""
    name = type_of(record)
    fields = as_dict(record.get("event")) if name.startswith(LOOP_EVENT) or name in LOOP_EVENTS else record
    wording = _WORDINGS.get(name)
    if wording is None:
        return _fields(fields)
    words = _fill(wording, fields) if isinstance(wording, str) else wording(fields)
    return words[:_LENGTH]


def _brief(value: object) -> str:
    if type(value) is dict:
        return as_text(value.get("message")) or _fields(value)
    if type(value) is list:
        names = (as_dict(each).get("name", each) for each in value[:20])
        return text_of(value)[:_LENGTH] or ", ".join(map(_brief, names))
    return value[:_LENGTH] if type(value) is str else "" if value is None else dump_json(value).decode()


def _fields(record: Json) -> str:
    shown = [(name, value) for name, value in record.items() if name not in _UNTELLING][:12]
    texts = (
        value if type(value) is str else dump_json(value)[:80].decode(errors="ignore") for _, value in shown
    )
    return "  ".join(f"{name[:40]}={text[:80]}" for (name, _), text in zip(shown, texts, strict=True))


def _fill(wording: str, record: Json) -> str:
    """Phrases are set apart by `|`, and one whose `{field.path}` is absent is left out."""
    phrases = []
    for phrase in wording.split("|"):
        before, _, rest = phrase.partition("{")
        path, _, after = rest.partition("}")
        value: object = record
        for name in path.removeprefix("#").split("."):
            value = as_dict(value).get(name)
        size = len(value) if isinstance(value, list | dict | str) else None
        text = ("" if size is None else f"{size:,}") if path.startswith("#") else _brief(value)
        if text or not path:
            phrases.append(f"{before}{text}{after}" if path else before)
    return " ".join(phrases)


def _content(content: object) -> str:
    media = "".join(f"[{kind}] " for kind, _ in media_of(content))
    return media + text_of(content)[: 2 * _LENGTH].strip()


def _message(record: Json) -> str:
    message = as_dict(record.get("message"))
    message = as_dict(message.get("message")) or message
    origin = origin_of(message)
    source = "" if origin["kind"] == "user" else f" ({as_text(origin.get('variant')) or origin['kind']})"
    calls = ", ".join(as_text(call.get("name")) for call in as_dicts(message.get("toolCalls")))
    content = message.get("content")
    said = input_label(content, origin) if source else _content(content)
    return f"{as_text(message.get('role'))}{source}: {calls and f'→ {calls}  '}{said}"


def _input(record: Json) -> str:
    origin = origin_of(record)
    source = "" if origin["kind"] == "user" else f"({origin['kind']}) "
    return f"{_fill('t{turnId}', record)} {source}{input_label(record.get('input'), origin)}".lstrip()


def _part(event: Json) -> str:
    part = as_dict(event.get("part"))
    glyph, text = ("∴", part.get("think")) if part.get("type") == "think" else ("¶", _content([part]))
    return f"{glyph} {as_text(text)[: 2 * _LENGTH].strip()}"


def _call(event: Json) -> str:
    arguments = event.get("args")
    return f"{as_text(event.get('name'))} {subject_of(as_dict(arguments)) or _brief(arguments)}"


def _result(event: Json) -> str:
    result = as_dict(event.get("result"))
    if result.get("isError") is not True:
        return f"✓ {_content(result.get('output'))}"
    summary, exit_code = read_failure(text_of(result.get("output")))
    return f"✗ {summary}" if exit_code is None else f"✗ exit {exit_code} {summary}"


def _usage(record: Json) -> str:
    usage = read_usage(record.get("usage"))
    output = f"{'~' * bool(usage.estimated_output)}{figures.tokens(usage.output)} out"
    counts = (f"{figures.tokens(usage.input)} in", figures.cached(usage), output)
    return f"{', '.join(filter(None, counts))}  {as_text(record.get('model'))}"


def _step(event: Json) -> str:
    first_token = as_int(event.get("llmFirstTokenLatencyMs"))
    waited = "" if first_token is None else f", first token after {figures.duration(first_token)}"
    return f"t{_brief(event.get('turnId'))}.{_fill('{step}|{finishReason}', event)}{waited}"


def _asked(record: Json) -> str:
    request = as_dict(record.get("request"))
    questions = questions_text(request)
    subject = questions or subject_of(as_dict(request.get("display"))) or as_text(request.get("action"))
    return f"{_fill('{kind}:|{request.toolName}', record)} {subject}"


def _stored(record: Json) -> str:
    if record.get("key") != "todo":
        return _fill("{key}:|{value}", record)
    states = [as_dict(each).get("status") for each in as_list(record.get("value"))]
    return f"todo: {states.count('done')} of {len(states)} done"


_SETTINGS = "{modelAlias}|{profileName}|thinking {thinkingEffort}|thinking {thinkingLevel}|in {cwd}|"
_SETTINGS += "system prompt of {#systemPrompt} characters"
_TASK = "{info.status}|exit {info.exitCode}|{info.taskId}:|{info.description}"
_TOKENS = "{tokens} tokens|in {length} messages"
_GOAL = "{status}|{objective}|({reason})|{turnsUsed} turns|{tokensUsed} tokens"
_TOOLS = "({#tools})|{tools}"

_WORDINGS: dict[str, str | Callable[[Json], str]] = {
    MESSAGE: _message,
    PLACEHOLDER: "a record was lost here before a repair",
    "agent.message.appended": _message,
    "agent.switched": "undo {turns}:|branch {branch}|from {base.branch}|record {base.line}",
    "agent.turn.ended": "t{turnId}|{outcome}|{errorMessage}",
    "agent.turn.started": "t{turnId}",
    "auto_review.ancestry_recorded": "{#callDecisions} decisions passed on",
    "auto_review.decision": "{decision}|{toolName}|({risk} risk)|{reason}",
    "changeNotifier.snapshot": "hashes of instructions and skills",
    "config.update": _SETTINGS,
    "content.part": _part,
    "context.apply_compaction": "{compactedCount} messages,|{tokensBefore} →|{tokensAfter} tokens:|{summary}",
    "context.clear": "the context is emptied",
    "context.undo": "undo {count}",
    "context.undone": "undid {turns}|from t{fromTurnId}",
    "context.update_token_count": "{tokenCount} tokens",
    "cron.add": "{task.cron}|{task.prompt}",
    "cron.cursor": "{id} fired",
    "cron.delete": "{ids}",
    "environment.set_binding": "{environmentId}|in {cwd}",
    "file_history.checkpoint": "t{turnId}|{phase}|files: {#entries}",
    "file_history.tracked": "t{turnId}|{path}",
    "forked": "what is above is inherited",
    "full_compaction.begin": "{source}|{instruction}",
    "full_compaction.cancel": "cancelled|{error}",
    "full_compaction.complete": "done",
    "goal.account_usage": _GOAL,
    "goal.clear": "the goal is cleared",
    "goal.continuation": _GOAL,
    "goal.create": _GOAL,
    "goal.update": _GOAL,
    "interaction.request": _asked,
    "interaction.resolved": "{response.decision}|{response.feedback}|{response.answers}",
    "interruptionReminder.recorded": "t{turnId}",
    "interruptionReminder.requested": "t{turnId}",
    "llm.request": "t{turnStep}|{kind}|{model}|with {messageCount} messages|attempt {attempt}|{projection}",
    "llm.tools_snapshot": _TOOLS,
    "mcp.server_failed": "{serverName}:|{error}",
    "mcp.server_failure_resolved": "{serverName}:|{resolution}",
    "mcp.tools_discovered": f"{{serverName}}|{_TOOLS}",
    "metadata": "protocol {protocol_version}|written by {app_version}",
    "micro_compaction.apply": "clears results before message {cutoff}",
    "permission.record_approval_result": "{result.decision}|{toolName}:|{action}|({result.feedback})",
    "permission.set_mode": "{mode}",
    "plan.revision": "v{version}|{key}|({bytes} bytes)",
    "plan_mode.cancel": "plan mode is given up",
    "plan_mode.enter": "{id}",
    "plan_mode.exit": "plan mode is over",
    "plugin.session_start": lambda record: _brief(record.get("content")) or "nothing from plugins",
    "profile.bind": _SETTINGS,
    "prompt.aborted": "{promptId}",
    "prompt.accepted": "{promptId}",
    "prompt.completed": "{reason}|{promptId}",
    "prompt.steered": "{content}",
    "runtime.set_binding": "{runtimeId}|{workspaceId}",
    "staleGuard.recorded": "{path}",
    "staleGuard.cleared": "the times of files read are forgotten",
    "step.begin": _step,
    "step.end": _step,
    "subagent.cancelled": "{subagentId}",
    "subagent.completed": "{subagentId}:|{resultSummary}",
    "subagent.failed": "{subagentId}:|{error}",
    "subagent.spawned": "{subagentId}|({subagentName})|{description}",
    "subagent.started": "{subagentId}",
    "swarm_mode.enter": "{trigger}",
    "swarm_mode.exit": "swarm mode is over",
    "task.started": _TASK,
    "task.terminated": _TASK,
    "task.waitDelivered": "{keys}",
    "token_counting.measured": _TOKENS,
    "token_counting.rebased": _TOKENS,
    "token_counting.truncated": _TOKENS,
    "token_counting.turn_recorded": _TOKENS,
    "tool.call": _call,
    "tool.result": _result,
    "tool_select.initialized": _TOOLS,
    "tool_select.tools_changed": "added {added}|removed {removed}",
    "tools.register_user_tool": "{name}:|{description}",
    "tools.reset_active_tools": "back to the profile's tools",
    "tools.set_active_tools": "({#names})|{names}",
    "tools.settled": _TOOLS,
    "tools.unregister_user_tool": "{name}",
    "tools.update_store": _stored,
    "tower_mode.exit": "tower mode is over",
    "turn.cancel": "t{turnId}|{target}|{reason}",
    "turn.ended": "t{turnId}|{reason}|({stopReason})|{error}",
    "turn.prompt": _input,
    "turn.steer": _input,
    "turn.step.interrupted": "t{turnId}|step {step}|{reason}|{message}",
    "turn.step.retrying": "attempt {failedAttempt}|of {maxAttempts}|failed: {errorMessage}",
    "usage.record": _usage,
}
