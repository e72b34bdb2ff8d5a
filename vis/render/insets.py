"""Blocks behind a margin, such as an indent or a bar."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment
from rich.style import Style

from vis.render.blocks import Block, blocks_text
from vis.render.layout import Chunk, chunks_of


class Inset(NamedTuple):
    blocks: Sequence[Block]
    margin: str = ""
    """It leads every line."""
    margin_style: str = ""
    style: str = ""

    def chunks(self, width: int) -> list[Chunk]:
        chunks = chunks_of(self.blocks, max(width - cell_len(self.margin), 1))
        return [each._replace(draw=partial(_WithMargin, self, each.draw)) for each in chunks]

    def plain_lines(self) -> list[str]:
        return [self.margin + line for line in blocks_text(self.blocks).split("\n")] if self.blocks else []


class _WithMargin:
    def __init__(self, inset: Inset, draw: Callable[[], RenderableType]) -> None:
        self._inset, self._draw = inset, draw

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        _, margin, margin_style, style = self._inset
        options = options.update_width(max(options.max_width - cell_len(margin), 1))
        for line in console.render_lines(self._draw(), options, style=Style.parse(style), pad=False):
            yield from (Segment(margin, Style.parse(margin_style)), *line, Segment.line())
