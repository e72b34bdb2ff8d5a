"""The Profile panel: the savings, and the cost of the context as an icicle graph or a sorted list."""

import shutil
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from vis.features.context.heading import approximation_rows
from vis.features.profile.details import node_detail, saving_detail
from vis.features.profile.icicle import level_count, level_row, neighbour
from vis.features.profile.model import IN_EVERY_REQUEST, Profile, agent_profile, joined_profile
from vis.features.profile.rows import ProfileRows
from vis.features.profile.savings import Saving
from vis.features.profile.tree import ProfileNode
from vis.kit.panel import Focus, Panel, PanelKeys, Place, Reaction, Select
from vis.render.blocks import Detail
from vis.render.keys import Key
from vis.render.row import Row, muted
from vis.session.scene import Scene
from vis.session.spending.costs import ModelNames
from vis.session.spending.money import session_prices

_GRAPH_FROM = 100, 30
"""The columns and lines of the smallest terminal that starts with the graph."""
_WIDEST = 400


class ProfileLine(NamedTuple):
    key: Hashable
    draw: Callable[[int], Row] = lambda width: Row([])
    path: Sequence[ProfileNode] = ()
    """From the root to the line's node. In the graph, that is the selected block of its level."""
    saving: Saving | None = None
    rows: ProfileRows | None = None


_FIRST = ProfileLine("first")


class ProfilePanel(Panel[ProfileLine]):
    slow = True
    shares_cursor = False
    detail_position = "below"

    def __init__(self) -> None:
        super().__init__()
        self._profiles: dict[Hashable, Profile] = {}
        """Each agent's, by its version, so that only an agent that has changed is measured again."""
        self._rows: ProfileRows | None = None
        self._zoom: tuple[str, ...] = ()
        self._selected: tuple[str, ...] = ()
        """Both are the labels of a path, so that they outlast the tree of a running session."""
        self._shows_graph = True
        self._has_chosen = False
        self._left_from: ProfileLine | None = None

    @property
    def keys(self) -> PanelKeys[ProfileLine]:
        return (
            Key("fold", "space", "zoom in", self.zoom_in),
            Key("profile_zoom_out", "u", "zoom out", self.zoom_out),
            Key("right", "l right", "next block", partial(self.move, 1), in_footer=self._shows_graph),
            Key("left", "h left", "previous block", partial(self.move, -1), in_footer=False),
            Key("profile_list", "L", "graph or list", self.switch),
        )

    def arrive(self, scene: Scene, line: int | None) -> None:
        super().arrive(scene, line)
        if not self._has_chosen:
            columns, lines = shutil.get_terminal_size(_GRAPH_FROM)
            self._shows_graph = columns >= _GRAPH_FROM[0] and lines >= _GRAPH_FROM[1]

    def version(self, scene: Scene) -> object:
        return list(map(_agent_version, scene.peers()))

    def title(self, scene: Scene) -> str:
        session = scene.session
        is_partial = session.loaded_count < len(session.agents)
        remark = "not all agents are read yet" if is_partial else ""
        return " · ".join(filter(None, ["profile", " › ".join(self._zoom), remark]))

    def banner(self, scene: Scene, rows: Sequence[ProfileLine], width: int) -> Sequence[Row]:
        shown = rows[0].rows if rows else None
        return approximation_rows(shown.profile.approximate, width) if shown else ()

    def empty(self, scene: Scene) -> str:
        return "No input tokens are recorded yet."

    def offers(self, scene: Scene, row: ProfileLine | None, key_id: str) -> bool:
        if key_id == "fold":
            return bool(row and row.path and row.path[-1].children)
        return key_id != "profile_zoom_out" or bool(self._zoom)

    def rows(self, scene: Scene) -> Sequence[ProfileLine]:
        rows = self._measured(scene)
        if not rows.profile.input_tokens:
            return []
        zoomed = _follow(rows.root, self._zoom)
        if len(zoomed) <= len(self._zoom):  # after a move back in time
            self._zoom = _labels(zoomed)
        self.large_detail = self._shows_graph
        lines = [ProfileLine("total", lambda width: rows.total(), [rows.root])]
        if not self._zoom or self._shows_graph:
            lines += self._saving_lines(rows)
        lines += self._graph(rows, zoomed) if self._shows_graph else _sorted_list(rows, zoomed)
        return [line._replace(rows=rows) for line in lines]

    def draw(self, scene: Scene, row: ProfileLine, width: int) -> Row:
        return row.draw(width)

    def detail(self, scene: Scene, row: ProfileLine) -> Detail | None:
        if row.rows and row.saving:
            return saving_detail(row.rows, row.saving)
        return node_detail(scene, row.rows, list(row.path)) if row.rows and row.path else None

    def place(self, scene: Scene, row: ProfileLine) -> Place | None:
        if row.saving:
            worst = max(row.saving.items, key=lambda item: item.cost, default=None)
        else:
            worst = row.path[-1].only_item if row.path else None
        return Place(worst.agent_id, worst.line) if worst else None

    def enter(self, scene: Scene, row: ProfileLine) -> Reaction:
        """Go to a single message, or zoom into a group."""
        if row.path and not row.path[-1].only_item:
            return self.zoom_in(scene, row)
        items = row.saving.items if row.saving else row.path[-1].items if row.path else []
        if not items or items[0].kind in IN_EVERY_REQUEST:
            return Focus.DETAIL
        self._left_from = row
        return self.place(scene, row)

    def locate(self, scene: Scene, rows: Sequence[ProfileLine]) -> int:
        left_from, self._left_from = self._left_from, None
        return self.find_again(scene, rows, left_from or _FIRST, 0)

    def find_again(self, scene: Scene, rows: Sequence[ProfileLine], row: ProfileLine, index: int) -> int:
        if row is _FIRST:
            return next((at for at, line in enumerate(rows) if len(line.path) > len(self._zoom) + 1), 0)
        return next((at for at, line in enumerate(rows) if line.key == row.key), index)

    def step_out(self) -> Reaction:
        if not self._zoom:
            return None
        left, self._zoom = self._zoom, self._zoom[:-1]
        self._selected = left
        return Select(_FIRST if self._shows_graph else ProfileLine(left))

    def zoom_out(self, scene: Scene, row: ProfileLine | None) -> Reaction:
        return self.step_out() or "This is the whole session."

    def zoom_in(self, scene: Scene, row: ProfileLine | None) -> Reaction:
        if not row or not row.path:
            return None
        if not row.path[-1].children:
            return "This has no smaller parts."
        self._zoom = self._selected = _labels(row.path)
        return Select(_FIRST)

    def move(self, direction: int, scene: Scene, row: ProfileLine | None) -> Reaction:
        if not self._shows_graph:
            return self.zoom_in(scene, row) if direction > 0 else self.zoom_out(scene, row)
        above = len(self._zoom)
        if row and (path := neighbour(row.path[above:], direction)):
            self._selected = _labels([*row.path[:above], *path])
        return None

    def switch(self, scene: Scene, row: ProfileLine | None) -> Reaction:
        self._shows_graph, self._has_chosen = not self._shows_graph, True
        return Select(_FIRST)

    def _measured(self, scene: Scene) -> ProfileRows:
        peers = {_agent_version(peer): peer for peer in scene.peers()}
        if self._rows is None or peers.keys() != self._profiles.keys():
            known, names = self._profiles, ModelNames(peers.values())
            profiles = {key: known.get(key) or agent_profile(peer, names) for key, peer in peers.items()}
            whole = joined_profile(profiles.values()).with_prices(scene.session.derived(session_prices))
            self._profiles, self._rows = profiles, ProfileRows(whole, cache(scene.session.shorten_path))
        return self._rows

    def _saving_lines(self, rows: ProfileRows) -> Iterator[ProfileLine]:
        """A small screen has a saving's step only in the detail."""
        for index, saving in enumerate(rows.savings):
            yield _fixed(("saving", index), rows.short_saving(saving))._replace(saving=saving)
            if self._shows_graph:
                yield _fixed(("step", index), Row([muted(saving.step)], indent=10))._replace(saving=saving)

    def _graph(self, rows: ProfileRows, zoomed: list[ProfileNode]) -> Iterator[ProfileLine]:
        above = len(zoomed) - 1
        path = _follow(zoomed[-1], self._selected[above:])
        while path[-1].children:
            path.append(path[-1].children[0])
        yield from (
            ProfileLine("gap"),
            _fixed("rule", Row([muted(f"{rows.cost_rule} ░ is many small blocks.")])),
        )
        for level in range(max(len(path), level_count(path[0], _WIDEST))):
            draw = partial(level_row, path, level, rows.root.cost)
            yield ProfileLine(("level", level), draw, [*zoomed[:-1], *path[: level + 1]])


def _sorted_list(rows: ProfileRows, zoomed: list[ProfileNode]) -> Iterator[ProfileLine]:
    def draw(node: ProfileNode, width: int) -> Row:
        return rows.node(node)

    yield _fixed("header", rows.header())
    for node in zoomed[-1].children:
        yield ProfileLine(_labels([*zoomed, node]), partial(draw, node), [*zoomed, node])


def _fixed(key: Hashable, row: Row) -> ProfileLine:
    return ProfileLine(key, lambda width: row)


def _agent_version(scene: Scene) -> Hashable:
    return scene.tree, scene.view.at


def _labels(path: Sequence[ProfileNode]) -> tuple[str, ...]:
    return tuple(node.label for node in path[1:])


def _follow(top: ProfileNode, labels: Sequence[str]) -> list[ProfileNode]:
    """The path from a node, for as far as the labels exist."""
    path = [top]
    for label in labels:
        if (child := next((each for each in path[-1].children if each.label == label), None)) is None:
            break
        path.append(child)
    return path
