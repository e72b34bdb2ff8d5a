"""The order in which a turn's parts are read: each stands where it happened."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.history.nodes import Aside, Call, Item, Node, Reply, Retry, Step, TaskRef, Turn
from transcript.history.view import View


class Attempt(NamedTuple):
    """A failed model call, shown under its step."""

    step: Step
    retry: Retry

    @property
    def line(self) -> int:
        return self.retry.line or self.step.line


Entry = Node | Attempt


def turn_of(entry: Entry) -> Turn | None:
    if isinstance(entry, Turn):
        return entry
    return entry.step.turn if isinstance(entry, Reply | Call | Attempt) else entry.turn


def step_of(entry: Entry) -> Step | None:
    return entry if isinstance(entry, Step) else getattr(entry, "step", None)


def is_top_level(view: View, item: Item) -> bool:
    return isinstance(item, Turn) or (item.turn is None and _has_row(view, item))


def inside(view: View, turn: Turn) -> list[Entry]:
    """Its steps, their frames and retries, and the markers and tasks from while it ran."""
    entries: list[Entry] = [aside for aside in view.asides(turn) if _has_row(view, aside)]
    for step in view.steps(turn):
        entries += [step, *(Attempt(step, retry) for retry in view.retries(step)), *view.frames(step)]
    return sorted(entries, key=lambda entry: entry.line)


def unfolded(view: View, items: list[Item]) -> Iterator[Entry]:
    for item in items:
        if is_top_level(view, item):
            yield item
            yield from inside(view, item) if isinstance(item, Turn) else ()


def _has_row(view: View, aside: Aside) -> bool:
    if not isinstance(aside, TaskRef):
        return aside.level != "quiet"
    # The row of an Agent call says all there is to say of its one foreground subagent.
    info = view.task_info(aside.task)
    return info.detached or not info.call or info.call.name != "Agent"
