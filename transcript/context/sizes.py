"""The sizes of the parts of requests, measured from the provider's own counts.

From one request to the next, the input grows by what was added. A reply is as large as its reported output,
and the other new parts share the rest by their estimates.
"""

from dataclasses import dataclass
from typing import TypeVar

from transcript.context.carried import Content, Part, RequestHistory
from transcript.context.conversation import StoredMessage
from transcript.history.nodes import Step
from transcript.history.view import View
from transcript.usage import Usage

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


def first_size(view: View, content: Content) -> tuple[int, bool]:
    """The `tokens` and `is_output` with which a part's `Size` starts."""
    if isinstance(content, StoredMessage) and not content.call and content.role == "assistant":
        step = view.tree.step_at(content.line)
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
        is_counted = usage is not None and usage.input > 0 and not usage.estimated_input
        if step and not is_counted:
            continue
        model = step.spend.alias if step and step.spend else ""
        sizes = [part.value for part in new if not part.value.is_output]
        replies = [part.value for part in new if part.value.is_output]
        guess = sum([size.tokens for size in sizes])
        total = usage.input if usage else 0
        rest = total - last_input - known_change - sum([size.tokens for size in replies])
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
