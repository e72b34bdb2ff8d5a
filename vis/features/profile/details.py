"""What the detail pane shows of a part of the profile, and of a saving."""

from vis.features.profile.rows import ProfileRows
from vis.features.profile.savings import Saving
from vis.features.profile.tree import ProfileNode
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, Words, note, titled
from vis.render.row import WARN, Span
from vis.session.scene import Scene

_MOST_LISTED = 50


def node_detail(scene: Scene, rows: ProfileRows, path: list[ProfileNode]) -> Detail:
    node, money = path[-1], rows.profile.money(path[-1].charges)
    facts: list[tuple[str, Span]] = [
        ("cost", f"{figures.share(rows.share(node))} of the total: {rows.tokens(node)}"),
        ("money", f"{money.figure}  {money.remark}" if money else ""),
        ("note", ("never called" if rows.is_unused(node) else "", WARN)),
    ]
    blocks: list[Block] = [Facts(facts)]
    if item := node.only_item:
        size = f"{round(item.tokens):,} tokens, {'measured' if item.measured else 'estimated'}"
        facts += [("size", size), ("sent in", figures.count(item.requests, "request"))]
        if item.kind == "result" and (peer := scene.peer(item.agent_id)):
            blocks += titled("result", peer.bodies.result(item.line).text)
    elif children := node.children:
        blocks += [rows.header(), *(rows.node(child) for child in children[:_MOST_LISTED])]
        blocks += [note(f"and {len(rest):,} more")] if (rest := children[_MOST_LISTED:]) else []
    return Detail(" › ".join(each.label for each in path[1:] or path), blocks, item.place if item else "")


def saving_detail(rows: ProfileRows, saving: Saving) -> Detail:
    blocks: list[Block] = [Words([(f"{saving.finding}. ", "bold"), saving.step])]
    if parts := rows.parts_of(saving):
        blocks += [rows.header(), *map(rows.node, parts[:_MOST_LISTED])]
    return Detail(f"save up to {rows.figure(saving)}", blocks)
