"""Markdown and highlighted code. Their libraries are slow to import, so this module loads on first use."""

from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import ClassVar, cast

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.lexers.special import TextLexer
from pygments.util import ClassNotFound
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from vis.render.row import LIVE, MUTED, Span
from vis.render.sanitise import plain

_NARROWEST_COLUMN = 10
_THEME = Theme({"markdown.code": LIVE, "markdown.table.border": MUTED, "markdown.hr": MUTED})


@lru_cache(64)
def lexer_for(language: str) -> Lexer:
    name = PurePosixPath(language.replace("\\", "/")).name
    # By name is far quicker than by file name, which loads every plugin.
    for find, key in ((get_lexer_by_name, name.rpartition(".")[2]), (get_lexer_for_filename, name)):
        try:
            return find(key, stripnl=False)
        except ClassNotFound:
            continue
    return TextLexer(stripnl=False)


def code(text: str, language: str, first_line: int | None = None) -> Syntax:
    return Syntax(
        plain(text),
        lexer_for(language or "text"),
        theme="ansi_light",  # the theme that keeps to the terminal's plain named colours
        word_wrap=True,
        line_numbers=first_line is not None,
        start_line=first_line or 1,
    )


def highlighted(text: str, language: str) -> list[Text]:
    """Highlight code, one `Text` for each line. The code must already be sanitised."""
    text = text.expandtabs(4)
    return [*code("", language).highlight(text).split("\n", allow_blank=True)][: text.count("\n") + 1]


def code_spans(text: str, language: str) -> list[list[Span]]:
    """The lines of `highlighted` as spans, for rows."""
    console = Console()
    return [
        [(each.text, str(each.style or "")) for each in line.render(console)]
        for line in highlighted(text, language)
    ]


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.stylize("bold")
        yield self.text


class _CodeBlock(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Padding(code(str(self.text).rstrip(), self.lexer_name), (0, 0, 0, 2))


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Wrap the cells, which Rich would cut. With too many columns, give each cell its own line."""
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.show_edge = False
            if len(table.columns) * _NARROWEST_COLUMN <= options.max_width:
                for column in table.columns:
                    column.overflow = "fold"
                yield table
                continue
            names = [column.header for column in table.columns]
            rows = list(zip(*(column.cells for column in table.columns), strict=True))
            for cells in rows or [("",) * len(names)]:
                for name, cell in zip(names, cells, strict=True):
                    yield Text.assemble(cast(Text, name), ": ", cast(Text, cell))
                yield Text()


@cache
def _parser() -> MarkdownIt:
    """The Markdown parser. Tags and images stay text, where Rich would drop them."""
    return MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("image")


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "heading_open": _Heading,
        "table_open": _Table,
        "fence": _CodeBlock,
        "code_block": _CodeBlock,
    }

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        with console.use_theme(_THEME):
            segments = list(super().__rich_console__(console, options))
        yield from segments


def markdown_tokens(text: str) -> list[Token]:
    return _parser().parse(plain(text))


def markdown(text: str) -> Markdown:
    document = _Markdown("", hyperlinks=False)
    document.parsed = markdown_tokens(text)
    for token in document.parsed:
        for child in token.children or []:
            if child.type == "softbreak":
                child.type = "hardbreak"
    return document


def code_lines(text: str) -> set[int]:
    """The lines of a Markdown text, from 0, that lie in code blocks."""
    blocks = (token.map for token in _parser().parse(text) if token.type in ("fence", "code_block"))
    return {line for lines in blocks if lines for line in range(*lines)}
