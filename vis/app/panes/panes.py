"""Keeps the panes of a session in step with the position and the journals."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

from textual.screen import Screen

from vis.app.navigator import Navigator
from vis.app.panes.detail import DetailLoader
from vis.app.panes.first_screen import FirstScreen
from vis.app.panes.frame import ScreenFrame
from vis.app.panes.layout import PaneLayout
from vis.app.panes.list_pane import ListPane
from vis.app.panes.reading_pane import ReadingPane
from vis.disk.locate import MAIN
from vis.features.agents.panel import Agents
from vis.features.catalogue import PANELS, conversation_panel
from vis.features.turns.panel import Turns
from vis.kit.document import Document
from vis.kit.host import Extension, P
from vis.kit.job import BackgroundJob
from vis.kit.panel import TURNS, Panel, Select
from vis.render.keys import Key
from vis.session.scene import Scene
from vis.widgets.detail_pane import DetailPane
from vis.widgets.row_list import RowList

_BY_AGENT = (TURNS, "Branches", "Context", "Plans", "Records")
"""The panels that show one agent. The others show all, so the agent tree adds nothing to them."""


class Panes:
    """Shows the navigator's position."""

    def __init__(
        self,
        screen: Screen[None],
        navigator: Navigator,
        home: Path,
        keys: Sequence[Key[Any]],
        report: Callable[[Exception], str],
        on_enter: Callable[[], None],
    ) -> None:
        self._screen, self._home, self._report = screen, home, report
        self.navigator, self.session = navigator, navigator.session
        self.backgrounds: list[BackgroundJob] = []
        self.extensions: dict[type[Extension], Extension] = {}
        self._panels: dict[type[Panel[Any]], Panel[Any]] = {}
        rows = RowList(id="rows", on_choose=on_enter, on_move=self._cursor_moved)
        agents = RowList(id="agents", on_choose=lambda: self.layout.focus_main(), on_move=self._agent_picked)
        self.list = ListPane(rows, self.background(), report, self._rows_shown)
        self.reading = ReadingPane(report, self._rows_shown, on_choose=on_enter, on_move=self._cursor_moved)
        self.main: ListPane | ReadingPane = self.list
        self.is_reading = False
        """Turns is shown as a conversation."""
        self.agents = ListPane(agents, self.background(), report, lambda: None)
        self.agents.panel = Agents()
        self.detail = DetailLoader(DetailPane(report, id="detail"), self.background())
        self.layout = PaneLayout(screen, rows, self.reading.widget, agents, self.detail.widget)
        self.frame = ScreenFrame(self.layout, navigator, keys)
        self._stamp: object = None
        self.is_painted = False
        self.was_loading = False
        """Whether the agent on screen had not been read when its rows were last asked for."""
        preview = None if self.session.agents[MAIN].scene else self.session.tail_preview
        self.first_screen = preview and FirstScreen(preview, navigator, self.list)

    def background(self, on_progress: Callable[[], object] | None = None) -> BackgroundJob:
        self.backgrounds.append(BackgroundJob(self._screen, self._report, on_progress))
        return self.backgrounds[-1]

    @property
    def panel(self) -> Panel[Any]:
        name = self.navigator.position.panel
        return self.panel_of(
            conversation_panel() if self.is_reading and name == TURNS else PANELS[name].load()
        )

    def panel_of(self, kind: type[P]) -> P:
        if kind not in self._panels:
            self._panels[kind] = kind()
            self._panels[kind].home = self._home
        return cast(P, self._panels[kind])

    def has_focus(self, pane: ListPane | ReadingPane) -> bool:
        return self._screen.focused is pane.widget

    def arrive(self) -> None:
        """The user has moved to another panel, agent, branch or time."""
        scene, panel, rows_above = self.navigator.scene, self.panel, None
        if self.first_screen and scene:
            rows_above, self.first_screen = self.first_screen.hand_over(self.panel_of(Turns)), None
        position, self.was_loading = self.navigator.position, scene is None
        self._screen.set_class(len(self.session.agents) == 1, "one-agent")
        self._use(self.reading if isinstance(panel, Document) else self.list)
        self._screen.set_class(panel.detail_position == "below", "detail-below")
        if scene:
            line, self.navigator.led_to = self.navigator.led_to, None
            if line and isinstance(panel, Document):
                self.main.guarded(partial(panel.reveal, scene, line), None)
            self.main.arrive(panel, scene, position.line)
            self._show_agents(scene, redraw=scene is not self.agents.scene)
        elif not (self.first_screen and self.main is self.list and self.first_screen.show()):
            self.main.clear(self._progress())
        if rows_above is not None and self.main is self.list:
            self.list.widget.jump(self.list.widget.cursor - rows_above)
        if scene is None or panel.slow:
            self._rows_shown()  # the header must not wait for the rows

    def _use(self, pane: ListPane | ReadingPane) -> None:
        if pane is not self.main:
            had_focus = self.has_focus(self.main)
            self.main.clear("")
            self.main = pane
            pane.widget.highlight(self.detail.widget.pattern)
            self._screen.set_class(pane is self.reading, "reading")
            if had_focus:
                self.layout.focus_main()

    def catch_up(self) -> None:
        """Show what is new in the session, and update the clocks."""
        scene = self.navigator.scene
        if scene is None or self.main.panel is not self.panel or self.was_loading:
            self.arrive()
            return
        self.main.update(scene, to_end=self.panel.follows and self.navigator.position.line is None)
        session = self.session
        second = session.clock() // 1000 if session.busy_agents else 0
        counts = session.revision, session.loaded_count
        stamp = (second, counts, session.state, session.liveness, session.deleted)
        if stamp != self._stamp:
            self._stamp = stamp
            self._show_agents(scene, redraw=True)
            self.show_header()

    def remake_rows(self, select: Select | None = None) -> None:
        if scene := self.main.scene if self.was_loading else self.navigator.scene:
            self.main.update(scene, force=True, select=select)

    def show_detail(self) -> None:
        if self.is_painted:
            self.detail.load(
                self.agents if self.has_focus(self.agents) else self.main, self.navigator.position
            )

    def toggle_raw(self) -> None:
        detail = self.detail
        detail.shows_raw = not detail.shows_raw
        if detail.shows_raw and not detail.widget.size and not self.has_focus(self.agents):
            self.layout.focus(detail.widget)
        self.show_detail()

    def show_header(self) -> None:
        scene = self.navigator.scene
        title = self.main.guarded(partial(self.panel.title, scene), "") if scene else ""
        title = self._progress() if self.was_loading and self.main.scene else title
        self.frame.show(title, self.extensions.values())
        self.layout.footer.offer(self.frame.hints(self.main))

    def _progress(self) -> str:
        agent_id = self.navigator.position.agent_id
        return f"Reading {agent_id}… {self.session.agents[agent_id].progress:.0%}"

    def _share_cursor(self) -> None:
        """Make the row under the cursor the line that all panels share."""
        panel, scene, row = self.main.panel, self.main.scene, self.main.row
        if scene is None or row is None or not panel.shares_cursor:
            return
        if panel.follows and self.main.widget.is_at_end:
            self.navigator.select(None)
        elif (place := panel.place(scene, row)) and place.agent_id == scene.agent_id:
            self.navigator.select(place.line)

    def _cursor_moved(self) -> None:
        self.main.guarded(self._share_cursor, None)
        self.layout.footer.offer(self.frame.hints(self.main))
        self.show_detail()

    def _agent_picked(self) -> None:
        if (row := self.agents.row) and row.agent_id != self.navigator.position.agent_id:
            self.navigator.show_agent(row.agent_id)
            self.arrive()

    def _rows_shown(self) -> None:
        self._screen.set_class(self.panel.large_detail, "large-detail")
        panel, scene, rows = self.list.panel, self.list.scene, self.list.rows
        self.layout.banner.show(
            lambda width: self.main.guarded(partial(panel.banner, scene, rows, width), ()) if scene else ()
        )
        self.layout.fit_list(len(rows) if self.main is self.list and not self.was_loading else 0)
        self.show_header()
        self.show_detail()

    def _show_agents(self, scene: Scene, *, redraw: bool) -> None:
        agents = self.agents
        self._screen.set_class(len(self.session.agents) == 1, "one-agent")
        panel = self.navigator.position.panel
        is_idle = scene.agent_id == MAIN and all(each == MAIN for each in self.session.busy_agents)
        self._screen.set_class(is_idle, "agents-idle")
        self._screen.set_class(panel not in _BY_AGENT or (is_idle and panel != TURNS), "agents-aside")
        agents.update(scene)
        agents.scene = scene
        agents.widget.styles.height = len(agents.rows) + 2
        if agents.row is None or agents.row.agent_id != scene.agent_id:
            ids = [row.agent_id for row in agents.rows]
            if scene.agent_id in ids and not self.has_focus(agents):
                agents.widget.move_to(ids.index(scene.agent_id))
        if redraw and scene.is_present:
            agents.widget.redraw()
