"""The row filters of the Turns panel."""

from collections.abc import Callable
from typing import NamedTuple

from transcript.history.nodes import WRITING_TOOLS, Call, Marker, Steer, Step, TaskRef, Turn
from transcript.history.outline import Attempt, Entry
from vis.session.scene import Scene
from vis.session.shell_calls import hidden_outcome


class TurnFilter(NamedTuple):
    name: str
    keeps: Callable[[Scene, Entry], bool]
    """A turn is also shown when anything inside it is kept."""


def _went_wrong(scene: Scene, entry: Entry) -> bool:
    view = scene.view
    if isinstance(entry, Call):
        return view.call_state(entry) == "error" or hidden_outcome(scene, entry) == "failed"
    if isinstance(entry, Turn):
        return view.turn_state(entry) in ("failed", "interrupted")
    if isinstance(entry, Step):
        return view.step_state(entry) == "failed"
    if isinstance(entry, TaskRef):
        return view.task_info(entry.task).went_wrong
    return isinstance(entry, Attempt) or (isinstance(entry, Marker) and entry.name == "damage")


def calls_to(name: str, *tools: str) -> TurnFilter:
    return TurnFilter(name, lambda scene, entry: isinstance(entry, Call) and entry.name in tools)


FILTERS = (
    TurnFilter("errors", _went_wrong),
    calls_to("edits", *WRITING_TOOLS),
    TurnFilter("prompts only", lambda scene, entry: isinstance(entry, Turn | Steer)),
)
