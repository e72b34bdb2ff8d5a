"""The number columns of the Turns panel, which turns, steps and calls share."""

from functools import partial
from typing import NamedTuple

from transcript.history.nodes import Call, Step, TaskRef, Turn
from transcript.history.outcomes.phases import run_time
from transcript.history.outline import Entry
from transcript.history.undos import is_to_be_undone
from vis.entries.entry_rows import turn_cells
from vis.entries.file_changes import counts_span, files_of_turn
from vis.features.turns.steps import oddity
from vis.render import figures
from vis.render.row import BRANCH, WARN, LineCounts, Row, Span, fitted_spans, muted
from vis.render.table import LINES_WIDTH, Column, Table, aligned_counts
from vis.session.scene import Scene


class _Cells(NamedTuple):
    text: Row
    clock: Span = ""
    steps: Span = ""
    tokens: Span = ""
    files: Span = ""
    lines: Span = ""
    took: Span = ""


_TEXT: Column[_Cells] = Column("", 20, lambda each: partial(fitted_spans, each.text), grows=True)
_TIME: Column[_Cells] = Column("time", 6, lambda each: each.took, align_right=True)
_COLUMNS: list[Column[_Cells]] = [
    _TEXT,
    Column("start", 6, lambda each: each.clock, align_right=True, shown_from=70),
    Column("steps", 5, lambda each: each.steps, align_right=True, shown_from=100),
    Column("tokens", 6, lambda each: each.tokens, align_right=True),
    Column("files", 14, lambda each: each.files, align_right=True, shown_from=130),
    Column("lines", LINES_WIDTH, lambda each: aligned_counts(each.lines), align_right=True, shown_from=56),
    _TIME,
]


def heading(width: int) -> Row:
    return Table(_COLUMNS, width).heading()


def in_columns(scene: Scene, entry: Entry, row: Row, width: int, *, with_files: bool) -> Row:
    """Move the figures of an entry's row into the columns."""
    if isinstance(entry, Turn):
        return Table(_COLUMNS, width).row(_turn_cells(scene, entry, row, with_files))
    if isinstance(entry, Step):
        *notes, took, tokens = row.right
        left = [*row.left, (f"  {odd}", WARN) if (odd := oddity(scene.view, entry)) else ""]
        return Table(_COLUMNS, width).row(_Cells(Row(left, notes, row.indent), tokens=tokens, took=took))
    # Other rows use only the last columns, and their text takes the room of the rest.
    notes = [*row.right]
    took = notes.pop() if _is_timed(scene, entry) else ""
    counts = [each for each in notes if isinstance(each, LineCounts)]
    notes = [each for each in notes if not isinstance(each, LineCounts)]
    cells = _Cells(row._replace(right=notes), lines=counts[0] if counts else "", took=took)
    columns = [_TEXT, *_COLUMNS[-2:]] if counts else [_TEXT, _TIME] if notes or took else [_TEXT]
    return Table(columns, width).row(cells)


def _turn_cells(scene: Scene, turn: Turn, row: Row, with_files: bool) -> _Cells:
    cells, files = turn_cells(scene, turn), files_of_turn(scene, turn) if with_files else []
    names = files[0].path.rpartition("/")[2] if len(files) == 1 else figures.count(len(files), "file")
    undone = "to be undone" if is_to_be_undone(scene.view, turn.shown_line) else ""
    return _Cells(
        row._replace(right=[(undone, f"bold {BRANCH}"), *cells.troubles]),
        cells.clock,
        muted(str(len(scene.view.steps(turn)))),
        cells.tokens,
        muted(names if files else ""),
        counts_span(each.counts for each in files) if files else "",
        cells.took,
    )


def _is_timed(scene: Scene, entry: Entry) -> bool:
    """Whether the last figure of the entry's row is a duration."""
    if isinstance(entry, TaskRef):
        info = scene.view.task_info(entry.task)
        return info.duration is not None and not info.left_running
    return isinstance(entry, Call) and run_time(scene.view, entry) is not None
