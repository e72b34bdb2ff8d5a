"""Long pauses between turns."""

from transcript.history.nodes import Item, Marker, Turn
from transcript.history.outline import place_line
from transcript.history.undos import undone_by
from transcript.history.view import View
from vis.entries.base import MarkerRenderer, renderers
from vis.render import figures
from vis.render.blocks import Block, note
from vis.render.row import MUTED, Span, muted

LONG_PAUSE_MS = 15 * 60_000


class Pause(Marker):
    """A marker for a pause. It has the next item's line, the pause's end time, and its length as label."""


def pause_before(view: View, item: Item) -> list[Pause]:
    """The pause before a turn. An undo gets the pauses of the turns that it removed."""
    if isinstance(item, Turn):
        turns = [item]
    else:
        turns = undone_by(view.tree, item.branch) if isinstance(item, Marker) and item.branch else []
    pauses = [(length, turn.time) for turn in turns if (length := _idle_before(view, turn)) >= LONG_PAUSE_MS]
    if not pauses:
        return []
    label = figures.elapsed(sum(length for length, _ in pauses))
    if len(pauses) > 1:
        label += f" in {len(pauses)} parts"
    return [Pause(place_line(item), pauses[-1][1], f"pause-{item.line}", "pause", label, "info")]


def _idle_before(view: View, turn: Turn) -> int:
    """The time since the previous turn in the journal ended, even if that turn was undone."""
    before = view.tree.turns.latest(turn.shown_line - 1)
    ended = view.turn_end_time(before) if before and turn.time - before.time >= LONG_PAUSE_MS else 0
    return turn.time - ended if ended else 0


@renderers.markers.register("pause")
class PauseMarker(MarkerRenderer):
    glyph, style = "⋯", MUTED

    def words(self) -> list[Span]:
        return [muted(f"of {self.marker.label}, until {figures.clock(self.marker.time, date=True)[:-3]}")]

    def blocks(self) -> list[Block]:
        return [note(f"This agent ran no turn for {self.marker.label}.", "")]
