"""Lays out the panes of a session, and keeps them in step with the position and the journals."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widget import Widget

from transcript.usage import Usage
from vis.app.navigator import Navigator
from vis.app.panes import header
from vis.app.panes.first_screen import FirstScreen
from vis.app.panes.list_pane import ListPane
from vis.app.panes.reading_pane import ReadingPane
from vis.disk.locate import MAIN
from vis.entries.raw import raw_detail
from vis.features.agents.panel import Agents
from vis.features.catalogue import PANELS, conversation_panel
from vis.features.turns.panel import Turns
from vis.kit.document import Document
from vis.kit.host import Extension, P
from vis.kit.panel import TURNS, Panel, Select
from vis.render import figures
from vis.render.blocks import Detail
from vis.render.keys import Key, shown_key
from vis.render.layout import preload
from vis.render.row import Row
from vis.session.scene import Scene
from vis.session.spending.costs import session_usage
from vis.widgets.background import Background
from vis.widgets.detail_pane import DetailPane
from vis.widgets.fixed_lines import Lines
from vis.widgets.hints import Footer
from vis.widgets.line_scroller import border_text
from vis.widgets.row_list import RowList
from vis.widgets.titled_box import TitledBox


class Panes:
    """Draws what the navigator points at. It knows no keys."""

    def __init__(
        self,
        screen: Screen[None],
        navigator: Navigator,
        keys: Sequence[Key[Any]],
        report: Callable[[Exception], str],
        on_enter: Callable[[], None],
    ) -> None:
        self._screen, self._keys, self._report = screen, keys, report
        self.navigator, self.session = navigator, navigator.session
        self.backgrounds: list[Background] = []
        self.extensions: dict[type[Extension], Extension] = {}
        self._panels: dict[type[Panel[Any]], Panel[Any]] = {}
        rows = RowList(id="rows", on_choose=on_enter, on_move=self._cursor_moved)
        agents = RowList(id="agents", on_choose=self.focus_main, on_move=self._agent_picked)
        self.list = ListPane(rows, self.background(), report, self._rows_shown)
        self.reading = ReadingPane(report, self._rows_shown, on_choose=on_enter, on_move=self._cursor_moved)
        self.main: ListPane | ReadingPane = self.list
        self.is_reading = False
        """Turns is shown as a conversation."""
        self.agents = ListPane(agents, self.background(), report, lambda: None)
        self.agents.panel = Agents()
        self.detail_pane = DetailPane(report, id="detail")
        self.header, self._banner, self.footer = Lines(id="header"), Lines(id="banner"), Footer()
        self.list_box = TitledBox(self._banner, rows, self.reading.widget, id="list")
        self.details = self.background()
        self._shows_raw = False
        self._detailed: object = None
        self._detailed_row: object = None
        self._stamp: object = None
        self.is_painted = False
        self.was_loading = False
        """Whether the agent on screen had not been read when its rows were last asked for."""
        self._titles: dict[Widget, tuple[str, str]] = {}
        self._tokens: tuple[object, Usage] = (None, Usage())
        glimpse = None if self.session.agents[MAIN].scene else self.session.tail_preview
        self.first_screen = glimpse and FirstScreen(glimpse, navigator, self.list)

    def background(self) -> Background:
        self.backgrounds.append(Background(self._screen, self._report))
        return self.backgrounds[-1]

    def compose(self) -> ComposeResult:
        yield self.header
        side = Container(self.agents.widget, self.detail_pane, id="side")
        yield Container(self.list_box, side, id="panes")
        yield self.footer

    @property
    def panel(self) -> Panel[Any]:
        name = self.navigator.position.panel
        return self.panel_of(
            conversation_panel() if self.is_reading and name == TURNS else PANELS[name].load()
        )

    def panel_of(self, kind: type[P]) -> P:
        if kind not in self._panels:
            self._panels[kind] = kind()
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
            pane.widget.highlight(self.detail_pane.pattern)
            self._screen.set_class(pane is self.reading, "reading")
            if had_focus:
                self.focus_main()

    def catch_up(self) -> None:
        """Show whatever has happened in the session. Also the tick of the clocks."""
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
        pane = self.agents if self.has_focus(self.agents) else self.main
        panel, scene, row = pane.panel, pane.scene, pane.row
        if not self.is_painted or scene is None or row is None:
            self.details.cancel()
            self.detail_pane.show(None)
            return
        subject = (panel, scene.agent_id, pane.widget.cursor, self._shows_raw, self.navigator.position[1:3])

        def show(detail: Detail | None) -> None:
            self.detail_pane.show(detail, keep_place=subject == self._detailed)
            self._detailed, self._detailed_row = subject, row

        is_new = (subject, row) != (self._detailed, self._detailed_row) or self.detail_pane.detail is None
        self.details.submit(partial(_detail, panel, scene, row, raw=self._shows_raw), show, asked=is_new)

    def show_header(self) -> None:
        session, navigator = self.session, self.navigator
        scene, arrived = navigator.scene, navigator.arrived()
        loading = f"reading agents {session.loaded_count}/{len(session.agents)}"
        remark = loading if session.loaded_count < len(session.agents) else ""
        tokens = self._total_tokens(scene) if scene else Usage()
        badges = [each.badge() for each in self.extensions.values()]

        def rows(width: int) -> list[Row]:
            title = header.status_row(scene, width, tokens, badges) if scene else Row([session.title])
            return [title, header.tabs_row(navigator.position.panel, width, remark)]

        self.header.show(rows)
        self.footer.offer(header.hints_of(self.panel, self._keys))
        waiting = (
            f"{figures.count(arrived, 'new record')} · {shown_key('follow', 'f')} follows" if arrived else ""
        )
        own = self.main.guarded(partial(self.panel.title, scene), "") if scene else ""
        own = self._progress() if self.was_loading and self.main.scene else own
        remarks = [*(each.remark() for each in self.extensions.values()), waiting]
        self._set_titles(self.list_box, own, " · ".join(filter(None, remarks)))
        self._set_titles(self.agents.widget, "agents", remark.removeprefix("reading agents "))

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
        self.show_detail()

    def _agent_picked(self) -> None:
        if (row := self.agents.row) and row.agent_id != self.navigator.position.agent_id:
            self.navigator.show_agent(row.agent_id)
            self.arrive()

    def focus(self, pane: Widget) -> None:
        """On a narrow screen a pane may have to be shown first."""
        self.make_room_for(pane)
        self._screen.set_focus(pane)

    def focus_main(self) -> None:
        self.focus(self.main.widget)

    def toggle_maximised(self) -> None:
        self._screen.toggle_class("maximised")

    def restore(self) -> bool:
        """Show all panes again. Whether one had the whole screen."""
        if was_maximised := self._screen.has_class("maximised"):
            self.toggle_maximised()
            self.focus_main()
        return was_maximised

    def cycle_focus(self, direction: int) -> None:
        panes = [self.main.widget, self.detail_pane, self.agents.widget][: 2 + (len(self.session.agents) > 1)]
        index = next((index for index, pane in enumerate(panes) if pane is self._screen.focused), 0)
        self.focus(panes[(index + direction) % len(panes)])

    def make_room_for(self, pane: Widget) -> None:
        for name in ("agents", "detail"):
            self._screen.set_class(pane.id == name, f"in-{name}")

    def toggle_raw(self) -> None:
        self._shows_raw = not self._shows_raw
        if self._shows_raw and not self.detail_pane.size and not self.has_focus(self.agents):
            self.focus(self.detail_pane)
        self.show_detail()

    def _rows_shown(self) -> None:
        self._screen.set_class(self.panel.large_detail, "large-detail")
        panel, scene, rows = self.list.panel, self.list.scene, self.list.rows
        self._banner.show(
            lambda width: self.main.guarded(partial(panel.banner, scene, rows, width), ()) if scene else ()
        )
        self.show_header()
        self.show_detail()

    def _show_agents(self, scene: Scene, *, redraw: bool) -> None:
        agents = self.agents
        self._screen.set_class(len(self.session.agents) == 1, "one-agent")
        agents.update(scene)
        agents.scene = scene
        agents.widget.styles.height = len(agents.rows) + 2
        if agents.row is None or agents.row.agent_id != scene.agent_id:
            ids = [row.agent_id for row in agents.rows]
            if scene.agent_id in ids and not self.has_focus(agents):
                agents.widget.move_to(ids.index(scene.agent_id))
        if redraw and scene.is_present:
            agents.widget.redraw()

    def _set_titles(self, widget: Widget, title: str, subtitle: str) -> None:
        if self._titles.get(widget) != (title, subtitle):
            self._titles[widget] = title, subtitle
            widget.border_title, widget.border_subtitle = border_text(title), border_text(subtitle)

    def _total_tokens(self, scene: Scene) -> Usage:
        if self._tokens[0] != (version := (scene, self.session.revision)):
            self._tokens = version, session_usage(scene)
        return self._tokens[1]


def _detail(panel: Panel[Any], scene: Scene, row: Any, *, raw: bool) -> Detail | None:
    if raw:
        place = panel.place(scene, row)
        owner = scene.peer(place.agent_id) if place else None
        detail: Detail | None = raw_detail(owner or scene, panel.raw_lines(scene, row))
    else:
        detail = panel.detail(scene, row)
    preload(detail.blocks if detail else ())
    return detail
