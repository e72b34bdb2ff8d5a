"""Two lists of blocks side by side."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style

from vis.render.blocks import Block, Drawing, blocks_text
from vis.render.layout import DrawnLine, chunks_of, lines_of
from vis.render.row import MUTED

_RULE = Segment(" │ ", Style.parse(MUTED))


def side_by_side(left: Sequence[Block], right: Sequence[Block], names: tuple[str, str]) -> Drawing:
    """Two columns of blocks. As plain text one follows the other, each line led by its side's name."""
    sides = zip(names, (left, right), strict=True)
    lines = (f"{name} | {line}" for name, blocks in sides for line in blocks_text(blocks).splitlines())
    return Drawing(partial(_Columns, left, right), "\n".join(lines))


class _Columns:
    def __init__(self, left: Sequence[Block], right: Sequence[Block], width: int) -> None:
        self._sides = left, right
        self._half = max((width - len(_RULE.text)) // 2, 1)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for left, right in zip_longest(*(self._lines(blocks, console) for blocks in self._sides)):
            yield from Segment.adjust_line_length(left or [], self._half)
            yield from (_RULE, *(right or []), Segment.line())

    def _lines(self, blocks: Sequence[Block], console: Console) -> list[DrawnLine]:
        chunks = chunks_of(blocks, self._half)
        return [line for chunk in chunks for line in lines_of(chunk, console, self._half)]
