"""Keeps the detail pane showing the row under the cursor."""

from functools import partial
from typing import Any

from vis.app.panes.list_pane import ListPane
from vis.app.panes.reading_pane import ReadingPane
from vis.entries.raw import raw_detail
from vis.kit.job import BackgroundJob
from vis.kit.panel import Panel, Position
from vis.render.blocks import Detail
from vis.render.layout import preload
from vis.session.scene import Scene
from vis.widgets.detail_pane import DetailPane


class DetailLoader:
    def __init__(self, widget: DetailPane, job: BackgroundJob) -> None:
        self.widget, self.job = widget, job
        self.shows_raw = False
        self._subject: object = None
        self._row: object = None

    def clear(self) -> None:
        self.job.cancel()
        self.widget.show(None)

    def load(self, pane: ListPane | ReadingPane, position: Position) -> None:
        """Build the detail in the background. A refresh of the same row keeps the scroll position."""
        panel, scene, row = pane.panel, pane.scene, pane.row
        if scene is None or row is None:
            self.clear()
            return
        subject = (panel, scene.agent_id, pane.widget.cursor, self.shows_raw, position.branch, position.at)

        def show(detail: Detail | None) -> None:
            self.widget.show(detail, keep_place=subject == self._subject)
            self._subject, self._row = subject, row

        is_new = (subject, row) != (self._subject, self._row) or self.widget.detail is None
        self.job.submit(partial(_detail, panel, scene, row, raw=self.shows_raw), show, asked=is_new)


def _detail(panel: Panel[Any], scene: Scene, row: Any, *, raw: bool) -> Detail | None:
    if raw:
        place = panel.place(scene, row)
        owner = scene.peer(place.agent_id) if place else None
        detail: Detail | None = raw_detail(owner or scene, panel.raw_lines(scene, row))
    else:
        detail = panel.detail(scene, row)
    preload(detail.blocks if detail else ())
    return detail
