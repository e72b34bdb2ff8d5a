"""The rows of the branch graph, for the Branches panel and the `branches` command."""

from collections.abc import Iterable, Iterator

from transcript.files.changes import FileChange
from transcript.history.nodes import Marker, Turn
from transcript.history.undos import removal_by, without_turns
from transcript.history.view import View
from transcript.wire.branches import Branch
from vis.entries.entry_rows import entry_row, turn_cells
from vis.entries.file_changes import left_changed_spans
from vis.features.branches.graph import GraphRow, Reach
from vis.render import figures
from vis.render.row import BRANCH, GOOD, LIVE, NAME, WARN, Row, Span, muted
from vis.render.unmarked import unmarked
from vis.session.file_history import left_behind
from vis.session.scene import Scene

MAX_LANES = 6
"""Deeper lanes are drawn in the last one, with their number."""
ACTIVE = GOOD


def branch_label(name: str, *, active: bool) -> Span:
    return f" {name} ", f"bold reverse {ACTIVE if active else BRANCH}"


def graph_heading(scene: Scene, reach: Reach) -> Row:
    view = scene.view
    branches = scene.tree.branch.count(view.at)
    left: list[Span] = [(f"{branches:,} {'branches' if branches > 1 else 'branch'}", "bold")]
    left += [muted("   "), ("●", ACTIVE), muted(" active  "), ("○", BRANCH), muted(" undone")]
    return Row(left, [muted(reach_words(reach))])


def reach_words(reach: Reach) -> str:
    compacted = reach.refusal == "compaction_boundary"
    if not reach.anchors:
        return f"/undo is refused: no prompt {'since the compaction' if compacted else 'to take back'}"
    limit = ", to the compaction" if compacted else ""
    return f"/undo reaches {figures.count(len(reach.anchors), 'prompt')}{limit}"


def turn_names(view: View, turns: list[Turn]) -> str:
    if len(turns) <= 3:
        return ", ".join(view.name(turn) for turn in turns)
    return f"{len(turns):,} turns, {view.name(turns[0])} to {view.name(turns[-1])}"


def graph_row(scene: Scene, row: GraphRow, reach: Reach) -> Row:
    style = BRANCH if row.undo else ACTIVE
    if isinstance(row.node, Turn):
        glyph, drawn = "○" if row.undo else "●", _turn_row(scene, row, row.node, reach)
    elif isinstance(row.node, Marker):
        glyph, drawn = "│" if row.undo else "┃", entry_row(scene, row.node)
        drawn = Row([" ", *drawn.left], drawn.right)
    elif row.undo:
        return _undone_tip(scene, row, row.undo, left_behind(scene, row.undo).left_changed)
    else:
        glyph = "┗━"
        drawn = Row([branch_label(row.branch.name, active=True), (" active", f"bold {ACTIVE}")])
    return Row([*_lanes(row), (glyph, style), *drawn.left], drawn.right)


def _lanes(row: GraphRow) -> list[Span]:
    """The lanes to the left of a row's own lane."""
    if not row.lane:
        return []
    if row.lane == 1:
        return [("┠", ACTIVE), ("─", BRANCH)] if row.opens_lane else [("┃ ", ACTIVE)]
    passing = "│ " * (row.lane - 2) if row.lane <= MAX_LANES else f"┊{row.lane:^{2 * MAX_LANES - 5}}"
    return [("┃ ", ACTIVE), (passing + ("├─" if row.opens_lane else "│ "), BRANCH)]


def _turn_row(scene: Scene, row: GraphRow, turn: Turn, reach: Reach) -> Row:
    cells = turn_cells(scene, turn)
    mark = [] if scene.view.turn_state(turn) == "completed" else [" ", cells.mark]
    left = [*mark, cells.name, cells.tag, unmarked(turn.label) if row.undo and turn.label else cells.label]
    undo_steps = None if row.undo else reach.steps_to_remove(row.line)
    return Row(left, [*cells.troubles, (f"/undo {undo_steps}" if undo_steps else "", NAME), cells.tokens])


def _undone_tip(scene: Scene, row: GraphRow, undo: Branch, files: list[FileChange]) -> Row:
    turns, agents = removal_by(scene.tree, undo, scene.view.at)
    what = turn_names(scene.view, turns) or without_turns(undo)
    right = left_changed_spans(files)
    right += [(figures.count(len(agents), "subagent"), LIVE)] if agents else []
    glyph = ("──" if row.opens_lane else "╰─") if row.closes_lane else "├─"
    name = branch_label(row.branch.name, active=False)
    return Row([*_lanes(row), (glyph, BRANCH), name, (f" ↶ undone: {what}", BRANCH)], right)


def printed_rows(scene: Scene, reach: Reach, rows: Iterable[GraphRow]) -> Iterator[Row]:
    """The rows for printing. Files and subagents are listed, since there is no detail pane."""
    for row in rows:
        if row.node or not row.undo:
            yield graph_row(scene, row, reach)
            continue
        files = left_behind(scene, row.undo).left_changed
        yield _undone_tip(scene, row, row.undo, files)
        margin = [*_lanes(row._replace(opens_lane=False)), ("   " if row.closes_lane else "│  ", BRANCH)]
        yield from (Row([*margin, ("± ", WARN), each.path]) for each in files)
        agents = removal_by(scene.tree, row.undo, scene.view.at).agents
        yield from (Row([*margin, ("→ ", LIVE), agent_id]) for agent_id in agents)
