"""The Plans panel: each plan with its revisions, on every branch."""

from collections.abc import Sequence
from typing import NamedTuple

from transcript.history.outline import record_lines
from transcript.history.plans import Plan, Revision, plans_of
from transcript.history.tree import Tree
from vis.features.plans.plan_rows import (
    RevisionSummary,
    plan_detail,
    plan_row,
    revision_detail,
    revision_row,
    revision_summary,
)
from vis.kit.panel import Panel, Place, session_version
from vis.render.blocks import Detail
from vis.render.row import Row
from vis.session.scene import Scene


class PlanRow(NamedTuple):
    plan: Plan
    position: int | None
    """The index among the plan's revisions; None for the plan's heading."""
    summary: RevisionSummary | None

    @property
    def revision(self) -> Revision | None:
        return None if self.position is None else self.plan.revisions[self.position]

    @property
    def line(self) -> int:
        return (self.revision or self.plan).line


class Plans(Panel[PlanRow]):
    slow = True
    large_detail = True

    def __init__(self) -> None:
        super().__init__()
        self._summaries: dict[tuple[Tree, int], RevisionSummary] = {}

    def arrive(self, scene: Scene, line: int | None) -> None:
        super().arrive(scene, line)
        self._summaries = {}

    def version(self, scene: Scene) -> object:
        return session_version(scene)  # a parent's undo marks the rows too

    def rows(self, scene: Scene) -> Sequence[PlanRow]:
        rows: list[PlanRow] = []
        for plan in plans_of(scene.view, scene.bodies):
            own = [
                PlanRow(plan, index, self._summary(scene, plan, index))
                for index in range(len(plan.revisions))
            ]
            rows += [PlanRow(plan, None, own[-1].summary if own else None), *own]
        return rows

    def empty(self, scene: Scene) -> str:
        return f"{scene.agent_id} {'has' if scene.is_present else 'had'} made no plan."

    def draw(self, scene: Scene, row: PlanRow, width: int) -> Row:
        if row.revision and row.summary:
            return revision_row(scene, row.revision, row.summary)
        return plan_row(scene, row.plan, row.summary)

    def detail(self, scene: Scene, row: PlanRow) -> Detail:
        if row.position is None:
            return plan_detail(scene, row.plan)
        return revision_detail(scene, row.plan, row.position)

    def place(self, scene: Scene, row: PlanRow) -> Place:
        return Place(scene.agent_id, row.line)

    def raw_lines(self, scene: Scene, row: PlanRow) -> Sequence[int]:
        review = row.revision.review if row.revision else None
        return sorted({row.line, *(record_lines(scene.view, review) if review else ())})

    def locate(self, scene: Scene, rows: Sequence[PlanRow]) -> int:
        line = self.line or scene.view.at
        earlier = [
            (bool(row.revision), row.line, index) for index, row in enumerate(rows) if row.line <= line
        ]
        return max(earlier)[2] if earlier else 0

    def find_again(self, scene: Scene, rows: Sequence[PlanRow], row: PlanRow, index: int) -> int:
        same = (i for i, each in enumerate(rows) if (each.line, each.position) == (row.line, row.position))
        return next(same, index)

    def _summary(self, scene: Scene, plan: Plan, index: int) -> RevisionSummary:
        """A cached summary. A wrong or missing file is read again, since it may not be written yet."""
        key = scene.tree, plan.revisions[index].line
        if (summary := self._summaries.get(key)) is None or summary.has_problem:
            summary = self._summaries[key] = revision_summary(scene, plan, index)
        return summary
