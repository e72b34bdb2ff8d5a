"""Lays out the panes of a session, and keeps them in step with the position and the journals."""

from functools import partial
from typing import TYPE_CHECKING, Any

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widget import Widget

from transcript.usage import Usage, total_usage
from vis.app import header
from vis.app.background import Background
from vis.app.follower import Follower
from vis.app.keys import NEED_NO_ROWS, NEED_THE_DETAIL
from vis.app.list_pane import ListPane
from vis.app.navigator import Navigator, Position
from vis.entries.raw import raw_detail
from vis.features.agents.panel import Agents
from vis.features.catalogue import PANELS, make_panel
from vis.kit.panel import Panel, Select
from vis.render import figures
from vis.render.blocks import Detail
from vis.render.layout import preload
from vis.render.row import Row, Span
from vis.session.scene import Scene
from vis.session.session import Session
from vis.widgets.detail_pane import DetailPane
from vis.widgets.fixed_lines import Lines
from vis.widgets.line_scroller import border_text
from vis.widgets.row_list import RowList

if TYPE_CHECKING:
    from vis.app.app import KimiVis

_BREAKPOINTS = [(0, "narrow"), (100, "medium"), (130, "wide")]


class Panes(Screen[None]):
    AUTO_FOCUS = "#rows"
    HORIZONTAL_BREAKPOINTS = _BREAKPOINTS
    app: "KimiVis"

    def __init__(self, session: Session, position: Position) -> None:
        super().__init__()
        self.session = session
        self.navigator = Navigator(session, position)
        self.shows_raw = False
        self.views: dict[str, Panel[Any]] = {}
        self.backgrounds: list[Background] = []
        report = self.app.report_error
        rows = RowList(id="rows", on_choose=self.row_chosen, on_move=self._cursor_moved)
        agents = RowList(id="agents", on_choose=partial(self.focus_pane, rows), on_move=self._agent_picked)
        self.main = ListPane(rows, self.background(), report, self._rows_shown)
        self.agents = ListPane(agents, self.background(), report, lambda: None)
        self.agents.panel = Agents()
        self.detail_pane = DetailPane(report, id="detail")
        self._header, self._banner, self._footer = (Lines(id=name) for name in ("header", "banner", "footer"))
        self._list_box = Container(self._banner, self.main.widget, id="list")
        self._details = self.background()
        self._detailed: object = None
        self._detailed_row: object = None
        self._stamp: object = None
        self._follower = Follower(session, partial(self.call_later, self.catch_up), report)
        self.is_painted = False
        self._was_loading = False
        """Whether the agent on screen had not been read when its rows were last asked for."""
        self._titles: dict[Widget, tuple[str, str]] = {}
        self._tokens: tuple[object, Usage] = (None, Usage())

    def background(self) -> Background:
        self.backgrounds.append(Background(self, self.app.report_error))
        return self.backgrounds[-1]

    def compose(self) -> ComposeResult:
        yield self._header
        yield Container(
            self.agents.widget, Container(self._list_box, self.detail_pane, id="work"), id="panes"
        )
        yield self._footer

    def on_mount(self) -> None:
        self.arrive()
        self.call_after_refresh(self._first_paint_done)

    def on_unmount(self) -> None:
        self._follower.stop()
        self.session.close()

    @property
    def view(self) -> Panel[Any]:
        return self.view_named(self.navigator.position.view)

    def view_named(self, name: str) -> Panel[Any]:
        if name not in self.views:
            self.views[name] = make_panel(name)
        return self.views[name]

    def is_ready_for(self, key: str, *, in_burst: bool) -> bool:
        if not self.is_painted:
            return False
        if self._was_loading and key not in NEED_NO_ROWS and self.focused is not self.agents.widget:
            return False
        if key in NEED_THE_DETAIL:
            return not any(each.is_awaited for each in (self.backgrounds if in_burst else [self._details]))
        if not in_burst or key == "q":
            return True
        in_detail = self.focused is self.detail_pane
        return not any(each.is_awaited for each in self.backgrounds if in_detail or each is not self._details)

    def arrive(self) -> None:
        """The user has moved to another view, agent, branch or time."""
        position, scene, view = self.navigator.position, self.navigator.scene, self.view
        self._follower.watch(position.agent_id)
        self._was_loading = scene is None
        self.set_class(view.detail_position == "below", "detail-below")
        self.set_class(view.large_detail, "large-detail")
        if scene is None:
            self.main.clear(
                f"Reading {position.agent_id}… {self.session.agents[position.agent_id].progress:.0%}"
            )
        else:
            self.main.arrive(view, scene, position.line)
            self._show_agents(scene, redraw=scene is not self.agents.scene)
        if scene is None or view.slow:
            self._rows_shown()  # the header must not wait for the rows

    def catch_up(self) -> None:
        """Take in whatever has happened in the session. Also the tick of the clocks."""
        changed, scene = self._follower.take_changes(), self.navigator.scene
        while self.session.notices:
            notice = self.session.notices.pop(0)
            self.app.tell(f"{notice.agent_id}: {notice.text}", "warning")
        if scene is None or self.main.panel is not self.view or self._was_loading:
            self.arrive()
            return
        self.main.update(scene, to_end=self.view.follows and self.navigator.position.line is None)
        session = self.session
        second = session.clock() // 1000 if session.busy_agents else 0
        stamp = (second, session.revision, session.state, session.liveness, session.deleted)
        if changed or stamp != self._stamp:
            self._stamp = stamp
            self._show_agents(scene, redraw=True)
            self.show_header()

    def remake_rows(self, select: Select | None = None) -> None:
        if scene := self.navigator.scene:
            self.main.update(scene, force=True, select=select)

    def show_detail(self) -> None:
        pane = self.agents if self.focused is self.agents.widget else self.main
        panel, scene, row = pane.panel, pane.scene, pane.row
        if not self.is_painted or scene is None or row is None:
            self._details.cancel()
            self.detail_pane.show(None)
            return
        subject = (panel, scene.agent_id, pane.widget.cursor, self.shows_raw, self.navigator.position[1:3])

        def show(detail: Detail | None) -> None:
            self.detail_pane.show(detail, keep_place=subject == self._detailed)
            self._detailed, self._detailed_row = subject, row

        is_new = (subject, row) != (self._detailed, self._detailed_row) or self.detail_pane.detail is None
        self._details.submit(partial(_detail, panel, scene, row, raw=self.shows_raw), show, asked=is_new)

    def show_header(self) -> None:
        session, navigator = self.session, self.navigator
        scene, arrived = navigator.scene, navigator.arrived()
        loading = f"reading agents {session.loaded_count}/{len(session.agents)}"
        remark = loading if session.loaded_count < len(session.agents) else ""
        tokens, problems = self._total_tokens(scene) if scene else Usage(), self.problem_count()

        def rows(width: int) -> list[Row]:
            title = header.status_row(scene, width, tokens, problems) if scene else Row([session.title])
            return [title, header.tabs_row(navigator.position.view, width, remark if width > 110 else "")]

        self._header.show(rows)
        self._footer.show(lambda width: [header.footer_row(self.view.keys, width)])
        waiting = f"{figures.count(arrived, 'new record')} · f follows" if arrived else ""
        own = self.main.guarded(partial(self.view.title, scene), "") if scene else ""
        self._set_titles(self._list_box, own, " · ".join(filter(None, (self.list_remark(), waiting))))
        self._set_titles(self.agents.widget, "agents", remark.removeprefix("reading agents "))

    def row_chosen(self) -> None:
        raise NotImplementedError

    def problem_count(self) -> Span:
        raise NotImplementedError

    def list_remark(self) -> str:
        raise NotImplementedError

    def share_cursor(self) -> None:
        """Make the row under the cursor the line that all views share."""
        view, scene, row = self.main.panel, self.main.scene, self.main.row
        if scene is None or row is None or not view.shares_cursor:
            return
        if view.follows and self.main.widget.is_at_end:
            self.navigator.select(None)
        elif (place := view.place(scene, row)) and place.agent_id == scene.agent_id:
            self.navigator.select(place.line)

    def _cursor_moved(self) -> None:
        self.main.guarded(self.share_cursor, None)
        self.show_detail()

    def _agent_picked(self) -> None:
        if (row := self.agents.row) and row.agent_id != self.navigator.position.agent_id:
            self.navigator.show_agent(row.agent_id)
            self.arrive()

    @on(Lines.Clicked, "#header")
    def _tab_clicked(self, message: Lines.Clicked) -> None:
        if message.word in PANELS:
            self.navigator.show_view(message.word)
            self.arrive()

    def focus_pane(self, pane: Widget) -> None:
        """On a narrow screen a pane may have to be shown first."""
        self._make_room_for(pane)
        self.set_focus(pane)

    def _make_room_for(self, pane: Widget) -> None:
        for name in ("agents", "detail"):
            self.set_class(pane.id == name, f"in-{name}")

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self._make_room_for(event.widget)
        if event.widget is not self.detail_pane:
            self.show_detail()

    def _first_paint_done(self) -> None:
        """What is not needed for the first screen starts only now."""
        self.is_painted = True
        self._follower.start()
        self.show_detail()

    def _rows_shown(self) -> None:
        view, scene, rows = self.main.panel, self.main.scene, self.main.rows
        self._banner.show(
            lambda width: self.main.guarded(partial(view.banner, scene, rows, width), ()) if scene else ()
        )
        self.show_header()
        self.show_detail()

    def _show_agents(self, scene: Scene, *, redraw: bool) -> None:
        agents = self.agents
        self.set_class(len(self.session.agents) == 1, "one-agent")
        agents.update(scene)
        agents.scene = scene
        if agents.row is None or agents.row.agent_id != scene.agent_id:
            ids = [row.agent_id for row in agents.rows]
            if scene.agent_id in ids and self.focused is not agents.widget:
                agents.widget.move_to(ids.index(scene.agent_id))
        if redraw and scene.is_present:
            agents.widget.redraw()

    def _set_titles(self, widget: Widget, title: str, subtitle: str) -> None:
        if self._titles.get(widget) != (title, subtitle):
            self._titles[widget] = title, subtitle
            widget.border_title, widget.border_subtitle = border_text(title), border_text(subtitle)

    def _total_tokens(self, scene: Scene) -> Usage:
        if self._tokens[0] != (version := (scene, self.session.revision)):
            self._tokens = version, total_usage(peer.usage for peer in scene.peers())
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
