"""The Hits panel: what the last search found, in every agent and branch."""

import sys
from bisect import bisect_left
from collections.abc import Sequence

from vis.features.search.hit_rows import hit_row, more_lines, prompts_behind, row_of_call
from vis.features.search.query import Query
from vis.features.search.run import Hit, texts_of_hit
from vis.kit.panel import Panel, Place, Reaction
from vis.render.blocks import Block, Detail, Heading, Passage, note
from vis.render.row import Row, muted
from vis.render.unmarked import unmarked
from vis.session.scene import Scene, SessionFacts

HitOrder = tuple[bool, int, int, str]


class Hits(Panel[Hit]):
    detail_position = "below"

    def __init__(self) -> None:
        super().__init__()
        self.query: Query | None = None
        self.found: list[Hit] = []
        """Sorted by `order`. The search thread adds to it."""
        self.current: Hit | None = None
        """The hit that was shown last."""
        self.is_searching = False
        self.is_cut_short = False
        self._ranks: dict[str, int] = {}
        self._in_view: Scene | None = None

    def begin(self, session: SessionFacts, query: Query | None, in_view: Scene | None) -> None:
        self._in_view = in_view
        self.query, self.found, self.current, self.is_searching = query, [], None, query is not None
        self.is_cut_short = False
        self.take_roster(session)

    def take_roster(self, session: SessionFacts) -> None:
        self._ranks = {agent_id: rank for rank, agent_id in enumerate(session.agents)}

    def order(self, agent_id: str, line: int | None, path: str = "") -> HitOrder:
        """Sort key: first the lines that were in view when the search began, then all others by agent."""
        scene, line = self._in_view, sys.maxsize if line is None else line
        is_in_view = scene is not None and scene.agent_id == agent_id and not path and scene.shows(line)
        return not is_in_view, self._ranks.get(agent_id, sys.maxsize), line, path

    def order_of(self, hit: Hit) -> HitOrder:
        return self.order(hit.agent_id, hit.line, "" if hit.line else hit.path)

    def index_from(self, order: HitOrder) -> int:
        """The index of the first hit at or after a position; the number of hits if there is none."""
        return bisect_left(self.found, order, key=self.order_of)

    def version(self, scene: Scene) -> object:
        return self.query, id(self.found), len(self.found), self.is_searching

    def rows(self, scene: Scene) -> Sequence[Hit]:
        return self.found[:]

    def title(self, scene: Scene) -> str:
        return f"hits · {'regex ' * self.query.is_regex}“{self.query.text}”" if self.query else "hits"

    def empty(self, scene: Scene | None = None) -> str:
        if self.query is None:
            return "No search yet. / starts one."
        return "Searching…" if self.is_searching else "Nothing was found."

    def draw(self, scene: Scene, row: Hit, width: int) -> Row:
        return hit_row(
            scene.session, row, width, len(next(reversed(self._ranks))) if len(self._ranks) > 1 else 0
        )

    def detail(self, scene: Scene, row: Hit) -> Detail | None:
        if (query := self.query) is None:
            return None
        blocks: list[Block] = [note(f"In {row.path}")] if row.path else []
        blocks[:0] = filter(None, [row_of_call(scene.session, row)])
        for asked, turn in prompts_behind(scene.session, row):
            blocks.append(Row([muted(f"{asked.agent_id} {asked.view.name(turn)} "), unmarked(turn.label)]))
        blocks += [Heading(row.kind)] if blocks else []
        blocks += [Passage("output", each.text) for each in texts_of_hit(scene.session, query, row)]
        where = [row.agent_id, row.turn_id, row.line and f"line {row.line}", row.undone and "undone"]
        title = " · ".join(filter(None, (row.kind, more_lines(row))))
        return Detail(title, blocks, " · ".join(map(str, filter(None, where))))

    def place(self, scene: Scene, row: Hit) -> Place | None:
        return Place(row.agent_id, row.line) if row.line else None

    def enter(self, scene: Scene, row: Hit) -> Reaction:
        self.current = row
        return super().enter(scene, row)

    def locate(self, scene: Scene, rows: Sequence[Hit]) -> int:
        if self.current and (self.current.agent_id, self.current.line) == (scene.agent_id, self.line):
            return self.index_from(self.order_of(self.current))
        return self.index_from(self.order(scene.agent_id, self.line or 0))

    def find_again(self, scene: Scene, rows: Sequence[Hit], row: Hit, index: int) -> int:
        return bisect_left(rows, self.order_of(row), key=self.order_of)
