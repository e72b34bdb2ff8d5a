"""Two branches side by side, from their fork."""

from collections.abc import Sequence
from typing import NamedTuple

from transcript.history.nodes import Call, Reply, Steer, Turn
from transcript.history.replies import whole_frames
from transcript.wire.branches import Branch
from vis.entries.entry_rows import entry_row, turn_row
from vis.features.branches.comparison import BranchTail, frames_after, tail_after
from vis.features.branches.graph_rows import branch_label
from vis.render import figures
from vis.render.blocks import Block, Detail, Words, note, span_text
from vis.render.columns import side_by_side
from vis.render.row import BAD, LIVE, NAME, WARN, Row, Span, muted
from vis.session.resolve import scene_of_branch
from vis.session.scene import Scene

MAX_TURNS = 30
MAX_CALLS = 12
MAX_NAMED = 8


class _Side(NamedTuple):
    scene: Scene
    tail: BranchTail


def comparison(scene: Scene, one: Branch, other: Branch) -> Detail:
    scenes = scene_of_branch(scene, one), scene_of_branch(scene, other)
    fork = scenes[0].view.chain.last_shared_line(scenes[1].view.chain)
    left, right = (_Side(each, tail_after(each.view, fork)) for each in scenes)
    shared = set(left.tail.files) & set(right.tail.files)
    pairs = [(_summary(left, shared, scene), _summary(right, shared, scene))]
    for index in range(min(max(len(left.tail.turns), len(right.tail.turns)), MAX_TURNS + 1)):
        pairs.append((_turn_blocks(left, index), _turn_blocks(right, index)))
    turn = scene.tree.last_turn.at(fork)
    since = f"their fork after {scene.view.name(turn)}" if turn else "the start"
    blocks = [side_by_side(*pair, (one.name, other.name)) for pair in pairs]
    return Detail(f"{one.name} and {other.name}, since {since}", blocks)


def listed(names: Sequence[str], limit: int = MAX_NAMED) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def _summary(side: _Side, shared_files: set[str], now: Scene) -> list[Block]:
    view, tail = side.scene.view, side.tail
    label = branch_label(view.branch.name, active=view.branch is now.view.branch)
    if not tail.turns:
        return [Words([label, muted(" nothing since the fork")])]
    failed = sum(view.call_state(call) == "error" for call in tail.calls)
    totals: list[Span] = [
        label,
        f" {figures.count(len(tail.turns), 'turn')}, {figures.count(len(tail.calls), 'call')}",
        (f" ({failed:,} failed)" if failed else "", BAD),
        f", {figures.spent(tail.usage)} tokens",
    ]
    blocks: list[Block] = [Words(totals)]
    for mark, paths in (("± both: ", shared_files), ("± ", set(tail.files) - shared_files)):
        if paths:
            blocks.append(Words([(mark, WARN), listed(sorted(map(now.session.shorten_path, paths)))]))
    if tail.agents:
        blocks.append(Words([("→ ", LIVE), listed(tail.agents)]))
    return blocks


def _turn_blocks(side: _Side, index: int) -> list[Block]:
    turns = side.tail.turns
    if index >= len(turns):
        return []
    if index == MAX_TURNS:
        return [Row([]), note(f"… and {figures.count(len(turns) - index, 'more turn')}")]
    return [Row([]), *_account(side.scene, turns[index], side.tail.after)]


def _account(scene: Scene, turn: Turn, after: int) -> list[Block]:
    """A turn's prompt, its calls and how it came out."""
    view, head = scene.view, turn_row(scene.view, turn)
    frames = frames_after(view, turn, after)
    if turn.shown_line <= after:
        head = Row([(f"… {view.name(turn)} ", NAME), muted("goes on")])
    done = [frame for frame in frames if isinstance(frame, Call | Steer)]
    blocks: list[Block] = [Words(head.left)]
    blocks += [Row(entry_row(scene, frame).left, indent=2) for frame in done[:MAX_CALLS]]
    if unshown := len(done[MAX_CALLS:]):
        blocks.append(Row([muted(f"… and {unshown:,} more")], indent=2))
    last = [
        frame for frame in frames if isinstance(frame, Reply | Call) and frame.step is view.last_step(turn)
    ]
    said = [frame for frame in whole_frames([*last]) if not (isinstance(frame, Reply) and frame.thinking)]
    if said and isinstance(said[-1], Reply):
        blocks.append(entry_row(scene, said[-1])._replace(indent=2))
    outcome = (" ".join(span_text(span).split()) for span in head.right)
    return [*blocks, note("  " + " · ".join(filter(None, outcome)))] if head.right else blocks
