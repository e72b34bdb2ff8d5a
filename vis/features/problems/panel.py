"""The Problems panel: what went wrong in any agent, worst first, with repeats folded into one row."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from transcript.history.outline import entry_at
from transcript.history.undos import is_left_behind
from vis.entries.entry_details import entry_detail
from vis.entries.raw import raw_blocks
from vis.features.problems.finder import ProblemGroup, grouped, is_undone, problems_of
from vis.features.problems.model import Problem
from vis.features.problems.problem_rows import COLUMNS, SEVERITY_MARKS, listed_row, place_words, tally
from vis.kit.panel import Open, Panel, PanelKeys, Place, Reaction, session_version
from vis.render import figures
from vis.render.blocks import Block, Detail, Heading, Words
from vis.render.keys import Key
from vis.render.row import Row, muted
from vis.render.sanitise import one_line
from vis.render.table import figure_heading
from vis.session.resolve import scene_of_branch
from vis.session.scene import Scene


class ProblemRow(NamedTuple):
    group: ProblemGroup
    is_repeat: bool = False
    """One of the rows under a group that has been unfolded."""

    @property
    def head(self) -> Problem:
        return self.group.head


def place_of(problem: Problem) -> Place:
    return Place(problem.agent_id, problem.line or None)


class Problems(Panel[ProblemRow]):
    slow = True
    detail_position = "below"

    def __init__(self) -> None:
        super().__init__()
        self._unfolded: set[object] = set()
        self._grouped: tuple[object, object, list[ProblemGroup]] = (None, None, [])
        self._tally = ""

    @property
    def keys(self) -> PanelKeys[ProblemRow]:
        return (
            Key("fold", "space", "repeats", partial(self.unfold, None)),
            Key("right", "l right", "unfold the repeats", partial(self.unfold, True), in_footer=False),
            Key("left", "h left", "fold the repeats", partial(self.unfold, False), in_footer=False),
        )

    def version(self, scene: Scene) -> object:
        return session_version(scene), scene.session.state.readable

    def offers(self, scene: Scene, row: ProblemRow | None, key_id: str) -> bool:
        return bool(row and row.group.problems[1:])

    def rows(self, scene: Scene) -> Sequence[ProblemRow]:
        problems = problems_of(scene.session).at(scene)
        branches = [peer.view.branch for peer in scene.peers()]
        if problems is not self._grouped[0] or branches != self._grouped[1]:
            self._grouped = problems, branches, grouped(scene, problems)
            self._tally = tally(self._grouped[2])
        rows = []
        for group in self._grouped[2]:
            rows.append(ProblemRow(group))
            if len(group.problems) > 1 and group.head.kind in self._unfolded:
                rows += [
                    ProblemRow(ProblemGroup.of(scene, [each]), is_repeat=True) for each in group.problems
                ]
        return rows

    def title(self, scene: Scene) -> str:
        return self._tally

    def empty(self, scene: Scene) -> str:
        if scene.session.loaded_count < len(scene.session.agents):
            return "No problems in the agents that have been read so far."
        return "No problems in any agent or branch." if scene.is_present else "No problems up to here."

    def banner(self, scene: Scene, rows: Sequence[ProblemRow], width: int) -> Sequence[Row]:
        return [figure_heading(COLUMNS, width)] if rows else ()

    def draw(self, scene: Scene, row: ProblemRow, width: int) -> Row:
        if row.is_repeat:
            lead = f"    {figures.clock(row.head.finding.time, date=True)}"
        else:
            lead = "  " if len(row.group.problems) == 1 else "▾ " if row.head.kind in self._unfolded else "▸ "
        return listed_row(scene, row.group, width, muted(lead), is_repeat=row.is_repeat)

    def detail(self, scene: Scene, row: ProblemRow) -> Detail:
        problem, finding = row.head, row.head.finding
        glyph, style = SEVERITY_MARKS[problem.severity]
        remarks = [problem.code, figures.clock(finding.time, date=True)]
        count = len(row.group.problems)
        if count > 1:
            remarks.append(f"the {'first' if problem is row.group.problems[0] else 'costliest'} of {count:,}")
        if price := row.group.price.words:
            remarks.append(f"cost {price} in all" if count > 1 else f"cost {price}")
        remarks += ["undone"] if is_undone(scene, problem) else []
        remarks += ["Enter opens the backup"] if finding.opens else []
        blocks: list[Block] = [
            Words([(f"{glyph} ", style), one_line(problem.message)]),
            Words([muted("  " + " · ".join(filter(None, remarks)))]),
            *_evidence(scene, problem),
        ]
        where = (place_words(scene, problem), f"line {problem.line}" if problem.line else "")
        return Detail(problem.title, blocks, " · ".join(filter(None, where)))

    def place(self, scene: Scene, row: ProblemRow) -> Place | None:
        return place_of(row.head) if row.head.line else None

    def enter(self, scene: Scene, row: ProblemRow) -> Reaction:
        return Open(backup) if (backup := row.head.finding.opens) else super().enter(scene, row)

    def locate(self, scene: Scene, rows: Sequence[ProblemRow]) -> int:
        """The row of the problem on the selected line, or else of the worst problem."""
        here = (scene.agent_id, self.line)
        holders = (
            i for i, row in enumerate(rows) if any((p.agent_id, p.line) == here for p in row.group.problems)
        )
        return next(holders, 0)

    def find_again(self, scene: Scene, rows: Sequence[ProblemRow], row: ProblemRow, index: int) -> int:
        if index < len(rows) and (rows[index].head, rows[index].is_repeat) == (row.head, row.is_repeat):
            return index
        code, kind = row.head.code, row.head.kind
        alike = [i for i, each in enumerate(rows) if each.head.code == code and each.head.kind == kind]
        if row.is_repeat and alike[1:]:
            found = bisect_left(alike, row.head.moment, lo=1, key=lambda i: rows[i].head.moment)
            return alike[min(found, len(alike) - 1)]
        return alike[0] if alike else index

    def unfold(self, wanted: bool | None, scene: Scene, row: ProblemRow | None) -> None:
        """Unfold or fold the repeats of a row. None toggles them."""
        if row and wanted != (row.head.kind in self._unfolded):
            self._unfolded ^= {row.head.kind}


def _evidence(scene: Scene, problem: Problem) -> Sequence[Block]:
    """The Turns panel's detail of the problem's line; for a fault in the file, the raw line."""
    owner, line = scene.peer(problem.agent_id), problem.line
    if owner is None or not line or problem.finding.opens:
        return []
    if not problem.undoable:
        return raw_blocks(owner, line)
    if is_left_behind(owner.view, line):
        owner = scene_of_branch(owner, owner.tree.branch.at(line))
    if (entry := entry_at(owner.view, line)) is None:
        return []
    detail = entry_detail(owner, entry)
    return [Heading(detail.title), *detail.blocks]
