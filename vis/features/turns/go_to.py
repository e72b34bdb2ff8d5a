"""`:` goes to a turn, a step, a line or a time."""

from bisect import bisect_right
from functools import partial

from transcript.history.outline import place_line
from transcript.history.positions import find_node, line_at_time
from transcript.values import as_int
from vis.kit.host import Host
from vis.kit.panel import Ask, Place, Reaction
from vis.session.scene import Scene
from vis.session.times import TypedTime, moment_named

_FORMS = "a turn (t4), step (t4.2), line (212) or time (14:32)"


def ask_where(host: Host) -> Reaction:
    return Ask(f"go to {_FORMS}", partial(place_named, host.scene)) if host.scene else None


def place_named(scene: Scene, typed: str) -> Place | str | None:
    """The place that the user typed, or an error message. The current branch is searched first."""
    text, tree = typed.strip(), scene.tree
    if not text:
        return None
    if (line := as_int(text)) is not None:
        is_there = 1 <= line <= tree.line
        return Place(scene.agent_id, line) if is_there else f"The journal has lines 1 to {tree.line:,}."
    if moment := moment_named(tree, text):
        return Place(scene.agent_id, _line_at(scene, moment))
    name = text.lower() if text[0] in "tT" else f"t{text}"
    node = find_node(tree, name, scene.view.chain) or find_node(tree, name)
    return Place(scene.agent_id, place_line(node)) if node else f"There is no {text}. Give {_FORMS}."


def _line_at(scene: Scene, moment: TypedTime) -> int:
    """The line that was being written at that time, or else the line of the next turn."""
    turns = scene.tree.turns.values
    index = bisect_right(turns, moment.first - 1, key=lambda turn: turn.time)
    ending = turns[index - 1].ending if index else None
    is_between = not index or (ending is not None and ending.time < moment.first)
    if index < len(turns) and (is_between or turns[index].time <= moment.last):
        return turns[index].shown_line
    return line_at_time(scene.tree, moment.first)
