"""Reading a model context: which moment a line means, what fills it, and what a compaction did to it."""

from collections import Counter
from typing import NamedTuple

from transcript.context.conversation import Said
from transcript.context.model_context import COMPACTION, ModelContext
from transcript.history.nodes import Step
from transcript.history.positions import line_after, line_before_reply
from transcript.history.view import View
from transcript.values import as_text
from transcript.wire.messages import media_of

RESULTS = "results"
_KIND_BY_ORIGIN = {"injection": "reminders", "compaction_summary": "summary"}
_KIND_BY_ROLE = {"assistant": "replies", "tool": RESULTS}


class Moment(NamedTuple):
    view: View
    step: Step | None = None
    """The step whose request this is. None for the context as it stands at the view's line."""
    compaction_line: int = 0


class Share(NamedTuple):
    kind: str
    tool: str
    """For results."""
    tokens: int


class Outcome(NamedTuple):
    added: list[Said]
    kept: list[Said]
    dropped: list[Said]


def view_at(view: View, line: int) -> View:
    """An earlier line, or the view itself."""
    return view if line >= view.at else View(view.tree, line, running=True)


def moment_of(view: View, line: int) -> Moment:
    """The request of the step that holds a line, or else of the step that is the first to see it."""
    tree = view.tree
    line = min(line, view.at)
    if line in tree.lines_of.get(COMPACTION, ()):
        return Moment(view_at(view, line), compaction_line=line)
    turn = tree.turn_at(line)
    steps = (step for step in (turn.steps if turn else ()) if step.line <= view.at)
    if step := next((step for step in steps if line <= line_after(tree, step)), None):
        return Moment(view_at(view, line_before_reply(tree, step)), step)
    return Moment(view_at(view, tree.placed_line(line)))


def kind_of(said: Said) -> str:
    if kind := _KIND_BY_ORIGIN.get(said.origin["kind"]) or _KIND_BY_ROLE.get(said.role):
        return kind
    return "prompts" if said.is_prompt or said.origin.get("name") == "subagent" else "other"


def tool_of(said: Said) -> str:
    return as_text(said.call.get("name")) or "unknown"


def shares(context: ModelContext) -> list[Share]:
    """In a fixed order, with the results last and the largest of them first."""
    kinds = dict.fromkeys(("prompts", "summary", "replies", "reminders", "other"), 0)
    results: Counter[str] = Counter()
    for said in context.messages:
        if (kind := kind_of(said)) == RESULTS:
            results[tool_of(said)] += said.tokens
        else:
            kinds[kind] += said.tokens
    kinds = {"system": context.system_prompt.tokens, "tools": context.tools.tokens, **kinds}
    found = [Share(kind, "", tokens) for kind, tokens in kinds.items() if tokens]
    return found + [Share(RESULTS, tool, tokens) for tool, tokens in results.most_common()]


def position_labels(context: ModelContext) -> dict[Said, str]:
    """The numbers that a provider's errors use. `~` is where a message that is not stored may shift them."""
    labels = {}
    unsure = any(tool.declaration.get("deferred") for tool in context.tools.declared)
    media_in_results = False
    for said, position in zip(context.messages, context.positions, strict=True):
        unsure |= media_in_results and said.role != "tool"
        labels[said] = "-" if position is None else f"{'~' if unsure else '#'}{position}"
        media_in_results |= said.role == "tool" and bool(media_of(said.message.get("content")))
    return labels


def outcome(before: ModelContext, after: ModelContext, compaction_line: int) -> Outcome:
    kept = [said for said in after.messages if said.line != compaction_line]
    kept_lines = {said.line for said in kept}
    added = (said for said in after.messages if said.line == compaction_line)
    return Outcome(
        sorted(added, key=lambda said: kind_of(said) != "summary"),
        kept,
        [said for said in before.messages if said.line not in kept_lines],
    )
