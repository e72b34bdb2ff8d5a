"""Bars and plots, drawn as rows that line up at any width."""

from collections.abc import Callable, Sequence
from itertools import groupby

from vis.render.row import MUTED, NAME, Row, Span, muted
from vis.render.table import padded

Cell = tuple[str, str]

IDLE, SQUEEZED, INSTANT, BLANK = ("·", MUTED), ("≈", MUTED), ("▏", MUTED), (" ", "")
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_FIGURE_WIDTH = 6


def chart_row(
    label: Sequence[Span], chart: Callable[[int], Sequence[Cell]], figures: Sequence[Span], width: int
) -> Row:
    """Return a row with a label, a chart and up to two figures. `chart` is called with its width."""
    label_width = min(max(width * 3 // 10, 12), 48)
    cells = max(width - label_width - 1 - 2 * (_FIGURE_WIDTH + 1), 1)
    runs = groupby(chart(cells), key=lambda cell: cell[1])
    drawn = [("".join(glyph for glyph, _ in run), style) for style, run in runs]
    return Row(
        [
            *padded(label, label_width),
            " ",
            *drawn,
            *(span for each in figures for span in padded([each], _FIGURE_WIDTH + 1, align_right=True)),
        ]
    )


def ruler(label_at: Callable[[int], str], cells: int) -> list[Cell]:
    """Return an axis with as many labelled ticks as fit."""
    text = ""
    while len(text) < cells and len(text) + len(label := f"╷{label_at(len(text))}") <= cells:
        text += label.ljust(max(len(label) + 3, 12))
    return [muted(glyph) for glyph in text.ljust(cells)[:cells]]


def column_glyph(fraction: float, row: int, rows: int) -> str:
    """Return the character of a vertical bar in this row, counted from the top. Any value above 0 shows."""
    eighths = max(round(fraction * rows * 8), fraction > 0) - (rows - 1 - row) * 8
    return _EIGHTHS[min(max(eighths, 0), 8)]


def share_bar(fraction: float, cells: int = 8) -> Span:
    filled = min(max(round(fraction * cells), fraction > 0), cells)
    return ("■" * filled).ljust(cells), NAME
