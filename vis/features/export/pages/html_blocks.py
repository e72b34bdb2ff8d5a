"""Rows and blocks as HTML. Session text is sanitised and escaped here, and never becomes a tag or a link."""

from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from itertools import groupby
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments.token import Comment, Keyword, Name, Number, String

from vis.render.blocks import Block, Facts, Heading, Passage, Words, block_text, span_text
from vis.render.rich_text import lexer_for, markdown_tokens
from vis.render.row import Row, Span
from vis.render.sanitise import one_line, plain

_STYLES = frozenset(("bold", "italic", "bright_black", "green", "red", "yellow", "cyan", "magenta", "blue"))
_CODE_STYLES = (
    (Comment, "bright_black"),
    (Keyword, "magenta"),
    (String, "green"),
    (Number, "yellow"),
    (Name.Function, "blue"),
    (Name.Class, "blue"),
    (Name.Tag, "blue"),
)
_DIFF_STYLES = {"+": "added", "-": "removed", "@": "hunk"}
_HIGHLIGHTED_IN_ALL = 200_000
"""Characters. Highlighting is slow, so far down a long page only short passages get it."""


def text_html(text: str) -> str:
    return escape(plain(text))


def spans_html(spans: Iterable[Span]) -> str:
    return "".join(map(_span_html, spans))


def row_html(row: Row) -> str:
    right = "".join([f"<span>{_span_html(span)}</span>" for span in row.right if span_text(span).strip()])
    return f'<span class="left">{spans_html(row.left)}</span><span class="right">{right}</span>'


def _span_html(span: Span) -> str:
    return text_html(span) if isinstance(span, str) else _styled(text_html(span[0]), span[1])


def _styled(html: str, style: str) -> str:
    return f'<span class="{classes}">{html}</span>' if html and (classes := _classes(style)) else html


@cache
def _classes(style: str) -> str:
    return " ".join(word for word in style.split() if word in _STYLES)


@cache
def _code_style(token_type: Any) -> str:
    return next((style for family, style in _CODE_STYLES if token_type in family), "")


class BlockWriter:
    def __init__(self) -> None:
        self._may_highlight = _HIGHLIGHTED_IN_ALL
        self._markdown = MarkdownIt("commonmark", {"html": False, "breaks": True, "highlight": self._fenced})

    def html(self, block: Block) -> str:
        if isinstance(block, Passage):
            return self._passage(block._replace(text=plain(block.text).rstrip("\n")))
        if isinstance(block, Heading):
            return f'<p class="label">{escape(one_line(block.text))}</p>'
        if isinstance(block, Facts):
            pairs = (
                f"<dt>{text_html(name)}</dt><dd>{spans_html([value])}</dd>" for name, value in block.shown
            )
            return f"<dl>{''.join(pairs)}</dl>" if block.shown else ""
        if isinstance(block, Row):
            return f'<p class="row">{row_html(block)}</p>'
        words = spans_html(block.spans) if isinstance(block, Words) else escape(block_text(block))
        return f'<p class="words">{words}</p>'

    def _passage(self, passage: Passage) -> str:
        if not passage.text:
            return ""
        if passage.kind == "markdown":
            return f'<div class="prose">{self._prose(passage.text)}</div>'
        if passage.kind == "diff":
            lines = passage.text.split("\n")
            rows = (
                f'<span class="{_DIFF_STYLES.get(line[:1], "")}">{escape(line)}\n</span>' for line in lines
            )
            return f'<pre class="diff">{"".join(rows)}</pre>'
        return f"<pre>\n{self._code(passage.text, passage.language)}</pre>"

    def _code(self, text: str, language: str) -> str:
        if not language or len(text) > self._may_highlight // 10:
            return escape(text, quote=False)
        self._may_highlight -= len(text)
        tokens = lexer_for(language).get_tokens(text)
        runs = groupby(tokens, lambda token: _code_style(token[0]))
        return "".join(
            _styled(escape("".join(piece for _, piece in run), quote=False), style) for style, run in runs
        ).rstrip("\n")

    def _fenced(self, text: str, language: str, attributes: str) -> str:
        return f"<pre>\n{self._code(text, language)}</pre>"

    def _prose(self, text: str) -> str:
        tokens = markdown_tokens(text)
        for token in tokens:
            _links_to_text(token.children or [])
        html: str = self._markdown.renderer.render(tokens, self._markdown.options, {})
        return html


def _links_to_text(tokens: Sequence[Token]) -> None:
    """The address is written out after the words, so that nothing a session says can be clicked."""
    address = ""
    for token in tokens:
        if token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrGet('href')})"
        if token.type in ("link_open", "link_close"):
            token.type, token.content = "text", address if token.type == "link_close" else ""
