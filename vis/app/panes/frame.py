"""Keeps the header, the footer and the border titles of the session screen up to date."""

from collections.abc import Collection, Sequence
from typing import Any

from transcript.usage import Usage
from vis.app.navigator import Navigator
from vis.app.panes import header
from vis.app.panes.layout import PaneLayout
from vis.kit.host import Extension
from vis.kit.panel import Panel
from vis.render import figures
from vis.render.keys import Key, shown_key
from vis.render.row import Row
from vis.session.scene import Scene
from vis.session.spending.costs import session_usage


class ScreenFrame:
    def __init__(self, layout: PaneLayout, navigator: Navigator, keys: Sequence[Key[Any]]) -> None:
        self._layout, self._navigator, self._keys = layout, navigator, keys
        self._tokens: tuple[object, Usage] = (None, Usage())

    def show(self, panel: Panel[Any], list_title: str, extensions: Collection[Extension]) -> None:
        layout, navigator = self._layout, self._navigator
        session, scene, arrived = navigator.session, navigator.scene, navigator.arrived()
        loaded = (
            f"{session.loaded_count}/{len(session.agents)}"
            if session.loaded_count < len(session.agents)
            else ""
        )
        tokens = self._total_tokens(scene) if scene else Usage()
        badges = [each.badge() for each in extensions]

        def rows(width: int) -> list[Row]:
            title = header.status_row(scene, width, tokens, badges) if scene else Row([session.title])
            return [
                title,
                header.tabs_row(navigator.position.panel, width, loaded and f"reading agents {loaded}"),
            ]

        layout.header.show(rows)
        layout.footer.offer(header.hints_of(panel, self._keys))
        remarks = [each.remark() for each in extensions]
        if arrived:
            remarks.append(f"{figures.count(arrived, 'new record')} · {shown_key('follow', 'f')} follows")
        layout.set_titles(layout.list_box, list_title, " · ".join(filter(None, remarks)))
        layout.set_titles(layout.agents, "agents", loaded)

    def _total_tokens(self, scene: Scene) -> Usage:
        if self._tokens[0] != (version := (scene, self._navigator.session.revision)):
            self._tokens = version, session_usage(scene)
        return self._tokens[1]
