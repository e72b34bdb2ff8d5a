"""The bar that shows what fills a context. Each share has a colour, or a pattern without colours."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from rich.cells import cell_len

from vis.features.context.shares import INSTRUCTIONS, RESULTS, ContextShare
from vis.kit.output import has_colour
from vis.render import figures
from vis.render.row import BRANCH, GOOD, LIVE, NAME, WARN, Row, Span, muted

KIND_STYLES = {
    "prompts": NAME,
    "summary": BRANCH,
    "replies": GOOD,
    "reminders": WARN,
    RESULTS: LIVE,
    INSTRUCTIONS: "color(103)",
}
_PATTERNS = {
    "system": "░",
    "tools": "▒",
    INSTRUCTIONS: "§",
    "prompts": "█",
    "summary": "≡",
    "replies": "▓",
    "reminders": "!",
    "other": "·",
}
_RESULT_PATTERNS = "▚▄▀"
# There are too few named colours. These mid tones are visible on dark and light backgrounds.
_SHADES = {"system": "color(241)", "tools": "color(247)", "other": "color(138)"}
_RESULT_SHADES = (LIVE, "color(166)", "color(168)")
_OTHER_SHADE = "color(30)"
_OTHER_RESULTS = "▁"
_LONGEST_NAME = 24


class Band(NamedTuple):
    pattern: str
    style: str
    name: str
    tokens: int

    @property
    def fill(self) -> str:
        return "█" if has_colour() else self.pattern


def largest_tools(shares: Sequence[ContextShare]) -> list[str]:
    return [share.tool for share in shares if share.kind == RESULTS][: len(_RESULT_PATTERNS)]


def bands(shares: Sequence[ContextShare], tools: list[str]) -> list[Band]:
    """A band for each share. The results of these tools get one each, and the other results share one."""
    found, rest = [], 0
    for kind, tool, tokens in shares:
        if kind != RESULTS:
            found.append(Band(_PATTERNS[kind], (KIND_STYLES | _SHADES)[kind], kind, tokens))
        elif tool in tools:
            index = tools.index(tool)
            found.append(Band(_RESULT_PATTERNS[index], _RESULT_SHADES[index], tool[:_LONGEST_NAME], tokens))
        else:
            rest += tokens
    return [*found, Band(_OTHER_RESULTS, _OTHER_SHADE, "other results", rest)] if rest else found


def bar(shown: Sequence[Band], width: int, scale: int) -> list[Span]:
    """The bands side by side, where `scale` tokens fill the width."""
    totals = accumulate((band.tokens for band in shown), initial=0)
    edges = pairwise(round(total * width / max(scale, 1)) for total in totals)
    return [(band.fill * (end - start), band.style) for band, (start, end) in zip(shown, edges, strict=True)]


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
        rows[-1] += [(band.fill, band.style), f" {band.name}", muted(size)]
        room -= needed + 2
    return [Row(spans) for spans in rows]
