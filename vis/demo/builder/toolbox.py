"""The made-up agent's system prompt and tools, and how records present a call to each."""

import posixpath
from typing import Any

from transcript.values import Json, present

SYSTEM_PROMPT = """\
You are a made-up coding agent. No model ever received this text.

Read code before you change it, keep changes small, and run the tests afterwards.
Say plainly what you did not check."""

_TOOLS = {
    "Agent": ("Hands one job to a subagent.", "prompt", "description"),
    "AgentSwarm": ("Hands the same job to one subagent per item.", "description", "prompt_template"),
    "AskUserQuestion": ("Lets the user choose.", "questions"),
    "Bash": ("Runs a shell command.", "command"),
    "Edit": ("Swaps one piece of a file for another.", "path", "old_string", "new_string"),
    "ExitPlanMode": ("Submits the plan for review.",),
    "Glob": ("Finds files by name.", "pattern"),
    "Grep": ("Finds text in files.", "pattern"),
    "Read": ("Shows a file with line numbers.", "path"),
    "TodoList": ("Keeps a checklist.", "todos"),
    "Write": ("Creates or replaces a file.", "path", "content"),
}
TOOL_NAMES = list(_TOOLS)
_VERBS = {"Bash": "Running:", "Read": "Reading", "Edit": "Editing", "Write": "Writing"}


def tool_definitions() -> list[Json]:
    return [
        {
            "name": name,
            "description": description,
            "parameters": {"type": "object", "properties": {key: {} for key in keys}, "required": keys},
        }
        for name, (description, *keys) in _TOOLS.items()
    ]


def display_of(name: str, args: Any, cwd: str) -> Json | None:
    if not isinstance(args, dict):
        return None
    get = args.get
    match name:
        case "Bash":
            return present(
                kind="command",
                command=get("command"),
                cwd=cwd,
                description=get("description"),
                language="bash",
            )
        case "Read" | "Write" | "Edit" | "Grep" | "Glob":
            return present(
                kind="file_io",
                operation=name.lower(),
                path=posixpath.join(cwd, str(get("path", ""))).rstrip("/"),
                content=get("content"),
                before=get("old_string"),
                after=get("new_string"),
            )
        case "TodoList" if "todos" in args:
            return {"kind": "todo_list", "items": args["todos"]}
        case "Agent":
            return present(kind="agent_call", agent_name=get("subagent_type", "coder"), prompt=get("prompt"))
        case "AgentSwarm":
            members = f"swarm ({len(get('items', ()))} subagents)"
            return present(kind="agent_call", agent_name=members, prompt=get("description"))
    return None


def action_of(name: str, args: Any) -> str:
    """The phrase with which an approval, or a call of the first generation, describes itself."""
    if name in _VERBS and isinstance(args, dict):
        return f"{_VERBS[name]} {args.get('command') or args.get('path', '')}"
    return f"Calling {name}"


def numbered(text: str, first: int = 1) -> str:
    """A file as `Read` returns it."""
    return "\n".join(f"{number}\t{line}" for number, line in enumerate(text.splitlines(), first))
