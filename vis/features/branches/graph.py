"""The branch tree laid out in lanes, oldest first.

An undo can only take back the end of the conversation, so what undos remove nests like brackets.
Lane 0 is the active path, and each removed range lies one lane to the right of where it forked.
"""

import sys
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from transcript.history.nodes import Marker, Turn
from transcript.history.view import View
from transcript.wire.branches import Branch
from transcript.wire.undo_reach import Anchor, Refusal

_DRAWN_MARKERS = ("undo", "compaction", "clear", "fork")


class GraphRow(NamedTuple):
    line: int
    node: Turn | Marker | None
    """None for the tip of `branch`."""
    branch: Branch
    """The last branch that contains this row."""
    undo: Branch | None
    """The branch opened by the undo that removed it; None on the active path."""
    lane: int
    opens_lane: bool
    closes_lane: bool


class Reach(NamedTuple):
    """The prompts that `/undo` could remove."""

    anchors: Sequence[Anchor]
    """Oldest first."""
    refusal: Refusal | None
    """The reason why `/undo` cannot go one prompt further."""

    def steps_to_remove(self, line: int) -> int | None:
        kept = bisect_left(self.anchors, line, key=lambda anchor: anchor.fork_line)
        return len(self.anchors) - kept + 1 if kept else None


def reach_of(view: View) -> Reach:
    anchors = [*view.undo_reach.anchors()][::-1]
    return Reach(anchors, view.undo_reach.refusal(len(anchors) + 1))


def graph_rows(view: View) -> list[GraphRow]:
    items = [
        item
        for item in view.tree.items.until(view.at)
        if isinstance(item, Turn) or (isinstance(item, Marker) and item.name in _DRAWN_MARKERS)
    ]
    lines = [item.shown_line if isinstance(item, Turn) else item.line for item in items]
    origins: list[tuple[Branch, Branch | None]] = [(view.branch, None)] * len(items)
    lane_starts: dict[int, int] = {}  # by the index of the undo at which the lane ends
    active: list[int] = []
    for index, item in enumerate(items):
        if not isinstance(item, Marker) or not (undo := item.branch):
            active.append(index)
            continue
        removed = [index]
        while active and lines[active[-1]] > undo.base_line:
            removed.append(active.pop())
        origin = view.tree.branch.at(undo.line - 1), undo
        for each in removed:
            origins[each] = origin
        # Undos with nothing between them share a lane, or each would move the rest further right.
        lane_starts[index] = min(removed[-1], lane_starts.pop(index - 1, index))

    rows, lane, starts = [], 0, set(lane_starts.values())
    for index, item in enumerate(items):
        opens, closes = index in starts, index in lane_starts
        node = None if isinstance(item, Marker) and item.branch else item
        rows.append(GraphRow(lines[index], node, *origins[index], lane + opens, opens, closes))
        lane += opens - closes
    return [*rows, GraphRow(sys.maxsize, None, view.branch, None, 0, False, True)]


def ordinals_by_branch(view: View) -> Iterator[list[int]]:
    """The turns on the whole chain of each branch, in file order."""
    tree, branches = view.tree, view.branches
    turns: list[Turn] = []
    ordinals: list[int] = []
    for branch, last in zip(branches, [*(each.line - 1 for each in branches[1:]), view.at], strict=True):
        while turns and turns[-1].shown_line > branch.base_line:
            del turns[-1], ordinals[-1]
        if (turns[-1] if turns else None) is not tree.last_turn.at(branch.base_line):
            turns = View(tree, branch.base_line, running=False).turns  # it starts from an undone line
            ordinals = [*map(view.ordinal, turns)]
        own = tree.turns.between(branch.line - 1, last)
        turns += own
        ordinals += map(view.ordinal, own)
        yield ordinals[:]
