"""Long silences between one turn and the next."""

from transcript.history.nodes import Item, Marker, Turn
from transcript.history.view import View
from vis.entries.base import MarkerRenderer, renderers
from vis.render import figures
from vis.render.blocks import Block, note
from vis.render.row import MUTED, Span, muted

LONG_PAUSE_MS = 15 * 60_000


class Pause(Marker):
    """It has the line and the time of the turn that ended it. Its label is its length."""


def pause_before(view: View, item: Item) -> list[Pause]:
    """Counted from the turn before it in the journal, undone or not: time spent on that was no pause."""
    if not isinstance(item, Turn) or not (before := view.tree.turns.latest(item.shown_line - 1)):
        return []
    ended = view.turn_end_time(before) if item.time - before.time >= LONG_PAUSE_MS else 0
    if not ended or item.time - ended < LONG_PAUSE_MS:
        return []
    length = figures.elapsed(item.time - ended)
    return [Pause(item.shown_line, item.time, f"pause-{item.line}", "pause", length, "info")]


@renderers.markers.register("pause")
class PauseMarker(MarkerRenderer):
    glyph, style = "⋯", MUTED

    def words(self) -> list[Span]:
        return [muted(f"of {self.marker.label}, until {figures.clock(self.marker.time, date=True)[:-3]}")]

    def blocks(self) -> list[Block]:
        return [note(f"This agent ran no turn for {self.marker.label}.", "")]
