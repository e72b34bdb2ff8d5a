"""The row filters of the Turns panel."""

from collections.abc import Callable
from typing import NamedTuple

from transcript.history.nodes import WRITING_TOOLS, Call, Marker, Steer, Step, TaskRef, Turn
from transcript.history.outline import Attempt, Entry
from transcript.history.view import View


class TurnFilter(NamedTuple):
    name: str
    keeps: Callable[[View, Entry], bool]
    """A turn is also shown when anything inside it is kept."""


def _went_wrong(view: View, entry: Entry) -> bool:
    if isinstance(entry, Call):
        return view.call_state(entry) == "error"
    if isinstance(entry, Turn):
        return view.turn_state(entry) in ("failed", "interrupted")
    if isinstance(entry, Step):
        return view.step_state(entry) == "failed"
    if isinstance(entry, TaskRef):
        return view.task_info(entry.task).went_wrong
    return isinstance(entry, Attempt) or (isinstance(entry, Marker) and entry.name == "damage")


def calls_to(name: str, *tools: str) -> TurnFilter:
    return TurnFilter(name, lambda view, entry: isinstance(entry, Call) and entry.name in tools)


FILTERS = (
    TurnFilter("errors", _went_wrong),
    calls_to("edits", *WRITING_TOOLS),
    TurnFilter("prompts only", lambda view, entry: isinstance(entry, Turn | Steer)),
)
