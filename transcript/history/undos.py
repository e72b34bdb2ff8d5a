"""What an undo removed, and what it left behind."""

from collections.abc import Iterable
from typing import NamedTuple

from transcript.history.nodes import Call, Turn, calls_of
from transcript.history.positions import branch_after
from transcript.history.tree import Tree
from transcript.history.view import View
from transcript.wire.branches import Branch


def is_left_behind(view: View, line: int) -> bool:
    """Whether the agent's own undos had removed this line at the view. Undos and forks are never removed."""
    placed = min(view.tree.placed_line(line), view.at)
    return view.has(line) and placed not in view.chain and not view.tree.is_lasting(line)


def is_to_be_undone(view: View, line: int) -> bool:
    """Whether the undo just after this view removes the line."""
    undo = branch_after(view.tree, view.branch) if view.between_turns else None
    is_later = undo is not None and view.tree.placed_line(line) > undo.base_line
    return is_later and not view.tree.is_lasting(line)


def removed_by(tree: Tree, branch: Branch) -> list[tuple[int, int]]:
    """Return the line ranges `(after, last)` removed by the undo that opened this branch, oldest first."""
    ranges = []
    left: Branch | None = tree.branch.at(branch.line - 1)
    last = branch.line - 1
    while left and last > branch.base_line:
        ranges.append((max(left.line - 1, branch.base_line), last))
        last, left = left.base_line, left.base
    return ranges[::-1]


def undone_by(tree: Tree, branch: Branch) -> list[Turn]:
    """The turns removed by the undo that opened this branch, oldest first."""
    return [turn for span in removed_by(tree, branch) for turn in tree.turns.between(*span)]


def without_turns(undo: Branch | None) -> str:
    """Describe an undo that removed no whole turn. Only a placeholder written by `repair` removes nothing."""
    is_placeholder = undo and undo.base_line == undo.line - 1
    return "nothing (a stand-in for a lost undo)" if is_placeholder else "the end of a turn"


class Removal(NamedTuple):
    """The whole turns that an undo removed, and the subagents started by them or by a turn that it cut."""

    turns: list[Turn]
    agents: list[str]


def removal_by(tree: Tree, undo: Branch | None, until: int) -> Removal:
    if undo is None:
        return Removal([], [])
    turns, cut = undone_by(tree, undo), tree.last_turn.at(undo.base_line)
    calls = list(calls_of(turns))
    if cut and cut.steers:
        removed = removed_by(tree, undo)
        calls[:0] = (call for after, last in removed for call in calls_of([cut]) if after < call.line <= last)
    return Removal(turns, agents_started_by(calls, until))


def agents_started_by(calls: Iterable[Call], until: int) -> list[str]:
    links = (link for call in calls for link in call.links)
    return list(dict.fromkeys(link.agent_id for link in links if link.agent_id and link.line <= until))
