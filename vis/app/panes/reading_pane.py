"""Keeps a `Reader` showing a document, and keeps the cursor on its paragraph when it changes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from vis.app.panes.pane import Pane
from vis.kit.document import Document
from vis.kit.panel import Panel, Select
from vis.render.insets import Inset
from vis.render.layout import Chunk
from vis.session.scene import Scene
from vis.widgets.reader import Reader


class ReadingPane(Pane):
    def __init__(
        self,
        on_error: Callable[[Exception], str],
        on_shown: Callable[[], None],
        *,
        on_choose: Callable[[], object],
        on_move: Callable[[], object],
    ) -> None:
        super().__init__(on_error, on_shown)
        self.widget = Reader(self, id="reader", on_choose=on_choose, on_move=on_move)
        self._document: Document[Any] = Document()
        self._sections: Sequence[Any] = ()

    @property
    def row(self) -> Any | None:
        return self.widget.paragraph

    def clear(self, message: str) -> None:
        self.scene, self._sections, self.widget.empty = None, (), message
        self.widget.show(None)

    def arrive(self, panel: Panel[Any], scene: Scene, line: int | None) -> None:
        assert isinstance(panel, Document)
        self.panel = self._document = panel
        self.guarded(lambda: panel.arrive(scene, line), None)
        self._take(scene)
        self.widget.show(self._find(scene, None), y=self.widget.size.height // 4)
        self._on_shown()

    def update(
        self, scene: Scene, *, force: bool = False, to_end: bool = False, select: Select | None = None
    ) -> None:
        if scene is self.scene and not force:
            return
        widget, row = self.widget, self.row
        to_end = to_end and widget.is_at_end
        self._take(scene)
        if select:
            y = 1 if select.at_top else None
            widget.show(self._find(scene, select.row), y=y, is_move=True)
        else:
            widget.show(None if to_end else self._find(scene, row), keep_line=True)
        self._on_shown()

    def sections(self) -> int:
        return len(self._sections)

    def paragraphs(self, section: int) -> Sequence[Any]:
        assert self.scene
        return self.guarded(partial(self._document.paragraphs, self.scene, self._sections[section]), [])

    def chunks(self, paragraph: Any, width: int) -> Sequence[Chunk]:
        assert self.scene
        insets: Sequence[Inset] = self.guarded(
            partial(self._document.typeset, self.scene, paragraph, width), []
        )
        return [chunk for inset in insets for chunk in inset.chunks(width)]

    def _take(self, scene: Scene) -> None:
        self.scene = scene
        self._sections = self.guarded(lambda: self._document.sections(scene), ())
        self.widget.empty = self.guarded(lambda: self._document.empty(scene), "")

    def _find(self, scene: Scene, row: Any | None) -> tuple[int, int] | None:
        return self.guarded(lambda: self._document.find(scene, row), None)
