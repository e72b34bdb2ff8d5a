"""What a part of a request is, and the text that the model read in it."""

from collections.abc import Iterator

from transcript.context.carried import Content
from transcript.context.conversation import StoredMessage
from transcript.context.instructions import instructions_name
from transcript.context.preamble import SystemPrompt, Tool
from transcript.values import as_dicts, as_text
from transcript.wire.messages import TASK_ORIGINS, parse_arguments, part_source, parts_of, typed_parts

_MCP_PREFIX = "mcp__"
_KIND_BY_ROLE = {"assistant": "reply", "tool": "result"}
_PROMPT_ORIGINS = ("user", "shell_command", "cron_job")


def content_kind(content: Content) -> str:
    """`system`, `tool_definition`, `instructions`, `prompt`, `summary`, `reply` or `result`."""
    if not isinstance(content, StoredMessage):
        return "tool_definition" if isinstance(content, Tool) else "system"
    if content.call:
        return "result"
    origin = content.origin["kind"]
    if origin == "compaction_summary":
        return "summary"
    if kind := _KIND_BY_ROLE.get(content.role):
        return kind
    if origin in TASK_ORIGINS:
        return "result"
    return "prompt" if origin in _PROMPT_ORIGINS or is_subagent_prompt(content) else "instructions"


def content_name(content: Content, kind: str) -> str:
    """A short name: the tool, `AGENTS.md`, the skill, or the type of reminder."""
    if not isinstance(content, StoredMessage):
        return content.name if isinstance(content, Tool) else "system prompt"
    if kind == "result":
        return as_text(content.call.get("name")) or ("unknown" if content.role == "tool" else "notification")
    if kind != "instructions":
        return kind
    origin = content.origin
    if skill := as_text(origin.get("skillName")):
        return f"skill {skill}"
    variant = as_text(origin.get("variant") or origin.get("name")) or origin["kind"]
    return instructions_name(content) or variant.replace("_", " ")


def is_subagent_prompt(stored: StoredMessage) -> bool:
    return stored.origin.get("name") == "subagent"


def task_of(stored: StoredMessage) -> str:
    """The id of the task that a notification or a result reports on, if it names one."""
    arguments = parse_arguments(stored.call.get("arguments"))
    return as_text(arguments.get("task_id") if isinstance(arguments, dict) else stored.origin.get("taskId"))


def mcp_server(tool_name: str) -> str:
    """The MCP server that a tool belongs to. Empty for a tool of Kimi Code's own."""
    return tool_name.split("__")[1] if tool_name.startswith(_MCP_PREFIX) else ""


def strings_in(value: object, *, with_keys: bool = True) -> Iterator[str]:
    """The keys and the plain values of decoded JSON, in order."""
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict):
            waiting += reversed(
                [side for pair in each.items() for side in pair] if with_keys else each.values()
            )
        elif isinstance(each, list):
            waiting += reversed(each)
        elif each is not None:
            yield str(each)


def sent_text(content: Content) -> str:
    """All its text, thinking and arguments included. The escapes of JSON do not hide any of it."""
    if isinstance(content, SystemPrompt):
        return content.text
    if isinstance(content, Tool):
        return "\n".join(strings_in(list(content.declaration.values())))
    message = content.message
    texts = []
    kind = ""
    for part in parts_of(message.get("content")):
        before, kind = kind, as_text(part.get("type"))
        # One reply can be stored as several parts, cut anywhere.
        texts += ["" if before == kind and content.role == "assistant" else "\n", as_text(part.get(kind))]
    for call in as_dicts(message.get("toolCalls")):
        arguments = as_text(call.get("arguments"))
        texts += ["\n", as_text(call.get("name")), "\n", arguments]
        if "\\" in arguments:
            texts += ["\n", "\n".join(strings_in(parse_arguments(arguments)))]
    if "note" in message or "tools" in message:
        texts += ["\n", "\n".join(strings_in([message.get("note"), message.get("tools")]))]
    return "".join(texts)


def user_text(stored: StoredMessage) -> str:
    """What the user wrote of a message, without what hooks and skills added."""
    origin = stored.origin
    if arguments := as_text(origin.get("skillArgs") or origin.get("commandArgs")):
        return arguments if stored.is_prompt else ""
    parts = typed_parts(stored.message.get("content"), origin) if content_kind(stored) == "prompt" else []
    return "\n".join(as_text(part.get("text")) for part in parts if not part_source(part))
