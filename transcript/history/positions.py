"""Finding lines in the tree: of a branch, of a step, and one step earlier or later."""

import re
from bisect import bisect_left, bisect_right

from transcript.history.nodes import Call, Steer, Step, Turn
from transcript.history.tree import Tree
from transcript.wire.branches import Branch, Chain

_STEP_ID = re.compile(r"t([0-9]{1,15})(?:\.([0-9]{1,15}))?")


def find_branch(tree: Tree, name: str) -> Branch | None:
    return next((branch for branch in reversed(tree.branch.values) if branch.name == name), None)


def branch_after(tree: Tree, branch: Branch) -> Branch | None:
    """The branch opened by the undo that left this one."""
    index = tree.branch.count(branch.line)
    return tree.branch.values[index] if index < tree.branch.count(tree.line) else None


def last_line(tree: Tree, branch: Branch) -> int:
    return later.line - 1 if (later := branch_after(tree, branch)) else tree.line


def chain_of(tree: Tree, branch: Branch) -> Chain:
    return Chain(branch, last_line(tree, branch))


def find_node(tree: Tree, name: str, chain: Chain | None = None) -> Turn | Step | None:
    """Return the last turn (`t4`) or step (`t4.2`) with this name, on the chain if one is given."""
    if not (numbers := _STEP_ID.fullmatch(name)):
        return None
    for turn in reversed(tree.turns.values):
        if turn.ordinal != int(numbers[1]) or (chain and turn.shown_line not in chain):
            continue
        if numbers[2] is None:
            return turn
        if step := next((step for step in turn.steps if step.ordinal == int(numbers[2])), None):
            return step
    return None


def line_of_reply(tree: Tree, step: Step) -> int:
    """The line at which a step's reply begins, or would have begun."""
    for frame in step.frames:
        if not isinstance(frame, Steer) and frame.line:
            return min(frame.line, tree.line + 1)
    return min(step.end_line or _bound(tree, step) + 1, tree.line + 1)


def line_before_reply(tree: Tree, step: Step) -> int:
    """Return the line where the step's last request was sent, even if no reply came."""
    last = line_of_reply(tree, step) - 1
    if last <= step.line:
        return last
    requests = tree.lines_between("llm.request", step.line, last)
    sent = [line for line in requests if tree.compacting_since.at(line) is None] or requests[:1]
    if not requests and not all(isinstance(frame, Steer) for frame in step.frames):
        # the request was sent again after a compaction
        sent = tree.lines_between("context.apply_compaction", step.line, last)
    return sent[-1] if sent else min(step.line, last)


def line_after(tree: Tree, node: Turn | Step) -> int:
    """Return the line where a turn or step was complete. A turn's last step includes the turn's end."""
    turn = node if isinstance(node, Turn) else node.turn
    step = node if isinstance(node, Step) else turn.steps[-1] if turn.steps else None
    if turn.ending and (step is None or step is turn.steps[-1]):
        return min(turn.ending.line, tree.line)
    if step is None:
        return turn.shown_line
    if not step.end_line:
        return _bound(tree, step)
    return min(max(step.end_line, step.spend.line if step.spend else 0), tree.line)


def line_a_step_away(tree: Tree, chain: Chain, line: int, direction: int) -> int | None:
    """The end of the nearest step on the chain before (-1) or after (+1) this line."""
    turns = tree.turns.values
    index = max(bisect_right(turns, line, key=lambda turn: turn.line) - 1, 0)
    while 0 <= index < len(turns):
        turn = turns[index]
        index += direction
        if turn.shown_line not in chain:
            continue
        nodes: list[Turn | Step] = [*turn.steps] or [turn]
        ends = [end for node in nodes if (end := line_after(tree, node)) in chain]
        nearest = bisect_left(ends, line) - 1 if direction < 0 else bisect_right(ends, line)
        if 0 <= nearest < len(ends):
            return ends[nearest]
    return None


def _bound(tree: Tree, step: Step) -> int:
    """Return the last line of a step that has no recorded end."""
    turn = step.turn
    later = turn.steps[turn.steps.index(step) + 1 :]
    if later:
        return later[0].line - 1
    if turn.ending:
        return turn.ending.line - 1
    if not turn.superseded_line:
        return tree.line
    successor = tree.turn_at(turn.superseded_line)
    return (successor.line if successor and successor is not turn else turn.superseded_line) - 1


def line_at_time(tree: Tree, time: int) -> int:
    """Return the last line written by `time`, rounded down to the start or end of a turn, step or call."""
    if tree.last_time <= time:
        return tree.line
    index = bisect_right(tree.turns.values, time, key=lambda turn: turn.time)
    if not index:
        return 0
    turn = tree.turns.values[index - 1]
    moments = [(turn.time, turn.shown_line), *([(turn.ending.time, turn.ending.line)] if turn.ending else [])]
    for step in turn.steps:
        moments += [(step.time, step.line), (step.end_time, step.end_line)]
        for call in (frame for frame in step.frames if isinstance(frame, Call)):
            moments += [(call.time, call.line), (call.result_time, call.result_line)]
    return min(max(line for moment, line in moments if moment <= time), tree.line)
