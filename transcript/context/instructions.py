"""The reminders that hold lasting instructions. Before 2.12 the system prompt held most of them."""

from transcript.context.conversation import StoredMessage
from transcript.values import as_dict, as_list, as_text

_NAMES = {
    "agents_md_context": "AGENTS.md",
    "agents_md_change": "AGENTS.md",
    "environment_snapshot": "environment",
    "workspace_dirs": "environment",
    "workspace_dirs_change": "environment",
    "skills_catalog": "skills",
    "skills_change": "skills",
    "subagent_roles": "roles",
    "subagents_change": "roles",
    "plugin_instructions": "plugins",
    "plugin_dev_mode": "plugins",
}


def instructions_name(stored: StoredMessage) -> str:
    """Which instructions a message holds, such as `AGENTS.md`. Empty for any other message."""
    origin = stored.origin
    return _NAMES.get(as_text(origin.get("variant")), "") if origin["kind"] == "injection" else ""


def instructions_subjects(stored: StoredMessage) -> list[str]:
    """The files, folders, skills or roles that the message is about, where its record lists them."""
    told = as_dict(stored.origin.get("disclosure"))
    paths = as_list(told.get("paths")) or as_list(told.get("additionalDirs"))
    return [*map(as_text, paths), *as_dict(told.get("entryHashes") or told.get("entries"))]


def is_update(stored: StoredMessage) -> bool:
    """Whether it only says what changed since an earlier message of the same name."""
    return as_dict(stored.origin.get("disclosure")).get("full") is False
