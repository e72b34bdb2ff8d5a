"""Keeps the header, the footer and the border titles of the session screen up to date."""

from collections.abc import Collection, Sequence
from typing import Any

from transcript.usage import Usage
from vis.app.navigator import Navigator
from vis.app.panes import header, tabs
from vis.app.panes.footer import CursorRow, hints_at
from vis.app.panes.layout import PaneLayout
from vis.app.panes.list_pane import ListPane
from vis.app.panes.reading_pane import ReadingPane
from vis.kit.host import Extension
from vis.render import figures
from vis.render.keys import Key, shown_key
from vis.render.row import Row
from vis.session.scene import Scene
from vis.session.spending.costs import session_usage
from vis.widgets.hints import Hint


class ScreenFrame:
    def __init__(self, layout: PaneLayout, navigator: Navigator, keys: Sequence[Key[Any]]) -> None:
        self._layout, self._navigator, self._keys = layout, navigator, keys
        self._tokens: tuple[object, Usage] = (None, Usage())
        self._has_problems = False

    def show(self, list_title: str, extensions: Collection[Extension]) -> None:
        layout, navigator = self._layout, self._navigator
        session, scene, arrived = navigator.session, navigator.scene, navigator.arrived()
        loaded = (
            f"{session.loaded_count}/{len(session.agents)}"
            if session.loaded_count < len(session.agents)
            else ""
        )
        tokens = self._total_tokens(scene) if scene else Usage()
        badges = [each.badge() for each in extensions if not each.badge_panel]
        counts = {each.badge_panel: each.badge() for each in extensions if each.badge_panel}
        counts["Tasks"] = tabs.running_count(scene)
        self._has_problems, current = bool(counts.get("Problems")), navigator.position.panel

        def rows(width: int) -> list[Row]:
            title = header.status_row(scene, width, tokens, badges) if scene else Row([session.title])
            return [
                title,
                tabs.tabs_row(current, counts, width, loaded and f"reading agents {loaded}"),
            ]

        layout.header.show(rows)
        remarks = [each.remark() for each in extensions]
        if arrived:
            remarks.append(f"{figures.count(arrived, 'new record')} · {shown_key('follow', 'f')} follows")
        panels = tabs.panel_spans(current, scene, counts)
        if panels and list_title.partition(" · ")[0] == current.lower():
            list_title = list_title.partition(" · ")[2]
        layout.list_box.set_texts(panels, list_title, " · ".join(filter(None, remarks)))
        layout.set_titles(layout.agents, "agents", loaded or "tokens")

    def hints(self, pane: ListPane | ReadingPane, *, for_help: bool = False) -> list[Hint]:
        position, scene = self._navigator.position, self._navigator.scene and pane.scene
        at = CursorRow(position, pane.panel, scene, pane.row, self._has_problems) if scene else None
        return pane.guarded(lambda: hints_at(at, self._keys, for_help=for_help), [])

    def _total_tokens(self, scene: Scene) -> Usage:
        if self._tokens[0] != (version := (scene, self._navigator.session.revision)):
            self._tokens = version, session_usage(scene)
        return self._tokens[1]
