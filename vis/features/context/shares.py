"""Questions about a model context: which one a line selects, what fills it, what a compaction changed."""

from collections import Counter
from typing import NamedTuple

from transcript.context.conversation import StoredMessage
from transcript.context.instructions import instructions_name
from transcript.context.model_context import ContextFold, ModelContext
from transcript.context.progress import COMPACTION
from transcript.context.sizes import measured_context, request_usage
from transcript.history.nodes import Step
from transcript.history.positions import line_after, line_before_reply
from transcript.history.view import View
from transcript.values import as_text
from transcript.wire.messages import media_of

RESULTS = "results"
INSTRUCTIONS = "instructions"
_KIND_BY_ORIGIN = {"injection": "reminders", "compaction_summary": "summary"}
_KIND_BY_ROLE = {"assistant": "replies", "tool": RESULTS}


class ContextTarget(NamedTuple):
    view: View
    step: Step | None = None
    """The step whose request this is. None for the context as it stands at the view's line."""
    compaction_line: int = 0


class ContextShare(NamedTuple):
    kind: str
    tool: str
    """The tool's name, if the kind is `RESULTS`."""
    tokens: int


def view_at(view: View, line: int) -> View:
    """The view at an earlier line; for any other line, the view itself."""
    return view if line >= view.at else View(view.tree, line, running=True)


def target_at(view: View, line: int) -> ContextTarget:
    """The request of the step that holds a line, or else of the step that is the first to see it."""
    tree = view.tree
    line = min(line, view.at)
    if line in tree.lines_of.get(COMPACTION, ()):
        return ContextTarget(view_at(view, line), compaction_line=line)
    turn = tree.turn_at(line)
    steps = (step for step in (turn.steps if turn else ()) if step.line <= view.at)
    if step := next((step for step in steps if line <= line_after(tree, step)), None):
        return ContextTarget(view_at(view, line_before_reply(tree, step)), step)
    return ContextTarget(view_at(view, tree.placed_line(line)))


def sized_context(fold: ContextFold, target: ContextTarget, known: View) -> ModelContext:
    """The target's context, with sizes from the provider's counts as far as `known` has them."""
    paid_step = target.step if request_usage(known, target.step) else None
    return measured_context(fold, target.view, fold.at(target.view), paid_step)


def kind_of(stored: StoredMessage) -> str:
    if instructions_name(stored):
        return INSTRUCTIONS
    if kind := _KIND_BY_ORIGIN.get(stored.origin["kind"]) or _KIND_BY_ROLE.get(stored.role):
        return kind
    return "prompts" if stored.is_prompt or stored.origin.get("name") == "subagent" else "other"


def tool_of(stored: StoredMessage) -> str:
    return as_text(stored.call.get("name")) or "unknown"


def shares(context: ModelContext) -> list[ContextShare]:
    """What fills a context, in a fixed order, with the results last and the largest of them first."""
    kinds = dict.fromkeys((INSTRUCTIONS, "prompts", "summary", "replies", "reminders", "other"), 0)
    results: Counter[str] = Counter()
    for stored in context.messages:
        if (kind := kind_of(stored)) == RESULTS:
            results[tool_of(stored)] += stored.tokens
        else:
            kinds[kind] += stored.tokens
    kinds = {"system": context.system_prompt.tokens, "tools": context.tools.tokens, **kinds}
    found = [ContextShare(kind, "", tokens) for kind, tokens in kinds.items() if tokens]
    return found + [ContextShare(RESULTS, tool, tokens) for tool, tokens in results.most_common()]


def position_labels(context: ModelContext) -> dict[StoredMessage, str]:
    """Each message's number, as in a provider's errors. `~` marks one that unstored messages may shift."""
    sure = sure_positions(context)
    return {
        stored: "-" if position is None else f"{'#' if index < sure else '~'}{position}"
        for index, (stored, position) in enumerate(zip(context.messages, context.positions, strict=True))
    }


def sure_positions(context: ModelContext) -> int:
    """How many messages come before the first place where Kimi Code may add one that it does not store."""
    if context.tools.on_demand:
        return 0
    media_in_results = False
    for index, stored in enumerate(context.messages):
        if media_in_results and stored.role != "tool":
            return index
        media_in_results |= stored.role == "tool" and bool(media_of(stored.message.get("content")))
    return len(context.messages)


def outcome(before: ModelContext, after: ModelContext, compaction_line: int) -> list[list[StoredMessage]]:
    """The messages that a compaction added, kept and dropped."""
    kept = [stored for stored in after.messages if stored.line != compaction_line]
    kept_lines = {stored.line for stored in kept}
    added = (stored for stored in after.messages if stored.line == compaction_line)
    dropped = [stored for stored in before.messages if stored.line not in kept_lines]
    return [sorted(added, key=lambda stored: kind_of(stored) != "summary"), kept, dropped]
