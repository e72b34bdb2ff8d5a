"""What an undo left behind, and what `/undo` would do now."""

from bisect import bisect_right

from transcript.wire.branches import Branch
from vis.features.branches.comparison_blocks import listed
from vis.features.branches.graph import Reach
from vis.features.branches.graph_rows import turn_names
from vis.features.compare.sides import Side
from vis.render import figures
from vis.render.blocks import Block, Facts, Words, note
from vis.render.row import LIVE, NAME, WARN, Row, Span, muted
from vis.render.unmarked import unmarked
from vis.session.file_history import changes_of
from vis.session.resolve import scene_of_branch
from vis.session.scene import Scene

MAX_STEPS = 100
_MAX_LEFT_BEHIND = 40
_REFUSALS = {
    "compaction_boundary": "it cannot cross a compaction",
    "insufficient": "there are no more prompts to take back",
    "empty": "there is no prompt to take back",
}


def undone_facts(scene: Scene, left: Branch, undo: Branch) -> Facts:
    return _removal(Side(scene_of_branch(scene, left), undo.base_line), "undone", "left changed")


def removal_blocks(scene: Scene, reach: Reach, line: int) -> list[Block]:
    """Describe the `/undo` that would remove a line of the active branch."""
    if (steps := reach.steps_to_remove(line)) is None:
        compacted = reach.refusal == "compaction_boundary"
        return [note(f"Out of reach of /undo{', which cannot cross a compaction' if compacted else ''}.")]
    tail = Side(scene, reach.anchors[-steps].fork_line)
    return [_removal(tail, f"/undo {steps} removes", "and leaves changed")]


def reach_blocks(scene: Scene, reach: Reach) -> list[Block]:
    """Each step that `/undo` could take, with what it removes beyond the step before."""
    view, most = scene.view, len(reach.anchors)
    blocks: list[Block] = []
    stop = len(view.turns)
    for steps, anchor in enumerate(reversed(reach.anchors[-MAX_STEPS:]), 1):
        start = bisect_right(view.turns, anchor.fork_line, key=lambda turn: turn.shown_line)
        turns, stop = view.turns[start:stop], start
        files = changes_of(scene, turns, thorough=False).paths
        left: list[Span] = [(f"/undo {steps:<{len(str(min(most, MAX_STEPS)))}}", NAME), muted("  removes ")]
        left += [(f"{turn_names(view, turns) or 'the steer'} ", NAME), unmarked(anchor.label)]
        changed = files[0] if len(files) == 1 else figures.count(len(files), "file")
        blocks.append(Row(left, [(f"leaves {changed} changed", WARN)] if files else []))
    if most > MAX_STEPS:
        blocks.append(note(f"… and so on, up to /undo {most}"))
    why = f" {_REFUSALS[reach.refusal]} ({reach.refusal})" if reach.refusal else ""
    return [*blocks, Words([(f"/undo {most + 1}  is refused:", WARN), muted(why)])]


def _removal(tail: Side, removed: str, changed: str) -> Facts:
    view, turns = tail.view, tail.turns
    cut = [turn for turn in turns[:1] if tail.is_cut(turn)]
    parts = [f"the end of {turn_names(view, cut)}" if cut else "", turn_names(view, turns[len(cut) :])]
    spent = f"{figures.count(len(tail.calls), 'call')}, {figures.spent(tail.usage)} tokens"
    files = tail.changes(thorough=False).paths
    return Facts(
        [
            (removed, f"{', '.join(filter(None, parts)) or 'no turn'} ({spent})"),
            (changed, (listed(files, _MAX_LEFT_BEHIND), WARN)),
            ("subagents started", (listed(tail.agents, _MAX_LEFT_BEHIND), LIVE)),
        ]
    )
