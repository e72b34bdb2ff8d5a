"""Two lists of blocks side by side."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style

from vis.render.blocks import Block, Drawing, blocks_text
from vis.render.layout import DrawnLine, chunks_of, lines_of
from vis.render.row import MUTED, Row, fitted_spans

Mark = tuple[str, str]
"""One character between two columns, and its style."""
RULE = ("│", MUTED)
_GAP = 3


def side_by_side(
    left: Sequence[Block], right: Sequence[Block], names: tuple[str, str], mark: Mark = RULE
) -> Drawing:
    """Two columns of blocks. As plain text one follows the other, each line led by its side's name."""
    sides = zip(names, (left, right), strict=True)
    lines = (f"{name} | {line}" for name, blocks in sides for line in blocks_text(blocks).splitlines())
    return Drawing(partial(_Columns, left, right, mark), "\n".join(lines))


def beside(left: Row, mark: Mark, right: Row, width: int) -> Row:
    """Two rows as one, each cut to its half."""
    ones, others = (fitted_spans(row, _half(width)) for row in (left, right))
    return Row([*ones, (f" {mark[0]} ", mark[1]), *others])


def _half(width: int) -> int:
    return max((width - _GAP) // 2, 1)


class _Columns:
    def __init__(self, left: Sequence[Block], right: Sequence[Block], mark: Mark, width: int) -> None:
        self._mark = Segment(f" {mark[0]} ", Style.parse(mark[1]))
        self._sides = left, right
        self._half = _half(width)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for left, right in zip_longest(*(self._lines(blocks, console) for blocks in self._sides)):
            yield from Segment.adjust_line_length(left or [], self._half)
            yield from (self._mark, *(right or []), Segment.line())

    def _lines(self, blocks: Sequence[Block], console: Console) -> list[DrawnLine]:
        chunks = chunks_of(blocks, self._half)
        return [line for chunk in chunks for line in lines_of(chunk, console, self._half)]
