"""The row and the detail of each part of a model context."""

from transcript.context.carried import message_key
from transcript.context.conversation import StoredMessage
from transcript.context.instructions import instructions_name, instructions_subjects, is_update
from transcript.context.model_context import ModelContext
from transcript.context.preamble import SystemPrompt, Tools
from transcript.context.retention import CUT, TRIMMED
from transcript.context.unstored import NOT_STORED
from transcript.history.folds.calls import subject_of
from transcript.values import Json, as_dict, as_dicts, as_text
from transcript.wire.messages import (
    LABEL_LENGTH,
    input_label,
    media_of,
    parse_arguments,
    parts_of,
    text_of,
    without_tags,
)
from vis.entries.media import media_blocks
from vis.entries.renderers import input_renderer
from vis.features.context.bar import KIND_STYLES
from vis.features.context.shares import INSTRUCTIONS, RESULTS, kind_of, position_labels, tool_of
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, Heading, Passage, json_passage, note, readable, titled
from vis.render.row import BAD, MUTED, WARN, Row, Span, muted
from vis.render.unmarked import unmarked
from vis.session.scene import Scene

Part = SystemPrompt | Tools | StoredMessage

_NAMES = {"prompts": "prompt", "replies": "reply", "reminders": "reminder", RESULTS: "result"}
_NAME_WIDTH = 12
_POSITION_WIDTH = 4
_REMARKS = {
    NOT_STORED: "Kimi Code adds this reminder when it applies the compaction, and does not store it.",
    CUT: "A compaction kept only this much of the prompt.",
    TRIMMED: "A compaction that was short of room took out the middle of this prompt, and its media.",
    "cleared": "A micro-compaction replaced this result. `r` shows what it was.",
    "interrupted": "The call was never answered, so Kimi Code puts this in place of its result.",
}


def numbered_parts(context: ModelContext) -> list[tuple[Part, str]]:
    """Every part in order, with its position in the request."""
    return [(context.system_prompt, "#0"), (context.tools, ""), *position_labels(context).items()]


def is_same_part(one: object, other: object) -> bool:
    """Whether two rows show the same part. Each context has copies of its own, with their sizes."""
    if isinstance(one, StoredMessage) and isinstance(other, StoredMessage):
        return message_key(one) == message_key(other)
    return one is other


def part_row(scene: Scene, part: Part, total: int, position: str | None = None) -> Row:
    """The row of a part, with its share of `total` tokens."""
    if isinstance(part, StoredMessage):
        row = message_row(scene, part)
    elif isinstance(part, SystemPrompt):
        text = part.text[:LABEL_LENGTH].lstrip() or muted("not recorded")
        row = Row([_name("system", MUTED), text])
    else:
        names = " ".join(tool.name for tool in part.declared)
        count = f"{len(part.declared)}  " if names else ""
        row = Row([_name("tools", MUTED), count, muted(names or "none recorded")])
    size, share = part.tokens, part.tokens / max(total, 1)
    percent = figures.share(share) if share >= 0.005 else ""
    sized = (f"{figures.tokens(size) if size else '':>4} {percent:>5}", "bold" if share >= 0.1 else MUTED)
    number = "" if position is None else f"{position:<{_POSITION_WIDTH}} "
    return Row([muted(f"{number}{_step_name(scene, part):<7} "), *row.left], [*row.right, sized])


def message_row(scene: Scene, stored: StoredMessage) -> Row:
    kind = kind_of(stored)
    left = [_name(_name_of(stored), KIND_STYLES.get(kind, "")), *_words(scene, stored, kind)]
    left += [muted(f" [{media}]") for media, _ in media_of(stored.message.get("content"))]
    return Row(left, [(stored.remark, WARN)] if stored.remark else [])


def part_detail(scene: Scene, part: Part) -> Detail:
    if isinstance(part, StoredMessage):
        title, blocks = f"{_name_of(part)} {_source_of(part)}".rstrip(), message_blocks(scene, part)
    elif isinstance(part, SystemPrompt):
        title, blocks = "system prompt", [Passage("output", part.text)]
    else:
        title, blocks = "tools", _tool_blocks(part)
    size = f"about {part.tokens:,} tokens" if part.tokens else ""
    where = (_step_name(scene, part), f"line {part.line}" if part.line else "", size)
    return Detail(title, blocks, " · ".join(filter(None, where)))


def message_blocks(scene: Scene, stored: StoredMessage) -> list[Block]:
    """The text as the model got it, not as the other panels present it."""
    message, content = stored.message, parts_of(stored.message.get("content"))
    blocks: list[Block] = [note(_REMARKS[stored.remark], WARN)] if stored.remark else []
    blocks += titled("thinking", thinking := _thinking(content))
    if text := "\n".join(filter(None, (text_of([part]) for part in content))):
        blocks += titled("text", text) if thinking else [Passage("output", text)]
    blocks += [*media_blocks(scene, content), *titled("note", as_text(message.get("note")))]
    for call in as_dicts(message.get("toolCalls")):
        arguments = parse_arguments(call.get("arguments"))
        blocks += [Heading(f"calls {as_text(call.get('name'))}"), *readable(arguments)]
    for tool in as_dicts(message.get("tools")):
        blocks += _declaration(tool)
    return blocks or [note("empty")]


def _name(name: str, style: str) -> Span:
    return f"{name:<{_NAME_WIDTH - 1}} ", style


def _name_of(stored: StoredMessage) -> str:
    if (kind := kind_of(stored)) != "other":
        return instructions_name(stored) or _NAMES.get(kind, kind)
    origin = stored.origin["kind"]
    return input_renderer(origin).tag or str(origin).partition("_")[0].replace("system", "engine")


def _source_of(stored: StoredMessage) -> str:
    if stored.role == "tool":
        return tool_of(stored)
    return as_text(stored.origin.get("variant") or stored.origin.get("name") or stored.origin.get("event"))


def _step_name(scene: Scene, part: Part) -> str:
    if not isinstance(part, StoredMessage) or not (turn := scene.tree.turn_at(part.line)):
        return ""
    step = scene.tree.step_at(part.line) if kind_of(part) in ("replies", RESULTS) else None
    return scene.view.name(turn, step)


def _words(scene: Scene, stored: StoredMessage, kind: str) -> list[Span]:
    message, content = stored.message, parts_of(stored.message.get("content"))
    text = text_of(content)[: 2 * LABEL_LENGTH].lstrip()
    if kind == RESULTS:
        subject = subject_of(as_dict(parse_arguments(stored.call.get("arguments"))))[:LABEL_LENGTH]
        failed = ("✗ " if message.get("isError") else "", BAD)
        return [failed, (f"{tool_of(stored)} ", "bold"), scene.session.shorten_path(subject) or muted(text)]
    if kind == "replies":
        calls = ", ".join(as_text(call.get("name")) for call in as_dicts(message.get("toolCalls")))
        thinking = muted(unmarked(_thinking(content)[:LABEL_LENGTH]) or ("" if calls else "empty"))
        return [muted(calls and f"→ {calls}  "), unmarked(text) or thinking]
    if kind == "summary":
        return [unmarked(scene.bodies.compaction_summary(stored.line)[:LABEL_LENGTH] or text)]
    if kind == INSTRUCTIONS:
        subjects = " ".join(map(scene.session.shorten_path, instructions_subjects(stored)))
        return ["update  " if is_update(stored) else "", muted(subjects or unmarked(without_tags(text)))]
    if kind == "prompts":
        return [(unmarked(input_label(content, stored.origin)), "bold")]
    declared = " ".join(as_text(tool.get("name")) for tool in as_dicts(message.get("tools")))
    label = without_tags(text) if kind == "reminders" else input_label(content, stored.origin)
    return [f"{source}  " if (source := _source_of(stored)) else "", muted(label or declared)]


def _thinking(content: list[Json]) -> str:
    return "".join(as_text(part.get("think")) for part in content if not part.get("hidden"))


def _tool_blocks(tools: Tools) -> list[Block]:
    if tools.names_only:
        names = [note(tool.name, "") for tool in tools.declared]
        return [note("The journal has only the names of the tools that were allowed."), *names]
    largest_first = sorted(tools.declared, key=lambda tool: -tool.tokens)
    sizes: list[tuple[str, Span]] = [(tool.name, f"{tool.tokens:>6,}") for tool in largest_first]
    sizes += [(name, muted("loaded on demand")) for name in tools.on_demand]
    return [Facts(sizes), *(block for tool in tools.declared for block in _declaration(tool.declaration))]


def _declaration(tool: Json) -> list[Block]:
    schema = [json_passage(tool["parameters"])] if "parameters" in tool else []
    return [Heading(as_text(tool.get("name"))), Passage("output", as_text(tool.get("description"))), *schema]
