"""The allowlist for messages from outside the home. Each message is rebuilt from the fields named here."""

from collections.abc import Callable

from transcript.values import Json, as_dict, as_dicts, as_text, present
from transcript.wire.messages import (
    HOOK_SOURCE,
    MEDIA_KEYS,
    TASK_ORIGINS,
    origin_of,
    part_source,
    parts_of,
)

MediaUrl = Callable[[str], str | None]
"""Takes a recorded URL. Returns the one that the fork may use, or None."""

_SKILL_SOURCE = "skill activation"
_ORIGIN_FIELDS: dict[str, dict[str, type]] = {
    "user": {},
    "compaction_summary": {},
    "skill_activation": {"skillName": str, "skillArgs": str, "trigger": str},
    "plugin_command": {"commandName": str, "commandArgs": str, "trigger": str},
    "system_trigger": {"name": str},
    "cron_job": {},
    "cron_missed": {},
    "shell_command": {"phase": str, "isError": bool},
    "hook_result": {"event": str, "blocked": bool},
    **{kind: {"taskId": str, "status": str} for kind in TASK_ORIGINS},
}
"""The display fields to keep for each kind of origin. Reminders are dropped: they repeat settings."""


def allowed_message(message: Json, media_url: MediaUrl) -> Json | None:
    """Rebuild a message from allowed fields. None if it is empty, or its role or origin is refused."""
    role, stored_origin = message.get("role"), origin_of(message)
    if (fields := _ORIGIN_FIELDS.get(stored_origin["kind"])) is None:
        return None
    origin = {"kind": stored_origin["kind"]}
    origin |= {name: stored_origin[name] for name in fields if type(stored_origin.get(name)) is fields[name]}
    skills = len(as_dicts(stored_origin.get("skillActivations")))
    parts = (
        _part(part, _SKILL_SOURCE if index < skills else part_source(part), media_url)
        for index, part in enumerate(parts_of(message.get("content")))
    )
    content = [part for part in parts if part and (role == "assistant" or part["type"] != "think")]
    if role == "tool":
        return present(
            role="tool",
            content=content,
            toolCalls=[],
            toolCallId=as_text(message.get("toolCallId")),
            isError=message.get("isError") is True or None,
            note=as_text(message.get("note")) or None,
        )
    if role == "assistant" and origin["kind"] != "compaction_summary":
        calls = [call for call in map(_call, as_dicts(message.get("toolCalls"))) if call]
        reply = {"role": "assistant", "content": content, "toolCalls": calls}
        by_hook = {"origin": origin} if origin["kind"] == "hook_result" else {}
        return reply | by_hook if content or calls else None
    if role in ("user", "assistant") and content:
        return {"role": "user", "content": content, "toolCalls": [], "origin": origin}
    return None


def _part(part: Json, source: str, media_url: MediaUrl) -> Json | None:
    kind = as_text(part.get("type"))
    if kind in MEDIA_KEYS:
        media = as_dict(part.get(MEDIA_KEYS[kind]))
        if url := media_url(as_text(media.get("url"))):
            return {"type": kind, MEDIA_KEYS[kind]: present(url=url, name=as_text(media.get("name")) or None)}
        return {"type": "text", "text": f"[{kind.removesuffix('_url')} left out of this fork]"}
    is_reminder = "kind" in as_dict(part.get("meta"))
    if kind not in ("text", "think") or not as_text(part.get(kind)) or part.get("hidden") or is_reminder:
        return None
    meta = {"meta": {"source": source}} if source in (HOOK_SOURCE, _SKILL_SOURCE) else {}
    return {"type": kind, kind: part[kind], **meta}


def _call(call: Json) -> Json | None:
    call_id, name = as_text(call.get("id")), as_text(call.get("name"))
    arguments = as_text(call.get("arguments")) or None
    return (
        {"type": "function", "id": call_id, "name": name, "arguments": arguments}
        if call_id and name
        else None
    )
