"""The start of a comparison of two branches, for the detail pane."""

from collections.abc import Sequence
from itertools import chain, islice

from transcript.wire.branches import Branch
from vis.features.branches.graph_rows import branch_label
from vis.features.compare.alignment import Alignment
from vis.features.compare.pair_rows import pair_cells, shared_words, work_spans
from vis.features.compare.sides import Side, split_runs
from vis.render import figures
from vis.render.blocks import Block, Detail, Words, note
from vis.render.columns import side_by_side
from vis.render.keys import shown_key
from vis.render.row import LIVE, WARN, Row, muted
from vis.session.resolve import scene_of_branch
from vis.session.scene import Scene

MAX_PAIRS = 120
MAX_NAMED = 8


def comparison(scene: Scene, one: Branch, other: Branch) -> Detail:
    alignment = Alignment(*split_runs(scene_of_branch(scene, one), scene_of_branch(scene, other)))
    names = one.name, other.name
    ones, others = ({*side.changes(thorough=False).paths} for side in alignment.sides)
    summaries = _summary(alignment.left, ones, others, scene), _summary(alignment.right, others, ones, scene)
    blocks: list[Block] = [side_by_side(*summaries, names), Row([])]
    pairs = [*islice(chain.from_iterable(map(alignment.pairs, alignment.turns)), MAX_PAIRS + 1)]
    for left, mark, right in (pair_cells(alignment, pair) for pair in pairs[:MAX_PAIRS]):
        blocks.append(side_by_side([left], [right], names, mark))
    key = shown_key("compare", "=")
    blocks += [note(f"… {key} shows the rest")] if len(pairs) > MAX_PAIRS else []
    return Detail(
        f"{one.name} and {other.name}: {shared_words(alignment)}", blocks, f"{key} compares in full"
    )


def listed(names: Sequence[str], limit: int = MAX_NAMED) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def _summary(side: Side, files: set[str], other_files: set[str], now: Scene) -> list[Block]:
    label = branch_label(side.view.branch.name, active=side.view.branch is now.view.branch)
    if not side.turns:
        return [Words([label, muted(" nothing since they diverged")])]
    blocks: list[Block] = [Words([label, " ", *work_spans(side), f", {figures.spent(side.usage)} tokens"])]
    for mark, paths in (("± both: ", files & other_files), ("± ", files - other_files)):
        if paths:
            blocks.append(Words([(mark, WARN), listed(sorted(paths))]))
    if agents := side.agents:
        blocks.append(Words([("→ ", LIVE), listed(agents)]))
    return blocks
