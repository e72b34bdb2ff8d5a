"""The Branches panel: every turn of every branch as a graph, and any two branches compared."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from transcript.history.lookups import branches_version
from transcript.history.nodes import Marker, Turn
from transcript.history.outline import record_lines
from transcript.history.positions import find_branch
from transcript.wire.branches import Branch
from vis.entries.entry_details import entry_detail
from vis.features.branches.comparison_blocks import comparison
from vis.features.branches.graph import GraphRow, Reach, graph_rows, reach_of
from vis.features.branches.graph_rows import graph_heading, graph_row, reach_words
from vis.features.branches.undo_blocks import reach_blocks, removal_blocks, undone_facts
from vis.kit.panel import Panel, PanelKeys, Place, Reaction, Select
from vis.kit.relatives import open_parent
from vis.render.blocks import Block, Detail, Heading
from vis.render.keys import Key
from vis.render.row import WARN, Row, spans_width
from vis.render.table import FigureColumn, figure_heading, figure_row
from vis.session.scene import Scene

_COLUMNS = (FigureColumn("undo", 9), FigureColumn("tokens", 6))


class _Graph(NamedTuple):
    version: object
    rows: list[GraphRow]
    reach: Reach


def _whole(scene: Scene) -> Scene:
    """The scene to draw. Opening a branch keeps all branches visible; going back in time hides some."""
    now = scene.now
    return now if now.tree is scene.tree and scene.view.between_turns else scene


def _index_at(rows: Sequence[GraphRow], line: int) -> int:
    return max(bisect_right(rows, line, key=lambda row: row.line) - 1, 0)


class Branches(Panel[GraphRow]):
    slow = True
    follows = True
    detail_position = "below"
    large_detail = True

    def __init__(self) -> None:
        super().__init__()
        self._graph = _Graph(None, [], Reach((), None))
        self._marked: dict[str, str] = {}
        """By agent, the name of the branch that others are compared with in place of the active one."""

    @property
    def keys(self) -> PanelKeys[GraphRow]:
        return (
            Key("branches_compare", "c", "compare with this", self.compare_with),
            Key("next", "J", "next branch", partial(self.to_branch, 1)),
            Key("previous", "K", "previous branch", partial(self.to_branch, -1), in_footer=False),
        )

    def version(self, scene: Scene) -> object:
        return scene, _whole(scene), scene.session.loaded_count

    def offers(self, scene: Scene, row: GraphRow | None, key_id: str) -> bool:
        return bool(row and row.undo) if key_id == "branches_compare" else len(scene.view.branches) > 1

    def rows(self, scene: Scene) -> Sequence[GraphRow]:
        view = _whole(scene).view
        if (version := branches_version(view)) != self._graph.version:
            self._graph = _Graph(version, graph_rows(view), reach_of(view))
        return self._graph.rows

    def title(self, scene: Scene) -> str:
        marked = self._marked.get(scene.agent_id)
        return f"move to a branch to compare it with {marked}" if marked else ""

    def banner(self, scene: Scene, rows: Sequence[GraphRow], width: int) -> Sequence[Row]:
        left, right, _ = graph_heading(_whole(scene), self._graph.reach)
        if spans_width([*left, *right]) + 3 + sum(each.width + 1 for each in _COLUMNS) <= width:
            return [figure_heading(_COLUMNS, width, Row([*left, "   ", *right]))]
        return [Row(left, right), figure_heading(_COLUMNS, width)]

    def draw(self, scene: Scene, row: GraphRow, width: int) -> Row:
        drawn = graph_row(_whole(scene), row, self._graph.reach)
        remarks = {
            "  ◀ open": scene.view.between_turns and row.branch is scene.view.branch,
            "  ◀ compared with": self._marked.get(scene.agent_id) == row.branch.name,
        }
        shown = [(text, f"bold {WARN}") for text, holds in remarks.items() if holds and row.node is None]
        if not isinstance(row.node, Turn):
            return figure_row(_COLUMNS[-1:], drawn._replace(left=[*drawn.left, *shown]), [""], width)
        *notes, undo, tokens = drawn.right
        return figure_row(_COLUMNS, drawn._replace(right=notes), [undo, tokens], width)

    def detail(self, scene: Scene, row: GraphRow) -> Detail:
        scene = _whole(scene)
        other = self._other_side(scene, row)
        if row.branch is not other:
            compared = comparison(scene, row.branch, other)
            undone: list[Block] = [undone_facts(scene, row.branch, row.undo), Row([])] if row.undo else []
            return compared._replace(blocks=[*undone, *compared.blocks])
        reach = reach_of(scene.view)
        if row.node is None:
            return Detail(reach_words(reach), reach_blocks(scene, reach))
        own = entry_detail(scene, row.node)
        return own._replace(blocks=[*removal_blocks(scene, reach, row.line), Heading(own.title), *own.blocks])

    def place(self, scene: Scene, row: GraphRow) -> Place:
        return Place(scene.agent_id, row.line if row.node or row.undo else None)

    def branches_of(self, scene: Scene, row: GraphRow) -> Sequence[Branch]:
        other = self._other_side(_whole(scene), row)
        return [] if row.branch is other else [row.branch, other]

    def enter(self, scene: Scene, row: GraphRow) -> Reaction:
        if isinstance(row.node, Marker) and row.node.name == "fork":
            return open_parent(scene, row.node)
        name = None if row.branch is scene.view.branch else row.branch.name
        return Place(scene.agent_id, row.line if row.node else None, name)

    def raw_lines(self, scene: Scene, row: GraphRow) -> Sequence[int]:
        if row.node:
            return record_lines(_whole(scene).view, row.node)
        return [line] if (line := (row.undo or row.branch).line) else []

    def locate(self, scene: Scene, rows: Sequence[GraphRow]) -> int:
        if self.line is None:
            return _index_at(rows, scene.view.at + 1) if scene.view.between_turns else len(rows) - 1
        return _index_at(rows, scene.tree.placed_line(self.line))

    def find_again(self, scene: Scene, rows: Sequence[GraphRow], row: GraphRow, index: int) -> int:
        return _index_at(rows, row.line)

    def compare_with(self, scene: Scene, row: GraphRow | None) -> Reaction:
        marked = self._marked.pop(scene.agent_id, None)
        if row and row.undo and row.branch.name != marked:
            self._marked[scene.agent_id] = row.branch.name
        elif not marked:
            return "Branches are compared with the active one already. Move to an undone turn."
        return None

    def to_branch(self, direction: int, scene: Scene, row: GraphRow | None) -> Reaction:
        tips = (each for each in self._graph.rows[::direction] if each.node is None)
        return next((Select(tip) for tip in tips if row and (tip.line - row.line) * direction > 0), None)

    def _other_side(self, scene: Scene, row: GraphRow) -> Branch:
        name = self._marked.get(scene.agent_id)
        marked = find_branch(scene.tree, name) if name else None
        if marked is None or marked is row.branch or marked.line > scene.view.at:
            return scene.view.branch
        return marked
