"""The sizes of the parts of requests, measured from the provider's own counts.

From one request to the next, the input grows by what was added. A reply is as large as its reported output,
and the other new parts share the rest by their estimates.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import TypeVar

from transcript.context.carried import Content, Part, RequestHistory, message_key
from transcript.context.conversation import StoredMessage
from transcript.context.model_context import ContextFold, ModelContext
from transcript.context.progress import COMPACTION
from transcript.context.restorable import last_on_chain
from transcript.history.nodes import Step
from transcript.history.view import View
from transcript.usage import Usage
from transcript.values import dump_json

_MOST_ERROR = 8
_MOST_FRAMING = 200
"""A growth is not believed if it is so many times off the estimates, beyond these tokens around a message."""


@dataclass(slots=True)
class Size:
    tokens: float
    is_output: bool = False
    """It is a reply's reported output, and needs no estimate."""
    measured: bool = False


S = TypeVar("S", bound=Size)


def request_usage(view: View, step: Step | None) -> Usage | None:
    """The usage of a step's last request, if it is recorded."""
    return step.spend.usage if step and step.spend and step.spend.line <= view.at else None


def first_size(view: View, content: Content, step_at: Callable[[int], Step | None]) -> tuple[int, bool]:
    """The `tokens` and `is_output` with which a part's `Size` starts."""
    if isinstance(content, StoredMessage) and not content.call and content.role == "assistant":
        step = step_at(content.line)
        usage = request_usage(view, step) if step and step.line == content.line else None
        if usage and usage.output > 0 and not usage.estimated_output:
            return usage.output, True
    return content.tokens or 1, False


def measure(history: RequestHistory[S]) -> None:
    """Correct the size of every part. Where the counts do not settle one, its estimate is scaled."""
    seen: set[Part[S]] = set()
    new: dict[Part[S], None] = {}
    last_input, last_model, only_added = 0, "", True
    known_change = 0.0
    shared, estimated = 0.0, 0.0
    for request in history.requests:
        for part in request.removed:
            only_added = False
            if part in new:
                del new[part]
            else:
                known_change -= part.value.tokens
        for part in request.added:
            if part in seen:
                known_change += part.value.tokens
            else:
                new[part] = None
        step = request.step
        usage = request_usage(history.view, step)
        total = usage.input if usage else 0
        is_counted = usage is not None and total > 0 and not usage.estimated_input
        if step and not is_counted:
            continue
        model = step.spend.alias if step and step.spend else ""
        sizes, replies = [], []
        guess, rest = 0.0, total - last_input - known_change
        for part in new:
            if (size := part.value).is_output:
                replies.append(size)
                rest -= size.tokens
            else:
                sizes.append(size)
                guess += size.tokens
        is_comparable = is_counted and last_model in ("", model)
        is_believed = is_comparable and guess / _MOST_ERROR <= rest <= guess * _MOST_ERROR + _MOST_FRAMING
        if is_believed and guess:
            shared, estimated, factor = shared + rest, estimated + guess, rest / guess
        else:
            factor = shared / estimated if estimated else 1
        for size in sizes:
            size.tokens *= factor
            size.measured = is_believed and only_added and len(sizes) == 1
        for size in replies:
            size.measured = is_believed
        seen.update(new)
        new.clear()
        last_input, last_model, only_added, known_change = total, model, True, 0.0


def measured_context(fold: ContextFold, view: View, context: ModelContext, step: Step | None) -> ModelContext:
    """A copy of the view's context with measured sizes. `step` is the one that sent it, if it is paid for.

    This reads the first request, which sizes the system prompt and the tools, and those since the last
    compaction or clear. So its time depends on the size of the context, not of the journal.
    """
    since = max(last_on_chain(view, COMPACTION), last_on_chain(view, "context.clear"), 1)
    if step and step.spend:
        view = View(view.tree, max(step.spend.line, view.at), running=True)

    def read(content: Content) -> Size:
        return Size(*first_size(view, content, view.tree.step_at))

    history = RequestHistory(view, fold.bodies, read, since=since, fold=fold)
    measure(history)
    _scale_to_last_input(history)
    sizes = {part.key: round(part.value.tokens) for part in history.parts}

    def size(key: Hashable, content: Content) -> int:
        return sizes.get(key) or content.tokens

    system, tools = context.system_prompt, context.tools
    declared = (tool._replace(tokens=size(dump_json(tool.declaration), tool)) for tool in tools.declared)
    return context._replace(
        system_prompt=system._replace(tokens=size(system.text, system)),
        tools=tools._replace(declared=tuple(declared)),
        messages=[replace(each, known_tokens=size(message_key(each), each)) for each in context.messages],
    )


def _scale_to_last_input(history: RequestHistory[Size]) -> None:
    """Make the parts of the last paid request add up to its input, by scaling those that are estimates."""
    usages = [request_usage(history.view, request.step) for request in history.requests]
    paid = [(index, usage) for index, usage in enumerate(usages) if usage and usage.reported_input > 0]
    if not paid:
        return
    index, usage = paid[-1]
    sent = [part.value for part in history.parts if any(first <= index < stop for first, stop in part.spans)]
    estimates = [size for size in sent if not size.measured]
    room = usage.input - sum(size.tokens for size in sent if size.measured)
    if room > 0 and (guess := sum(size.tokens for size in estimates)):
        for size in estimates:
            size.tokens *= room / guess
