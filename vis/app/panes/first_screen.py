"""Shows a large journal's newest turns while it loads, and then keeps the user's place."""

from transcript.history.nodes import Step, Turn
from transcript.history.outline import place_line
from vis.app.navigator import Navigator
from vis.app.panes.list_pane import ListPane
from vis.disk.locate import MAIN
from vis.features.turns.newest import NewestTurns
from vis.features.turns.panel import Turns
from vis.kit.panel import Position
from vis.session.tail_preview import TailPreview

_KEYS = {"up", "down", "page_up", "page_down", "end", "next_pane"}


class FirstScreen:
    """Only the list gets the preview. For the header, other panels and keys, the agent is still loading."""

    def __init__(self, preview: TailPreview, navigator: Navigator, pane: ListPane) -> None:
        self._preview, self._navigator, self._pane = preview, navigator, pane
        self._panel = NewestTurns(preview.end)
        self._line: int | None = None
        """The preview's line under the cursor; None at the end."""
        self._rows_above: int | None = None
        """How far down the list the cursor stands on the screen."""

    @property
    def is_shown(self) -> bool:
        return self._pane.scene is self._preview.scene

    def takes(self, key: str) -> bool:
        """Whether the key with this id can act on the preview as it would on the loaded journal."""
        if key == "open":
            return self.is_shown and isinstance(self._pane.row, Turn | Step)
        own = any(key == each.id for each in self._panel.keys)
        return self.is_shown and (own or key in _KEYS)

    def show(self) -> bool:
        """Show the preview, if the position is the end of the main agent. Returns whether it is."""
        self._note_cursor()
        if self._navigator.position != Position(MAIN):
            self._pane.widget.aligns_to_bottom = False
            return False
        if not self.is_shown:
            self._pane.widget.aligns_to_bottom = True
            self._pane.arrive(self._panel, self._preview.scene, self._line)
        return True

    def hand_over(self, turns: Turns) -> int | None:
        """Pass on the folds and the selected line. Returns where on the screen the cursor is to stay."""
        self._note_cursor()
        self._pane.widget.aligns_to_bottom = False
        whole = self._navigator.session.agents[MAIN].scene
        skipped = self._preview.end.skipped_lines(whole.bodies) if whole else None
        if skipped is None:
            return None
        self._panel.hand_folds_to(turns, MAIN, skipped)
        if self._line is not None and self._navigator.is_following:
            self._navigator.select(self._line + skipped)
        return self._rows_above if self.is_shown and self._line is not None else None

    def _note_cursor(self) -> None:
        widget, row = self._pane.widget, self._pane.row
        if self.is_shown and row is not None:
            self._line = None if widget.is_at_end else place_line(row)
            self._rows_above = widget.cursor - widget.top
