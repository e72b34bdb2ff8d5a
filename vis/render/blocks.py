"""What the detail pane shows, described apart from how it is drawn, copied or exported.

Blocks hold text as it came from the session; whatever turns them into output sanitises it.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from transcript.values import dump_json
from vis.render.row import MUTED, Row, Span, row_text
from vis.render.sanitise import plain

if TYPE_CHECKING:
    from rich.console import RenderableType


class Passage(NamedTuple):
    """Text of any length. `output` keeps its colour codes; `diff` lines start with `+`, `-` or a space."""

    kind: Literal["output", "markdown", "code", "diff"]
    text: str
    language: str = ""
    """For code: a lexer's name, or a file name that selects the lexer."""
    first_line: int | None = None
    """For code: show line numbers, from this one."""


class Words(NamedTuple):
    """A short styled paragraph, wrapped."""

    spans: Sequence[Span]


class Heading(NamedTuple):
    text: str


class Facts(NamedTuple):
    """Names and values in two columns. Those without a value are left out."""

    pairs: Sequence[tuple[str, Span]]

    @property
    def shown(self) -> list[tuple[str, Span]]:
        return [(name, value) for name, value in self.pairs if span_text(value)]


class Drawing(NamedTuple):
    """Anything that Rich can draw at a given width, with a plain text for copying and export."""

    draw: Callable[[int], "RenderableType"]
    text: str


Block = Passage | Words | Heading | Facts | Row | Drawing


class Detail(NamedTuple):
    """What the detail pane shows of one row."""

    title: str
    blocks: Sequence[Block]
    where: str = ""
    """Such as `t4.2 · line 212`."""
    copy: str | None = None
    """What `y` copies, if not all of the text."""


def span_text(span: Span) -> str:
    return span if isinstance(span, str) else span[0]


def note(text: str, style: str = MUTED) -> Words:
    return Words([(text, style)])


def titled(title: str, text: str, kind: Literal["output", "markdown"] = "output") -> list[Block]:
    """A text under a heading; nothing if it is empty."""
    return [Heading(title), Passage(kind, text)] if text else []


def json_passage(value: Any) -> Passage:
    return Passage("code", dump_json(value, indent=True).decode(), "json")


def readable(value: Any) -> list[Block]:
    """A value as JSON. Strings of several lines are shown below it, as plain text."""
    if isinstance(value, str):
        return [Passage("output", value)]
    long = {k: v for k, v in value.items() if isinstance(v, str) and "\n" in v} if type(value) is dict else {}
    rest = {key: each for key, each in value.items() if key not in long} if long else value
    blocks: list[Block] = [json_passage(rest)] if rest or not long else []
    for key, text in long.items():
        blocks += [Heading(key), Passage("output", text)]
    return blocks


def block_text(block: Block) -> str:
    if isinstance(block, Words):
        return plain("".join(map(span_text, block.spans)))
    if isinstance(block, Facts):
        return plain("\n".join(f"{name}: {span_text(value)}" for name, value in block.shown))
    if isinstance(block, Row):
        return " " * block.indent + row_text(block)
    return plain(block.text)


def blocks_text(blocks: Iterable[Block]) -> str:
    pieces = (("\n" if isinstance(each, Heading) else "") + block_text(each).rstrip("\n") for each in blocks)
    return "\n".join(pieces).lstrip("\n")
