"""The icicle graph: one row for each level of the tree, where a block is as wide as its share of the cost."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from vis.features.profile.tree import ProfileNode
from vis.render import figures
from vis.render.row import BRANCH, GOOD, LIVE, MUTED, NAME, WARN, Row, Span
from vis.render.table import padded

_COLOURS = {
    "system": MUTED,
    "tool_definition": WARN,
    "instructions": BRANCH,
    "prompt": NAME,
    "summary": BRANCH,
    "reply": GOOD,
    "result": LIVE,
    "other_request": NAME,
}
_LEAST_WIDTH = 2
"""A block and the gap after it."""
_LEAST_LABEL = 3


class _Block(NamedTuple):
    node: ProfileNode
    start: int
    stop: int
    is_rest: bool = False
    """It stands for this node and all smaller ones beside it."""


def level_row(path: Sequence[ProfileNode], level: int, whole: float, width: int) -> Row:
    """One level below `path[0]`. The nodes of the path are marked, and shares refer to `whole`."""
    spans: list[Span] = []
    column = 0
    for node, start, stop, is_rest in _blocks(path, level, width + 1):
        room, colour = stop - start - 1, _COLOURS[node.first.kind] if node.depth else NAME
        spans.append(" " * (start - column))
        if is_rest:
            spans.append(("░" * room, colour))
        else:
            is_selected = node in path
            label = _label(node, "▶" if is_selected else " ", room, whole)
            spans.append((label, f"reverse underline {'bold' if is_selected else colour}"))
        column = stop - 1
    return Row(spans)


def level_count(top: ProfileNode, widest: int) -> int:
    """How many levels have a block at this width. It also builds those nodes, which can be slow."""
    count = 0
    while _blocks([top], count, widest):
        count += 1
    return count


def neighbour(path: Sequence[ProfileNode], direction: int) -> list[ProfileNode] | None:
    """The path to the next or previous node on the same level."""
    if len(path) < 2:
        return None
    siblings = path[-2].children
    if 0 <= (index := siblings.index(path[-1]) + direction) < len(siblings):
        return [*path[:-1], siblings[index]]
    above = neighbour(path[:-1], direction)
    while above and not above[-1].children:
        above = neighbour(above, direction)
    return above and [*above, above[-1].children[0 if direction > 0 else -1]]


def _blocks(path: Sequence[ProfileNode], level: int, width: int) -> list[_Block]:
    blocks = [_Block(path[0], 0, width)]
    for _ in range(level):
        blocks = [child for block in blocks if not block.is_rest for child in _below(block, path)]
    return blocks


def _below(parent: _Block, path: Sequence[ProfileNode]) -> Iterator[_Block]:
    """A selected node gets a block even if it is too small for one."""
    node, start, stop, _ = parent
    children = node.children
    scale = (stop - start) / node.cost if node.cost else 0
    selected = next((each for each in path if each.depth == node.depth + 1 and node in path), None)
    column, cost = start, 0.0
    for child in children:
        cost += child.cost
        selected = None if child is selected else selected
        end = min(start + round(cost * scale), stop - (_LEAST_WIDTH if selected else 0))
        if end - column < _LEAST_WIDTH:
            selected = child if child in path else selected
            if selected:
                yield _Block(selected, column, column + _LEAST_WIDTH)
                column += _LEAST_WIDTH
            if stop - column >= _LEAST_WIDTH:
                yield _Block(child, column, stop, True)
            return
        yield _Block(child, column, end)
        column = end


def _label(node: ProfileNode, mark: str, room: int, whole: float) -> str:
    if room <= _LEAST_LABEL:
        return mark.ljust(room)
    text, share = f"{mark}{node.label}", f" · {figures.share(node.cost / whole if whole else 0)}"
    if cell_len(text + share) <= room:
        text += share
    elif cell_len(text) > room and " " not in node.label:  # the end of a path says the most
        text = mark + node.label.rpartition("/")[2]
    return "".join(span if isinstance(span, str) else span[0] for span in padded([text], room))
