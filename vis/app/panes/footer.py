"""The keys that the footer and the top of the help offer: those that work on the selected row."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from transcript.history.nodes import (
    DELEGATING_TOOLS,
    WRITING_TOOLS,
    Call,
    Marker,
    Reply,
    Step,
    TaskRef,
    Turn,
    calls_of,
)
from vis.disk.locate import MAIN
from vis.kit.document import Document
from vis.kit.panel import TURNS, Panel, Position
from vis.render.keys import Key
from vis.session.scene import Scene
from vis.widgets.hints import Hint, hints_for
from vis.widgets.row_list import RowList


class CursorRow(NamedTuple):
    position: Position
    panel: Panel[Any]
    scene: Scene
    row: Any | None
    has_problems: bool


class _Offer(NamedTuple):
    ids: str
    label: str
    meaning: str
    """A longer label, for the help."""
    works: Callable[[CursorRow], object] = lambda at: True


def _leads_on(at: CursorRow) -> object:
    row, view = at.row, at.scene.view
    if isinstance(row, TaskRef):
        return view.task_info(row.task).agent_id
    return view.call_agents(row) if isinstance(row, Call) else isinstance(row, Marker) and row.branch


def _is_in_step(at: CursorRow) -> object:
    if at.position.panel == TURNS and not isinstance(at.panel, Document):
        return isinstance(at.row, Call | Reply | Step)
    place = None if at.row is None else at.panel.place(at.scene, at.row)
    owner = at.scene.peer(place.agent_id) if place else None
    return place and place.line and owner and owner.tree.step_at(place.line)


def _has_edits(at: CursorRow) -> object:
    row = at.row
    if isinstance(row, Turn | Call):
        calls = calls_of([row]) if isinstance(row, Turn) else [row]
        return any(call.name in (*WRITING_TOOLS, *DELEGATING_TOOLS) for call in calls)
    if at.position.panel in ("Files", "Blame"):
        return row is not None
    return row.branch if isinstance(row, Marker) else at.position.panel == "Review" and row and row.path


def _has_undos(at: CursorRow) -> bool:
    return len(at.scene.tree.branch.values) > 1


def _has_turns(at: CursorRow) -> object:
    return at.scene.tree.turns.values


_OFFERS = [
    _Offer("open", "open", "open what it leads to", _leads_on),
    _Offer("follow", "present", "back to the present", lambda at: not at.scene.is_present),
    _Offer("why", "why", "why the model did this", _is_in_step),
    _Offer("revert", "revert", "revert its edits", _has_edits),
    _Offer("read", "read", "read as a conversation", lambda at: at.position.panel == TURNS),
    _Offer("search", "search", "search"),
    _Offer("next_problem", "problem", "next problem", lambda at: at.has_problems),
    _Offer("fork", "fork", "fork or redo from here", lambda at: at.scene.agent_id == MAIN and _has_turns(at)),
    _Offer("agents", "agents", "the agent tree", lambda at: len(at.scene.session.agents) > 1),
    _Offer("sessions", "sessions", "all sessions"),
    _Offer("previous_undo next_undo", "undos", "before and after an undo", _has_undos),
    _Offer(
        "compare",
        "compare",
        "compare two runs",
        lambda at: _has_undos(at) or at.scene.session.state.forked_from,
    ),
    _Offer("export", "export", "export", _has_turns),
    _Offer("earlier later", "time", "a step back or forward", _has_turns),
    _Offer("go_to", "go to", "go to a turn or a time", _has_turns),
    _Offer("maximise", "whole screen", "give a pane the screen"),
]
_LAST = {"help": "help", "quit": "quit"}


def hints_at(at: CursorRow | None, session_keys: Sequence[Key[Any]], *, for_help: bool = False) -> list[Hint]:
    """The hints, the most useful first. `at` is None while there are no rows yet."""
    keys = [*session_keys, *RowList.KEYS]
    if at is None:
        return hints_for(keys, {"sessions": "sessions"} | _LAST)
    panel = at.panel
    own = [key for key in panel.keys if key.in_footer and panel.offers(at.scene, at.row, key.id)]
    labels = {each.ids: each.meaning if for_help else each.label for each in _OFFERS if each.works(at)}
    if isinstance(panel, Document):
        labels["read"] = "tree"
    taken = {name for key in panel.keys for name in key.names}
    shared = [hint for hint in hints_for(keys, labels | _LAST) if not taken.intersection(hint.names)]
    return [*(Hint(key.names, key.label) for key in own), *shared]
