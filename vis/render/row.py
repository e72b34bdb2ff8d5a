"""One line of a list: text on the left that is cut to fit, and figures on the right.

Styles use the terminal's named colours only, which the app maps for its light and dark themes.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from vis.render.sanitise import one_line

Span = str | tuple[str, str]
"""Any text, as it came from the session, alone or with a style."""

MUTED = "bright_black"
GOOD = "green"
BAD = "red"
WARN = "yellow"
LIVE = "cyan"
BRANCH = "magenta"
NAME = "blue"

_STATE_MARKS = {
    "running": ("●", LIVE),
    "pending": ("?", f"bold {WARN}"),
    "completed": ("✓", GOOD),
    "done": ("✓", GOOD),
    "failed": ("✗", BAD),
    "error": ("✗", BAD),
    "check failed": ("✗", BAD),
    "outcome hidden": ("~", WARN),
    "timed_out": ("✗", BAD),
    "cancelled": ("⊘", WARN),
    "killed": ("⊘", WARN),
    "interrupted": ("■", WARN),
    "lost": ("■", WARN),
}
_LEVEL_STYLES = {"error": BAD, "warning": WARN}
_LEFT_SHARE = 0.45


class Highlight(Protocol):
    """The part of a compiled pattern that highlighting needs."""

    def search(self, text: str, start: int = ..., stop: int = ..., /) -> object: ...
    def finditer(self, text: str, /) -> Iterator[Any]: ...


class LineCounts(str):
    """A span such as `+3 -1`. In a row, the added lines are green and the removed lines red."""


class Row(NamedTuple):
    """One line of a list, before it is fitted to a width."""

    left: Sequence[Span]
    right: Sequence[Span] = ()
    """The figures, two spaces apart. If they do not fit, the last are dropped first."""
    indent: int = 0


def state_mark(state: str) -> tuple[str, str]:
    """A glyph for each state, so that none is told by colour alone."""
    return _STATE_MARKS.get(state, ("·", MUTED))


def level_style(level: str) -> str:
    return _LEVEL_STYLES.get(level, "")


def muted(text: str) -> tuple[str, str]:
    return text, MUTED


def fit(row: Row, width: int | None) -> list[Segment]:
    """A row's segments, sanitised, and exactly this wide; with no width, as wide as it is."""
    left = [Segment(" " * row.indent), *(each for span in row.left for each in _segments(span))]
    figures = [figure for figure in map(_segments, row.right) if figure[0].text]
    if width is None:
        return [*left, *_spaced(figures)]
    room = width - min(_width(left), int(width * _LEFT_SHARE))
    while len(figures) > 1 and _width(_spaced(figures)) > room:
        figures.pop()
    right = _cut(_spaced(figures), room)
    left = _cut(left, width - _width(right))
    return [*left, Segment(" " * (width - _width(left) - _width(right))), *right]


def fitted_spans(row: Row, width: int) -> list[Span]:
    """A row as spans that are exactly this wide, to be part of another row."""
    return [(text, str(style or "")) for text, style, _ in fit(row, width)]


def shortened(text: str, width: int) -> str:
    return "".join(segment.text for segment in _cut([_segment(text)], width))


def spans_width(spans: Sequence[Span]) -> int:
    return sum(cell_len(span if isinstance(span, str) else span[0]) for span in spans)


def row_text(row: Row) -> str:
    """The text of `fit` with no width and no indent, at a third of its cost."""
    text = "".join([one_line(span if isinstance(span, str) else span[0]) for span in row.left])
    for span in row.right:
        if figure := one_line(span if isinstance(span, str) else span[0]):
            text += f"  {figure}"
    return text


def _segment(span: Span) -> Segment:
    if isinstance(span, str):
        return Segment(one_line(span))
    return Segment(one_line(span[0]), Style.parse(span[1]) if span[1] else None)


def _segments(span: Span) -> list[Segment]:
    if not isinstance(span, LineCounts):
        return [_segment(span)]
    added, minus, removed = span.partition("-")
    return [_segment((added, GOOD)), _segment((minus + removed, MUTED if removed == "0" else BAD))]


def _spaced(figures: list[list[Segment]]) -> list[Segment]:
    return [each for figure in figures for each in (Segment("  "), *figure)]


def _width(segments: list[Segment]) -> int:
    return sum(cell_len(segment.text) for segment in segments)


def _cut(segments: list[Segment], width: int) -> list[Segment]:
    if _width(segments) <= width:
        return segments
    kept: list[Segment] = []
    for text, style, _ in segments if width > 0 else []:
        if cell_len(text) >= width:
            return [*kept, Segment(set_cell_size(text, width - 1) + "…", style)]
        kept.append(Segment(text, style))
        width -= cell_len(text)
    return kept
