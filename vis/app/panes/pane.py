"""What the panes that show a panel have in common."""

from collections.abc import Callable
from typing import Any, TypeVar

from vis.kit.panel import Panel
from vis.render.row import BAD, Row
from vis.session.scene import Scene

T = TypeVar("T")


class Pane:
    def __init__(self, on_error: Callable[[Exception], str], on_shown: Callable[[], None]) -> None:
        self.panel: Panel[Any] = Panel()
        self.scene: Scene | None = None
        """The scene that the rows on screen were made from."""
        self.on_error = on_error
        self._on_shown = on_shown

    def guarded(self, work: Callable[[], T], otherwise: T) -> T:
        """Run a panel's code. An error in it is reported, and does not end the app."""
        try:
            return work()
        except Exception as error:
            self.on_error(error)
            return otherwise

    def drawn(self, row: Any, width: int) -> Row:
        assert self.scene
        try:
            return self.panel.draw(self.scene, row, width)
        except Exception as error:
            return Row([(self.on_error(error), BAD)])

    def pinned(self, top_row: Any, width: int) -> Row | None:
        scene = self.scene
        pinned = self.guarded(lambda: self.panel.pinned(scene, top_row), None) if scene else None
        return None if pinned is None or pinned is top_row else self.drawn(pinned, width)
