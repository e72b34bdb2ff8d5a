"""Bars, plots and tables, as rows whose columns line up at any width."""

from collections.abc import Callable, Sequence
from itertools import groupby

from vis.render.blocks import span_text
from vis.render.row import MUTED, NAME, Row, Span, fit, muted

Cell = tuple[str, str]

IDLE, SQUEEZED, INSTANT, BLANK = ("·", MUTED), ("≈", MUTED), ("▏", MUTED), (" ", "")
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_FIGURE_WIDTH = 6
_SHORTEST_LABEL = 18


def chart_row(
    label: Sequence[Span], chart: Callable[[int], Sequence[Cell]], figures: Sequence[Span], width: int
) -> Row:
    """A label, a chart of the number of cells that are left, and up to two figures."""
    label_width = min(max(width * 3 // 10, 12), 48)
    cells = max(width - label_width - 1 - 2 * (_FIGURE_WIDTH + 1), 1)
    runs = groupby(chart(cells), key=lambda cell: cell[1])
    drawn = [("".join(glyph for glyph, _ in run), style) for style, run in runs]
    return Row(
        [
            *padded(label, label_width),
            " ",
            *drawn,
            *(right_aligned(each, _FIGURE_WIDTH + 1) for each in figures),
        ]
    )


def table_row(label: Sequence[Span], values: Sequence[Span], widths: Sequence[int], width: int) -> Row:
    """A label and its values in columns. Where room is short, the last columns are dropped."""
    while widths and width - sum(widths) < _SHORTEST_LABEL:
        widths = widths[:-1]
    return Row([*padded(label, max(width - sum(widths), 1)), *map(right_aligned, values, widths)])


def ruler(label_at: Callable[[int], str], cells: int) -> list[Cell]:
    """Labels with a tick to their left, as many as fit."""
    text = ""
    while len(text) < cells and len(text) + len(label := f"╷{label_at(len(text))}") <= cells:
        text += label.ljust(max(len(label) + 3, 12))
    return [muted(glyph) for glyph in text.ljust(cells)[:cells]]


def column_glyph(fraction: float, row: int, rows: int) -> str:
    """The part of a column that lies in this row, counted from the top. Anything above 0 shows."""
    eighths = max(round(fraction * rows * 8), fraction > 0) - (rows - 1 - row) * 8
    return _EIGHTHS[min(max(eighths, 0), 8)]


def share_bar(fraction: float, cells: int = 8) -> Span:
    filled = min(max(round(fraction * cells), fraction > 0), cells)
    return ("■" * filled).ljust(cells), NAME


def padded(spans: Sequence[Span], width: int) -> list[Span]:
    return [(text, str(style) if style else "") for text, style, _ in fit(Row(spans), width)]


def right_aligned(span: Span, width: int) -> Span:
    return span_text(span).rjust(width), "" if isinstance(span, str) else span[1]
