"""A panel that is read as running text."""

from collections.abc import Sequence
from typing import Any

from vis.kit.panel import Panel, R
from vis.render.insets import Inset
from vis.session.scene import Scene


class Document(Panel[R]):
    """Its rows are paragraphs of any height, which are made a section at a time as they come into view.

    It has the screen's whole width. `draw` is used only for a pinned row.
    """

    follows = True

    def sections(self, scene: Scene) -> Sequence[Any]:
        raise NotImplementedError

    def paragraphs(self, scene: Scene, section: Any) -> Sequence[R]:
        raise NotImplementedError

    def typeset(self, scene: Scene, row: R, width: int) -> Sequence[Inset]:
        raise NotImplementedError

    def reveal(self, scene: Scene, line: int) -> None:
        """Unfold whatever hides this line, because the user is going to it."""

    def find(self, scene: Scene, row: R | None) -> tuple[int, int] | None:
        """The indices of the section and paragraph where a row is now; without one, of `self.line`."""
        raise NotImplementedError
