"""The Timeline panel: a waterfall that zooms from the whole session to one turn, and tables."""

from collections.abc import Hashable, Sequence
from functools import partial

from vis.features.timeline.line import TimelineLine, Zoom
from vis.features.timeline.overview import SessionStats, measure, open_until
from vis.features.timeline.summary import summary_lines
from vis.features.timeline.tables import TABLES
from vis.features.timeline.waterfall import Waterfall
from vis.kit.panel import Choose, Panel, PanelKeys, Place, Reaction, Select, session_version
from vis.render.blocks import Detail
from vis.render.keys import Key, shown_key
from vis.render.row import Row
from vis.session.scene import Scene

WATERFALL = "waterfall"
PARTS = (WATERFALL, *TABLES)
_FIRST = TimelineLine("first")


class Timeline(Panel[TimelineLine]):
    slow = True
    detail_position = "below"

    def __init__(self) -> None:
        super().__init__()
        self._measured: tuple[object, SessionStats] | None = None
        """The last overview and its version, so that zooming and sorting do not measure again."""
        self._part = WATERFALL
        self._zooms: tuple[tuple[Zoom, Hashable], ...] = ()
        """The stack of zooms, each with the key of the line to return to."""
        self._left_from: tuple[str, Hashable] | None = None
        self._agent_id = ""
        self._sorted_by: dict[Hashable, str] = {}
        """The sort column of each sorted table, by the table's title."""

    @property
    def keys(self) -> PanelKeys[TimelineLine]:
        return (
            Key("right", "l right", "next part", partial(self.turn_to, 1)),
            Key("left", "h left", "previous part", partial(self.turn_to, -1), in_footer=False),
            Key("fold", "space", "zoom in", self.zoom_in),
            Key("timeline_sort", "S", "sort", self.choose_order),
            Key("timeline_zoom_out", "u", "zoom out", self.zoom_out),
            Key(
                "timeline_zoom_to_turn",
                "z",
                "zoom to the turn selected in another panel",
                self.zoom_to_shared,
                in_footer=False,
            ),
        )

    def arrive(self, scene: Scene, line: int | None) -> None:
        super().arrive(scene, line)
        if not (self._left_from and self._left_from[0] == scene.agent_id):
            self._left_from = None
            is_elsewhere = self._zooms and line and not self._is_zoomed_on(scene, line)
            if is_elsewhere or scene.agent_id != self._agent_id:
                self._zooms = ()
        self._agent_id = scene.agent_id

    def version(self, scene: Scene) -> object:
        return session_version(scene), open_until(scene)

    def title(self, scene: Scene) -> str:
        return " ".join(f"[{part}]" if part == self._part else f" {part} " for part in PARTS)

    def title_clicked(self, scene: Scene, word: str) -> Reaction:
        return (
            self.turn_to(PARTS.index(word) - PARTS.index(self._part), scene, None) if word in PARTS else None
        )

    def offers(self, scene: Scene, row: TimelineLine | None, key_id: str) -> bool:
        if key_id == "timeline_sort":
            return bool(row and (row.header or row).columns)
        return key_id != "timeline_zoom_out" or self._part != WATERFALL or bool(self._zooms)

    def rows(self, scene: Scene) -> Sequence[TimelineLine]:
        part, version = self._part, (scene, self.version(scene))
        if self._measured is None or self._measured[0] != version:
            self._measured = version, measure(scene)
        overview = self._measured[1]
        if part == WATERFALL:
            return self._waterfall(scene, overview) if overview.has_turns else []
        lines: list[TimelineLine] = []
        for make_table in TABLES[part]:
            table = make_table(overview)
            lines += [TimelineLine(make_table), *table.lines(self._sorted_by.get(table.title, ""))]
        return lines[1:]  # an empty line separates the tables

    def empty(self, scene: Scene) -> str:
        return "No turns yet."

    def draw(self, scene: Scene, row: TimelineLine, width: int) -> Row:
        return row.draw(width)

    def detail(self, scene: Scene, row: TimelineLine) -> Detail | None:
        return row.detail() if row.detail else None

    def pinned(self, scene: Scene, top_row: TimelineLine) -> TimelineLine | None:
        return top_row.header

    def place(self, scene: Scene, row: TimelineLine) -> Place | None:
        return row.place

    def raw_lines(self, scene: Scene, row: TimelineLine) -> Sequence[int]:
        return row.records() if row.records else super().raw_lines(scene, row)

    def enter(self, scene: Scene, row: TimelineLine) -> Reaction:
        self._left_from = (scene.agent_id, row.key) if row.place else None
        return super().enter(scene, row)

    def locate(self, scene: Scene, rows: Sequence[TimelineLine]) -> int:
        left_from, self._left_from = self._left_from, None
        if left_from:
            return self.find_again(scene, rows, TimelineLine(left_from[1]), _first_choice(rows))
        if self._part == WATERFALL and self._zooms and self.line:
            return _nearest(rows, Place(scene.agent_id, self.line))
        return _first_choice(rows)

    def find_again(self, scene: Scene, rows: Sequence[TimelineLine], row: TimelineLine, index: int) -> int:
        if row.key == _FIRST.key:
            return _nearest(rows, row.place) if row.place else _first_choice(rows)
        return next((number for number, line in enumerate(rows) if line.key == row.key), index)

    def turn_to(self, direction: int, scene: Scene, row: TimelineLine | None) -> Reaction:
        self._part = PARTS[(PARTS.index(self._part) + direction) % len(PARTS)]
        return Select(_FIRST)

    def choose_order(self, scene: Scene, row: TimelineLine | None) -> Reaction:
        if not (header := row and (row.header or row)) or not header.columns:
            keys = f"{shown_key('right', 'l')} or {shown_key('left', 'h')}"
            return f"Only a table with numbers can be sorted. Press {keys} to go to one."
        choices = [(column, partial(self._sort, header.key, column)) for column in header.columns]
        return Choose(f"sort {header.key} by", choices)

    def _sort(self, title: Hashable, column: str) -> Reaction:
        self._sorted_by[title] = column
        return Select(TimelineLine(title))

    def zoom_in(self, scene: Scene, row: TimelineLine | None) -> Reaction:
        if row and row.zoom:
            return self._zoom_to(row.zoom, row, None)
        if row and row.place:
            return self._zoom_to_turn(scene, row.place, row)
        return self.zoom_to_shared(scene, row)

    def zoom_to_shared(self, scene: Scene, row: TimelineLine | None) -> Reaction:
        return self._zoom_to_turn(scene, Place(scene.agent_id, self.line), row)

    def zoom_out(self, scene: Scene, row: TimelineLine | None) -> Reaction:
        if self._part != WATERFALL:
            self._part = WATERFALL
            return Select(_FIRST)
        if not self._zooms:
            return "This is the whole session."
        came_from, self._zooms = self._zooms[-1][1], self._zooms[:-1]
        return Select(TimelineLine(came_from))

    def _waterfall(self, scene: Scene, overview: SessionStats) -> list[TimelineLine]:
        zoom = next((zoom for zoom, _ in reversed(self._zooms) if _has_turns(overview, zoom)), None)
        if zoom:
            waterfall = Waterfall(overview, zoom, whole=False)
            plot = waterfall.plot(self.line if zoom.agent_id == scene.agent_id else None)
            return [*waterfall.zoomed(), TimelineLine("space"), *plot]
        whole = Waterfall(overview, Zoom(scene.agent_id), whole=True)
        turns = [whole.heading(f"turns of {scene.agent_id}"), *whole.turns()]
        return [*summary_lines(overview), *whole.plot(self.line), whole.header, *whole.lanes(), *turns]

    def _zoom_to_turn(self, scene: Scene, place: Place, row: TimelineLine | None) -> Reaction:
        if (peer := scene.peer(place.agent_id)) is None:
            return None
        line = min(place.line or peer.view.at, peer.view.at)
        turn = peer.tree.turn_at(line) or peer.view.last_turn
        if turn is None or turn.shown_line > peer.view.at:
            return "There is no turn here."
        return self._zoom_to(Zoom(place.agent_id, turn.shown_line, turn.shown_line), row, place)

    def _zoom_to(self, zoom: Zoom, row: TimelineLine | None, place: Place | None) -> Select:
        came_from = row.key if row and self._part == WATERFALL else _FIRST.key
        if not self._zooms or self._zooms[-1][0] != zoom:
            self._zooms += ((zoom, came_from),)
        self._part = WATERFALL
        return Select(_FIRST._replace(place=place))

    def _is_zoomed_on(self, scene: Scene, line: int) -> bool:
        turn, (zoom, _) = scene.tree.turn_at(line), self._zooms[-1]
        return bool(turn and zoom.agent_id == scene.agent_id and zoom.first <= turn.shown_line <= zoom.last)


def _has_turns(overview: SessionStats, zoom: Zoom) -> bool:
    """Whether the zoom's turns exist. They may not after a move back in time, or in a replaced journal."""
    agent = overview.agents.get(zoom.agent_id)
    return agent is not None and any(zoom.first <= turn.shown_line <= zoom.last for turn in agent.track.turns)


def _first_choice(rows: Sequence[TimelineLine]) -> int:
    return next((index for index, line in enumerate(rows) if line.detail), 0)


def _nearest(rows: Sequence[TimelineLine], place: Place) -> int:
    """Return the index of the last bar that begins at or before the place."""
    bars = ((index, row.place) for index, row in enumerate(rows) if row.place and row.header)
    own = (
        index for index, at in bars if at.agent_id == place.agent_id and (at.line or 0) <= (place.line or 0)
    )
    return max(own, default=_first_choice(rows))
