"""Compares the inputs of two runs, at the first request in which they differ."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from transcript.context.conversation import StoredMessage
from transcript.context.instructions import instructions_name
from transcript.context.model_context import ContextFold, ModelContext
from transcript.history.nodes import Call, Step, Turn
from transcript.history.positions import line_after, line_before_reply
from transcript.history.view import View
from transcript.line_edits import line_edits
from transcript.values import as_dicts, as_text, dump_json
from vis.features.compare.alignment import Alignment, Part, TurnEnding, content_text, portable
from vis.features.compare.aspect import Aspect, Names, diff_blocks
from vis.features.compare.sides import Side
from vis.render import figures
from vis.render.blocks import Block, Facts, Heading, Passage, note
from vis.render.row import WARN, Row, muted
from vis.session.scene import Scene

_NOT_RECORDED = "not recorded"


class ModelInput(NamedTuple):
    """What the model was given on one side."""

    scene: Scene
    view: View
    step: Step | None
    context: ModelContext

    @property
    def where(self) -> str:
        return self.view.step_name(self.step) if self.step else "its end"


class _SizedText(NamedTuple):
    text: str = ""
    tokens: int = 0


def request_steps(alignment: Alignment) -> tuple[Step | None, ...]:
    """Each side's first step that differs; if none differs, its first step that is not shared."""
    first = alignment.first_difference
    turns = first.turns if first else alignment.turns[0] if alignment.turns else (None, None)
    pairs = alignment.pairs(turns) if any(turns) else []
    later = pairs[pairs.index(first) :] if first else pairs
    parts = [pair.left for pair in later], [pair.right for pair in later]
    return tuple(map(_step_of, alignment.sides, (next(filter(None, each), None) for each in parts)))


def model_input_at(side: Side, step: Step | None) -> ModelInput:
    """The model's input at a step. Without one: after the side's first own turn, or at its end."""
    scene = side.scene
    if step:
        line = line_before_reply(scene.tree, step)
    else:
        line = line_after(scene.tree, side.turns[0]) if side.turns else side.view.at
    view = View(scene.tree, min(line, side.view.at), running=True)
    return ModelInput(scene, view, step, ContextFold(scene.bodies).at(view))


def input_aspects(left: ModelInput, right: ModelInput, names: Names) -> Iterator[Aspect]:
    for (name, one), other in zip(_settings(left).items(), _settings(right).values(), strict=True):
        if one or other:
            rows = (Row([value or muted(_NOT_RECORDED)]) for value in (one, other))
            yield Aspect(name, next(rows), next(rows), one != other if one and other else None)
    yield _system_prompt(left, right, names)
    yield from _instructions(left, right, names)
    yield _tools(left, right, names)
    yield _context(left, right, names)


def _step_of(side: Side, part: Part | None) -> Step | None:
    if isinstance(part, Call):
        return part.step
    if part is None:
        return None
    steps = side.steps(part if isinstance(part, Turn) else part.turn)
    if isinstance(part, TurnEnding):
        return steps[-1] if steps else None
    return next((step for step in steps if step.line >= part.line), None)


def _settings(given: ModelInput) -> dict[str, str]:
    tree, at = given.view.tree, given.view.at
    settings, step = tree.settings.at(at), given.step
    return {
        "model": given.scene.view.step_model(step) if step else given.view.model,
        "thinking": settings.thinking_effort,
        "profile": settings.profile,
        "permission": tree.permission.at(at),
        "plan mode": "off" if tree.plan_mode.at(at) is None else "on",
        "directory": given.scene.session.state.cwd or "",
    }


def _system_prompt(left: ModelInput, right: ModelInput, names: Names) -> Aspect:
    prompts = left.context.system_prompt, right.context.system_prompt
    one, other = (_SizedText(each.text, each.tokens) for each in prompts)
    aspect = _texts("system prompt", one, other, names, _NOT_RECORDED)
    return aspect if one.text and other.text else aspect._replace(differs=None)


def _instructions(left: ModelInput, right: ModelInput, names: Names) -> Iterator[Aspect]:
    """Compare AGENTS.md, skills and similar instructions that are stored as messages."""
    ones, others = _instruction_texts(left), _instruction_texts(right)
    for name in ones | others:
        yield _texts(
            name, ones.get(name, _SizedText()), others.get(name, _SizedText()), names, "no such message"
        )


def _instruction_texts(given: ModelInput) -> dict[str, _SizedText]:
    found: dict[str, _SizedText] = {}
    for stored in given.context.messages:
        if name := instructions_name(stored):
            text, tokens = found.get(name, _SizedText())
            added = content_text(given.scene, stored.message.get("content"))
            found[name] = _SizedText(f"{text}{added}\n", tokens + stored.tokens)
    return found


def _texts(name: str, one: _SizedText, other: _SizedText, names: Names, missing: str) -> Aspect:
    left, right = (
        Row([f"~{figures.tokens(tokens)} tokens" if text else muted(missing)])
        for text, tokens in (one, other)
    )
    if one.text and other.text and one.text != other.text:
        return Aspect(name, left, right, True, partial(diff_blocks, one.text, other.text, names))
    return Aspect(
        name, left, right, one.text != other.text, lambda: [Passage("output", one.text or other.text)]
    )


def _tools(left: ModelInput, right: ModelInput, names: Names) -> Aspect:
    both = left.context.tools, right.context.tools
    ones, others = ({tool.name: tool.declaration for tool in each.declared} for each in both)
    is_partial = any(each.names_only for each in both)
    only = sorted(ones.keys() - others.keys()), sorted(others.keys() - ones.keys())
    changed = [] if is_partial else [name for name in ones if name in others and ones[name] != others[name]]

    def blocks() -> list[Block]:
        alike = [name for name in ones if name in others and name not in changed]
        facts = [(f"only {name}", ", ".join(each)) for name, each in zip(names, only, strict=True)]
        shown: list[Block] = [Facts([*facts, ("in both", ", ".join(alike))])]
        shown += [note("Only the names of the allowed tools are recorded.", WARN)] if is_partial else []
        for name in changed:
            texts = [
                dump_json(each[name], indent=True).replace(b"\\n", b"\n") + b"\n" for each in (ones, others)
            ]
            shown += [Heading(name), *diff_blocks(texts[0], texts[1], names)]
        return shown

    rows = [
        Row([figures.count(len(each), "tool"), (f", also {', '.join(own)}" if own else "", WARN)])
        for each, own in zip((ones, others), only, strict=True)
    ]
    reworded = [(f"{len(changed)} reworded", WARN)] if changed else []
    differs = bool(any(only) or changed) if both[0].names_only == both[1].names_only else None
    return Aspect("tools", rows[0], rows[1]._replace(right=reworded), differs, blocks)


def _context(left: ModelInput, right: ModelInput, names: Names) -> Aspect:
    ones, others = (
        [_message_text(each.scene, stored) for stored in each.context.messages] for each in (left, right)
    )
    edits = line_edits(ones, others)

    def blocks() -> Iterator[Block]:
        for name, each in zip(names, (left, right), strict=True):
            yield from (note(f"{name} is approximate: {why}", WARN) for why in each.context.approximate)
        for kind, old_start, old_stop, new_start, new_stop in edits:
            if kind == "equal":
                yield Heading(f"{figures.count(old_stop - old_start, 'message')} the same")
            else:
                old, new = "\n".join(ones[old_start:old_stop]), "\n".join(others[new_start:new_stop])
                yield Heading(
                    f"{old_stop - old_start:,} against {figures.count(new_stop - new_start, 'message')}"
                )
                yield from diff_blocks(old, new, names)

    rows = [
        Row(
            [figures.count(len(each.context.messages), "message")],
            [muted(f"~{figures.tokens(each.context.tokens)}")],
        )
        for each in (left, right)
    ]
    return Aspect("context", rows[0], rows[1], ones != others, lambda: [*blocks()])


def _message_text(scene: Scene, stored: StoredMessage) -> str:
    """A message as comparable text, without the ids of calls, which always differ."""
    calls = (
        portable(scene, f"{as_text(call.get('name'))} {as_text(call.get('arguments'))}")
        for call in as_dicts(stored.message.get("toolCalls"))
    )
    lines = [
        f"[{instructions_name(stored) or stored.role}]",
        content_text(scene, stored.message.get("content")),
        *calls,
    ]
    return "\n".join(filter(None, lines))
