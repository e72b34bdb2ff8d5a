"""The entries of a turn, in the order in which they happened."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from transcript.history.nodes import Aside, Call, Item, Marker, Node, Reply, Retry, Step, TaskRef, Turn
from transcript.history.permissions import verdict_lines
from transcript.history.replies import reply_parts, whole_frames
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
    """A turn's steps, their frames and retries, and the markers and tasks from while it ran."""
    entries: list[Entry] = [aside for aside in view.asides(turn) if _has_row(view, aside)]
    for step in view.steps(turn):
        entries += [step, *(Attempt(step, retry) for retry in view.retries(step))]
        entries += whole_frames(view.frames(step))
    return sorted(entries, key=lambda entry: entry.line)


def unfolded(view: View, items: Iterable[Item]) -> Iterator[Entry]:
    for item in items:
        if is_top_level(view, item):
            yield item
            yield from inside(view, item) if isinstance(item, Turn) else ()


def _has_row(view: View, aside: Aside) -> bool:
    if not isinstance(aside, TaskRef):
        return aside.level != "quiet"
    # The row of an Agent call already describes its one foreground subagent.
    info = view.task_info(aside.task)
    return info.detached or not info.call or info.call.name != "Agent"


def place_line(entry: Entry) -> int:
    """Return a line that is on every branch that has the entry. A turn's first line can survive its undo."""
    return entry.shown_line if isinstance(entry, Turn) else entry.line


def record_lines(view: View, entry: Entry) -> list[int]:
    """The records that make up an entry."""
    lines = [entry.line]
    if isinstance(entry, Turn):
        lines += [entry.input_line, *(each.line for each in (entry.cancel, entry.ending) if each)]
    elif isinstance(entry, Step):
        lines += [entry.end_line, *(each.line for each in (entry.spend, entry.interruption) if each)]
    elif isinstance(entry, Call):
        asked = [each for ask in entry.interactions for each in (ask, ask.answer) if each]
        lines += [entry.call_line, entry.result_line, *(each.line for each in asked)]
        lines += verdict_lines(view, entry)
    elif isinstance(entry, Reply):
        lines += [part.line for part in reply_parts(view, entry)]
    elif isinstance(entry, TaskRef):
        lines += entry.task.info.lines
    elif isinstance(entry, Marker):
        lines.append(entry.sequel_line)
    return [line for line in sorted(set(lines)) if view.has(line)] or [entry.line]


def entry_at(view: View, line: int) -> Entry | None:
    """The entry that a record belongs to, or else the last one before it."""
    if line in view.tree.verdicts and line in view.chain and (call := call_on_line(view, line)):
        return call
    stop = bisect_right(view.items, view.tree.placed_line(line), key=place_line)
    earlier = (view.items[index] for index in reversed(range(stop)))
    turn = next((item for item in earlier if item.line <= line and is_top_level(view, item)), None)
    if not isinstance(turn, Turn):
        return turn
    entries = [turn, *(each for each in inside(view, turn) if each.line <= line)]
    owners = (each for each in entries if not isinstance(each, Attempt) or each.retry.line)
    return next((each for each in owners if line in record_lines(view, each)), entries[-1])


def plan_review_of(view: View, revision: Marker) -> Call | None:
    """Find the `ExitPlanMode` call that showed this revision to the user, in the step that saved it."""
    step = view.tree.step_at(revision.line)
    frames = view.frames(step) if step else []
    reviews = [each for each in frames if isinstance(each, Call) and each.name == "ExitPlanMode"]
    return next((call for call in reviews if not 0 < call.result_line < revision.line), None)


def call_name(call: Call) -> str:
    return f"{call.name} {call.label}".rstrip()


def call_on_line(view: View, line: int) -> Call | None:
    """Find the call that this line makes, reviews or answers, even if later steps have begun."""
    if line in view.tree.verdicts and (own := view.tree.step_at(line)):
        calls = (frame for frame in view.frames(own) if isinstance(frame, Call))
        return next((call for call in calls if line in verdict_lines(view, call)), None)
    turn = view.tree.turn_at(line)
    for step in reversed(turn.steps if turn else []):
        for frame in step.frames if step.line <= line else []:
            if isinstance(frame, Call) and line in (frame.call_line, frame.result_line):
                return frame
    return None
