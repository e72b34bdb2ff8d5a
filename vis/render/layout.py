"""Blocks as lines of a given width, in chunks, so that only what is visible has to be laid out."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.text import Text

from vis.render.blocks import Block, Drawing, Facts, Heading, Passage, Words, span_text
from vis.render.row import MUTED, Row, Span, fit
from vis.render.sanitise import coloured, one_line, plain

DrawnLine = list[Segment]

CHUNK_LENGTH = 4000
MAX_STYLED_LENGTH = 60_000
"""Markdown has to be parsed whole, so a longer text is shown as it was written."""
_PRELOADED_BLOCKS = 20


class Chunk(NamedTuple):
    height: int
    """An estimate, until it has been drawn."""
    draw: Callable[[], RenderableType]
    text: str = ""
    start: int = 0
    stop: int = 0
    """The chunk shows `text[start:stop]`. Search looks in that range."""


def chunks_of(blocks: Sequence[Block], width: int) -> list[Chunk]:
    return [chunk for index, block in enumerate(blocks) for chunk in _chunks(block, width, first=not index)]


def preload(blocks: Sequence[Block]) -> None:
    """Load the parsers and lexers for these blocks now, so that drawing them later is quick."""
    for passage in (block for block in blocks[:_PRELOADED_BLOCKS] if isinstance(block, Passage)):
        if passage.kind != "output":
            _piece(passage._replace(kind="code"), 0, 0, None)


def lines_of(chunk: Chunk, console: Console, width: int) -> list[DrawnLine]:
    options = console.options.update(width=width, height=None, markup=False, highlight=False)
    lines = console.render_lines(chunk.draw(), options, pad=False)
    # Markdown can spell a control character as an entity, so its output is sanitised again.
    return [
        [Segment(one_line(text), style) for text, style, control in line if not control] for line in lines
    ]


def _chunks(block: Block, width: int, first: bool) -> Iterator[Chunk]:
    if isinstance(block, Passage):
        yield from _passage_chunks(block, width)
    elif isinstance(block, Heading):
        rule = Row([(block.text, "bold"), " ", ("─" * max(width - len(block.text) - 1, 0), MUTED)])
        yield Chunk(1 if first else 2, partial(_rows, [rule] if first else [Row([]), rule], width))
    elif isinstance(block, Row):
        yield Chunk(1, partial(_rows, [block], width))
    elif isinstance(block, Words):
        yield _searchable(1, partial(_words, block.spans), "".join(map(span_text, block.spans)))
    elif isinstance(block, Drawing):
        yield Chunk(1, partial(block.draw, width))
    elif shown := block.shown:
        yield _searchable(len(shown), partial(_facts, block), "\n".join(span_text(v) for _, v in shown))


def _searchable(height: int, draw: Callable[[], RenderableType], text: str) -> Chunk:
    return Chunk(height, draw, text, 0, len(text))


def _passage_chunks(passage: Passage, width: int) -> Iterator[Chunk]:
    text = passage.text
    if passage.kind == "markdown" and len(text) <= MAX_STYLED_LENGTH:
        from vis.render.rich_text import markdown

        yield _searchable(text.count("\n") + 1, partial(markdown, text), text)
        return
    start, line, end = 0, passage.first_line, len(text) - text.endswith("\n")
    while start < end:
        stop = min(start + CHUNK_LENGTH, end)
        if stop < end and (newline := text.rfind("\n", start, stop)) > start:
            stop = newline
        breaks = text.count("\n", start, stop)
        height = max(breaks + 1, (stop - start) // width)
        yield Chunk(height, partial(_piece, passage, start, stop, line), text, start, stop)
        ends_line = text.startswith("\n", stop)
        start, line = stop + ends_line, None if line is None else line + breaks + ends_line


def _piece(passage: Passage, start: int, stop: int, line: int | None) -> RenderableType:
    text = passage.text[start:stop].removesuffix("\r")
    if passage.kind == "code":
        from vis.render.rich_text import code

        return code(text, passage.language, line)
    if passage.kind == "diff":
        from vis.render.diff_text import DiffPiece

        return DiffPiece(passage.text, start, stop, passage.language)
    return coloured(text)


def _rows(rows: list[Row], width: int) -> RenderableType:
    return Segments(segment for row in rows for segment in (*fit(row, width), Segment.line()))


def _words(spans: Sequence[Span]) -> Text:
    styled = ((span, "") if isinstance(span, str) else span for span in spans)
    return Text.assemble(*((plain(text[:CHUNK_LENGTH]), style) for text, style in styled))


def _facts(facts: Facts) -> RenderableType:
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    table.add_column(style=MUTED, no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in facts.shown:
        table.add_row(Text(one_line(name)), _words([value]))
    return table
