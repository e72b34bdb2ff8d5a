"""Keeps a `RowList` showing a panel's rows, and keeps the cursor on its row when they change."""

from collections.abc import Callable, Sequence
from typing import Any

from vis.app.panes.pane import Pane
from vis.kit.job import BackgroundJob
from vis.kit.panel import Panel, Select
from vis.render.row import Row
from vis.session.scene import Scene
from vis.widgets.row_list import RowList


class ListPane(Pane):
    def __init__(
        self,
        widget: RowList,
        background: BackgroundJob,
        on_error: Callable[[Exception], str],
        on_shown: Callable[[], None],
    ) -> None:
        super().__init__(on_error, on_shown)
        self.widget = widget
        self.rows: Sequence[Any] = ()
        self._background = background
        self._version: object = None
        self._must_locate = True
        self._select: Select | None = None
        self._by_key = False

    @property
    def row(self) -> Any | None:
        return self.rows[self.widget.cursor] if self.widget.cursor < len(self.rows) else None

    def clear(self, message: str) -> None:
        self._background.cancel()
        self.scene, self.rows, self._version, self._must_locate = None, (), None, True
        self.widget.show(0, self._draw, 0, empty=message)

    def arrive(self, panel: Panel[Any], scene: Scene, line: int | None) -> None:
        """Show a panel from the start, with the cursor at the shared line."""
        self._background.cancel()
        if panel is not self.panel or (self.scene and self.scene.agent_id != scene.agent_id):
            self.clear("Working…" if panel.slow else "")
        self.panel, self._must_locate, self._select = panel, True, None
        self.guarded(lambda: panel.arrive(scene, line), None)
        self.update(scene, force=True)

    def update(
        self, scene: Scene, *, force: bool = False, to_end: bool = False, select: Select | None = None
    ) -> None:
        panel = self.panel
        version = self.guarded(lambda: panel.version(scene), None)
        if version == self._version and not force:
            if self.scene and self.scene.agent_id == scene.agent_id and not self._background.is_busy:
                self.scene = scene
            return
        self._version, self._select = version, select or self._select
        self._by_key |= force

        def make() -> Sequence[Any] | str:
            try:
                return panel.rows(scene)
            except Exception as error:
                return self.on_error(error)

        if panel.slow:
            self._background.submit(make, lambda rows: self._show(scene, rows, to_end), asked=force)
        else:
            self._background.cancel()
            self._show(scene, make(), to_end)

    def _show(self, scene: Scene, made: Sequence[Any] | str, to_end: bool) -> None:
        select, self._select = self._select, None
        panel, widget = self.panel, self.widget
        rows = () if isinstance(made, str) else made
        to_end = to_end and widget.cursor >= widget.count - 1
        wanted = select.row if select else self.row
        displaced, self._by_key = self._by_key and not self._must_locate, False
        reveal = self._must_locate or to_end or select is not None
        if self._must_locate or wanted is None:
            cursor = self.guarded(lambda: panel.locate(scene, rows), 0)
        elif to_end:
            cursor = len(rows) - 1
        else:
            cursor = self.guarded(lambda: panel.find_again(scene, rows, wanted, widget.cursor), 0)
        self.scene, self.rows, self._must_locate = scene, rows, False
        empty = (
            made if isinstance(made, str) else "" if rows else self.guarded(lambda: panel.empty(scene), "")
        )
        widget.show(len(rows), self._draw, cursor, empty=empty, pin=self._pinned, reveal=reveal)
        if select or (displaced and self.row != wanted):
            widget.move_to(cursor)
        self._on_shown()

    def _draw(self, index: int, width: int) -> Row:
        return self.drawn(self.rows[index], width)

    def _pinned(self, index: int) -> Row | None:
        return self.pinned(self.rows[index], self.widget.width - 1)
