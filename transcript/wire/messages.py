"""Reads messages for all the folds: their origins, their text and the results of calls."""

import re
from html import unescape

import orjson

from transcript.values import Json, as_dict, as_dicts, as_text

INTERRUPTED_RESULT = (
    "Tool execution was interrupted before its result was recorded. "
    "Do not assume the tool completed successfully."
)
IMPORT_TAG = "<imported_conversation"
LABEL_LENGTH = 400
TASK_ORIGINS = ("task", "background_task", "task_notification")
SKILL_ORIGINS = ("skill_activation", "plugin_command")
CRON_ORIGINS = ("cron_job", "cron_missed")
HOOK_SOURCE = "user prompt submit hook"
MEDIA_KEYS = {"image_url": "imageUrl", "audio_url": "audioUrl", "video_url": "videoUrl"}

_TAG = re.compile(r"</?[a-z][a-z_-]*(?: [^<>\n]*)?>")
_LABEL_WINDOW = 4096


def origin_of(holder: Json) -> Json:
    """The origin of a message or a `turn.prompt`. One that is absent means the user."""
    origin = as_dict(holder.get("origin"))
    return origin if type(origin.get("kind")) is str else {"kind": "user"}


def is_anchor(origin: Json) -> bool:
    """Whether the user typed the input. If so, undo counts it and a compaction can keep it."""
    kind = origin["kind"]
    return bool(kind == "user" or (kind in SKILL_ORIGINS and origin.get("trigger") == "user-slash"))


def parts_of(content: object) -> list[Json]:
    """The parts of a message's content or a tool's output, which may be stored as a plain string."""
    return [{"type": "text", "text": content}] if type(content) is str else as_dicts(content)


def text_of(content: object) -> str:
    if type(content) is str:
        return content
    return "".join(as_text(part.get("text")) for part in as_dicts(content) if part.get("type") == "text")


def media_of(content: object) -> list[tuple[str, Json]]:
    """Each media part as its kind (`image`, `audio`, `video`) and its `{url, name?}`."""
    kinds = ((as_text(part.get("type")), part) for part in as_dicts(content))
    return [
        (kind.removesuffix("_url"), as_dict(part.get(MEDIA_KEYS[kind])))
        for kind, part in kinds
        if kind in MEDIA_KEYS
    ]


def summary_text(summary: object) -> str:
    """The summary of a compaction, which is a string or a whole message."""
    return as_text(summary) or text_of(as_dict(summary).get("content"))


def error_text(error: object) -> str:
    """A recorded error, which is a string or has a `message`."""
    return as_text(error) or as_text(as_dict(error).get("message"))


def questions_text(request: Json) -> str:
    return " ".join(as_text(each.get("question")) for each in as_dicts(request.get("questions")))


def is_batch_hook(origin: Json) -> bool:
    """Whether a reminder holds the words of a `PostToolBatch` hook."""
    return origin.get("variant") == "post_tool_batch_hook"


def batch_hook_text(content: object) -> str:
    return without_tags(text_of(content)).removeprefix("PostToolBatch hook additional context:").lstrip()


def part_source(part: Json) -> str:
    """Return what added this part to a prompt. Empty if the user typed it."""
    return as_text(as_dict(part.get("meta")).get("source"))


def typed_parts(content: object, origin: Json) -> list[Json]:
    """The parts of an input, without what skills and hooks put in front of it."""
    parts = parts_of(content)
    if origin["kind"] == "user":
        parts = parts[len(as_dicts(origin.get("skillActivations"))) :]
        return [part for part in parts if not part_source(part)]
    return [part for part in parts if part_source(part) != HOOK_SOURCE]


def typed_text(content: object, origin: Json) -> str:
    return text_of(typed_parts(content, origin))


def without_tags(text: str) -> str:
    return _TAG.sub("", text).strip()


def notification_text(text: str) -> str:
    """The title and body of a task notification."""
    body = without_tags(text.partition("<output-")[0])
    return re.sub(r"^Severity: .*\n?|^Title: ", "", body, flags=re.M)


def plan_title(plan: str) -> str:
    return plan.lstrip("# \n").partition("\n")[0]


def shell_text(text: str) -> str:
    """The command or the output of a `!` command, which are stored escaped and in tags."""
    return unescape(without_tags(text.replace("</bash-stdout><bash-stderr>", "")))


def input_label(content: object, origin: Json) -> str:
    """Return the start of an input, in the form that the user would recognise."""
    kind = origin["kind"]
    if kind in SKILL_ORIGINS:
        name = as_text(origin.get("skillName") or origin.get("commandName"))
        return f"/{name} {as_text(origin.get('skillArgs') or origin.get('commandArgs'))}"[:LABEL_LENGTH]
    text = typed_text(content, origin)
    if kind in TASK_ORIGINS:
        text = re.sub(r"\nWall time: .*", "", notification_text(text)).replace("\n", ": ", 1)
    elif kind != "user":
        text = without_tags(text.rpartition("</git-context>")[2][:_LABEL_WINDOW])
    return text.lstrip()[:LABEL_LENGTH]


def parse_arguments(arguments: object) -> object:
    """Parse the JSON arguments of a call in a whole message. Invalid JSON is returned as a string."""
    try:
        return orjson.loads(arguments) if type(arguments) is str else arguments
    except orjson.JSONDecodeError:
        return arguments
