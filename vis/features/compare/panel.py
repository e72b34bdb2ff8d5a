"""The Compare panel: two runs side by side, opened at their first difference."""

import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from transcript.history.nodes import Call, Steer, Turn
from transcript.history.positions import find_branch
from vis.features.compare.alignment import Pair, TurnEnding
from vis.features.compare.aspect import Aspect
from vis.features.compare.comparison import Comparison, ComparisonSection, Line, differs
from vis.kit.job import rest_after
from vis.kit.panel import Choose, Focus, Open, Panel, PanelKeys, Place, Position, Reaction, Select
from vis.render.blocks import Detail
from vis.render.keys import Key
from vis.render.row import Row
from vis.session.resolve import scene_of_branch
from vis.session.scene import Scene, SessionFacts


class Contender(NamedTuple):
    """One of the two runs to compare. The comparison follows it as it grows."""

    session: SessionFacts
    agent_id: str
    branch: str | None = None
    """None for the active branch, even if an undo changes which that is."""

    def scene(self) -> Scene | None:
        """None until all of its session has been read."""
        now = self.session.agents[self.agent_id].scene
        if now is None or self.session.loaded_count < len(self.session.agents):
            return None
        branch = find_branch(now.tree, self.branch) if self.branch else None
        return scene_of_branch(now, branch) if branch else now


class CompareRow(NamedTuple):
    comparison: Comparison
    """The comparison that made this row. Old rows stay on screen while new ones are made."""
    line: Line

    @property
    def identity(self) -> object:
        """A key that finds the same row in a later comparison."""
        line = self.line
        if isinstance(line, Pair):
            return line.left, line.right
        if isinstance(line, Aspect):
            return line.name
        return line if isinstance(line, ComparisonSection) else type(line)


class _Made(NamedTuple):
    contenders: tuple[Contender, ...]
    revisions: list[int]
    unfolded: bool
    rows: list[CompareRow]


class Compare(Panel[CompareRow]):
    slow = True
    shares_cursor = False
    detail_position = "below"

    def __init__(self) -> None:
        super().__init__()
        self._contenders: tuple[Contender, ...] = ()
        self._made: _Made | None = None
        self._unfolded = False
        self._left_from: CompareRow | None = None
        self._revisions: list[int] = []
        self._rests_until = 0.0

    @property
    def keys(self) -> PanelKeys[CompareRow]:
        return (
            Key("next", "J", "next difference", partial(self._to_difference, 1)),
            Key("previous", "K", "previous difference", partial(self._to_difference, -1)),
            Key("fold", "space", "show or fold what is the same", self._toggle, in_footer=False),
        )

    def choose(self, left: Contender, right: Contender) -> None:
        self._contenders, self._left_from, self._rests_until = (left, right), None, 0

    def version(self, scene: Scene) -> object:
        if time.monotonic() >= self._rests_until:
            self._revisions = [each.session.revision for each in self._contenders]
        return self._contenders, self._revisions

    def rows(self, scene: Scene) -> Sequence[CompareRow]:
        """The rows, cached, since key handlers ask for them too."""
        contenders, revisions, unfolded = self._contenders, self._revisions, self._unfolded
        made = self._made if self._made and self._made.contenders is contenders else None
        if made and made.revisions == revisions:
            if made.unfolded == unfolded:
                return made.rows
            comparison = made.rows[0].comparison
        else:
            began, scenes = time.monotonic(), [*filter(None, (each.scene() for each in contenders))]
            if len(scenes) < 2:
                return made.rows if made else []
            comparison = Comparison(scenes[0], scenes[1], made.rows[0].comparison if made else None)
            self._rests_until = rest_after(began) if made else 0
        rows = [CompareRow(comparison, line) for line in comparison.lines(unfolded=unfolded)]
        self._made = _Made(contenders, revisions, unfolded, rows)
        return rows

    def empty(self, scene: Scene) -> str:
        return "Reading both runs…" if self._contenders else "= chooses two runs to compare."

    def title(self, scene: Scene) -> str:
        return "compare"

    def banner(self, scene: Scene, rows: Sequence[CompareRow], width: int) -> Sequence[Row]:
        return [rows[0].comparison.heading(width)] if rows else []

    def draw(self, scene: Scene, row: CompareRow, width: int) -> Row:
        return row.comparison.row(row.line, width)

    def pinned(self, scene: Scene, top_row: CompareRow) -> CompareRow | None:
        line = top_row.line
        if not isinstance(line, Pair) or line.is_turns:
            return None
        return top_row._replace(line=top_row.comparison.alignment.pairs(line.turns)[0])

    def detail(self, scene: Scene, row: CompareRow) -> Detail:
        return row.comparison.detail(row.line)

    def place(self, scene: Scene, row: CompareRow) -> Place | None:
        return next((each for _, each in reversed(_places(scene, row)) if isinstance(each, Place)), None)

    def enter(self, scene: Scene, row: CompareRow) -> Reaction:
        self._left_from = row
        options = [(name, partial(_same, reaction)) for name, reaction in _places(scene, row)]
        return Choose("open in", options) if options[1:] else options[0][1]() if options else Focus.DETAIL

    def locate(self, scene: Scene, rows: Sequence[CompareRow]) -> int:
        if self._left_from:
            return self.find_again(scene, rows, self._left_from, 0)
        return next((index for index, row in enumerate(rows) if row.line == row.comparison.first), 0)

    def find_again(self, scene: Scene, rows: Sequence[CompareRow], row: CompareRow, index: int) -> int:
        if rows and rows[0].comparison is row.comparison and row in rows:
            return rows.index(row)
        folded = row.line.turns if isinstance(row.line, Pair) else None
        places = {each.identity: place for place, each in enumerate(rows)}
        return places.get(row.identity, places.get(folded, index))

    def _to_difference(self, direction: int, scene: Scene, row: CompareRow | None) -> Reaction:
        rows = self._made.rows if self._made else []
        here = self.find_again(scene, rows, row, 0) if row else 0
        ahead = range(here + direction, len(rows) if direction > 0 else -1, direction)
        found = next((rows[index] for index in ahead if _begins_difference(rows, index)), None)
        return Select(found) if found else f"No {'later' if direction > 0 else 'earlier'} difference."

    def _toggle(self, scene: Scene, row: CompareRow | None) -> Reaction:
        self._unfolded = not self._unfolded
        return None


def _begins_difference(rows: Sequence[CompareRow], index: int) -> bool:
    """Whether `J` and `K` stop here. Within a turn, one-sided rows in a row count as one difference."""
    line, before = rows[index].line, rows[index - 1].line
    if isinstance(line, Pair) and isinstance(before, Pair) and not (line.left and line.right):
        return line.is_turns or line.difference != before.difference
    return differs(line)


def _places(scene: Scene, row: CompareRow) -> list[tuple[str, Place | Open]]:
    """The name of each side that has the row, and the reaction that goes there."""
    comparison, line = row
    found: list[tuple[str, Place | Open]] = []
    for name, side, part in zip(
        comparison.names, comparison.alignment.sides, line if isinstance(line, Pair) else (), strict=False
    ):
        if isinstance(part, Turn | Steer | Call | TurnEnding):
            own, branch = side.scene, side.view.branch.name
            at = part.shown_line if isinstance(part, Turn) else part.line
            position = Position(own.agent_id, None if own.is_present else branch, line=at)
            is_here = own.session is scene.session
            found.append(
                (name, Place(own.agent_id, at, branch) if is_here else Open(_spec(own.session), position))
            )
    return found


def _spec(session: SessionFacts) -> str:
    """The path that opens a session. An id would be looked up in the app's home, which may differ."""
    source = session.source
    return source.files.directory if source.argument == session.id else source.argument


def _same(reaction: Reaction) -> Reaction:
    return reaction
