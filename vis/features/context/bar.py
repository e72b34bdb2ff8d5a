"""The bar of what fills a context. Each share has a pattern of its own, so it reads without colour."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from rich.cells import cell_len

from vis.features.context.shares import RESULTS, ContextShare
from vis.render import figures
from vis.render.row import BRANCH, GOOD, LIVE, MUTED, NAME, WARN, Row, Span, muted

KIND_STYLES = {"prompts": NAME, "summary": BRANCH, "replies": GOOD, "reminders": WARN, RESULTS: LIVE}
_PATTERNS = {
    "system": "░",
    "tools": "▒",
    "prompts": "█",
    "summary": "≡",
    "replies": "▓",
    "reminders": "!",
    "other": "·",
}
_RESULT_PATTERNS = "▚▄▀"
_OTHER_RESULTS = "▁"
_LONGEST_NAME = 24


class Band(NamedTuple):
    pattern: str
    style: str
    name: str
    tokens: int


def largest_tools(shares: Sequence[ContextShare]) -> list[str]:
    return [share.tool for share in shares if share.kind == RESULTS][: len(_RESULT_PATTERNS)]


def bands(shares: Sequence[ContextShare], tools: list[str]) -> list[Band]:
    """A band for each share. The results of these tools get one each, and the other results share one."""
    found, rest, style = [], 0, KIND_STYLES[RESULTS]
    for kind, tool, tokens in shares:
        if kind != RESULTS:
            found.append(Band(_PATTERNS[kind], KIND_STYLES.get(kind, MUTED), kind, tokens))
        elif tool in tools:
            found.append(Band(_RESULT_PATTERNS[tools.index(tool)], style, tool[:_LONGEST_NAME], tokens))
        else:
            rest += tokens
    return [*found, Band(_OTHER_RESULTS, style, "other results", rest)] if rest else found


def bar(shown: Sequence[Band], width: int, scale: int) -> list[Span]:
    """The bands side by side, where `scale` tokens fill the width."""
    totals = accumulate((band.tokens for band in shown), initial=0)
    edges = pairwise(round(total * width / max(scale, 1)) for total in totals)
    return [
        (band.pattern * (end - start), band.style) for band, (start, end) in zip(shown, edges, strict=True)
    ]


def legend(shown: Sequence[Band], width: int) -> list[Row]:
    rows: list[list[Span]] = []
    room = 0
    for band in shown:
        size = f" {figures.tokens(band.tokens)}"
        needed = cell_len(f"{band.pattern} {band.name}{size}")
        if needed > room:
            rows.append([])
            room = width
        else:
            rows[-1].append("  ")
        rows[-1] += [(band.pattern, band.style), f" {band.name}", muted(size)]
        room -= needed + 2
    return [Row(spans) for spans in rows]
