"""How a profile reads, as rows for the command and for a panel."""

from collections.abc import Iterator

from vis.features.profile.model import Profile
from vis.features.profile.savings import Saving
from vis.features.profile.tree import ProfileNode
from vis.render import figures
from vis.render.charts import share_bar
from vis.render.row import NAME, WARN, Row, muted

_MOST_CHILDREN = (8, 6, 3)
"""At each depth of the list."""
_LEAST_SHARE = 0.005


def profile_rows(profile: Profile, root: ProfileNode, savings: list[Saving]) -> Iterator[Row]:
    cached = round(sum(child.charge.cached for child in root.children))
    new = profile.input_tokens - cached
    total = (f"{figures.tokens(profile.input_tokens)} tokens of input", "bold")
    yield Row([total, muted(f"  {figures.tokens(new)} new · {figures.tokens(cached)} cached")])
    for saving in savings:
        yield Row([])
        yield from saving_rows(saving, root)
    yield Row([])
    yield Row([muted(f"{'cost':>4} {'':8} {'new':>6} {'cached':>6}")])
    yield from _listed(root, root, profile.called)
    yield Row([])
    yield Row([muted("Cost counts a cached token as a tenth of a new one. ~ marks an estimated size.")])


def saving_rows(saving: Saving, root: ProfileNode) -> Iterator[Row]:
    figure = f"{figures.tokens(saving.tokens)} tokens, {figures.share(saving.cost / root.cost)} of the cost"
    yield Row([("Save ", WARN), (figure, "bold")])
    yield Row([saving.finding], indent=2)
    for sentence in saving.step.replace(". ", ".\n").splitlines():
        yield Row([sentence], indent=2)


def node_row(node: ProfileNode, root: ProfileNode, called: set[str]) -> Row:
    charge, items = node.charge, node.items
    share = node.cost / root.cost if root.cost else 0
    new, cached = figures.tokens(round(charge.new + charge.cache_write)), figures.tokens(round(charge.cached))
    size = ""
    if len(items) == 1 and (item := items[0]).line:
        size = f"{'' if item.measured else '~'}{figures.tokens(round(item.tokens))} × {item.requests:,}"
    is_unused = all(item.kind == "tool_definition" and item.name not in called for item in items)
    return Row(
        [
            f"{figures.share(share):>4} ",
            share_bar(share),
            f" {new:>6} {cached:>6}  {'  ' * (node.depth - 1)}",
            (node.label, NAME if node.depth == 1 else ""),
        ],
        [("never called" if is_unused else "", WARN), muted(size)],
    )


def _listed(node: ProfileNode, root: ProfileNode, called: set[str]) -> Iterator[Row]:
    least = _LEAST_SHARE * root.cost if node.depth else 0
    shown = [child for child in node.children[: _MOST_CHILDREN[node.depth]] if child.cost >= least]
    for child in shown:
        yield node_row(child, root, called)
        if child.has_groups and child.depth < len(_MOST_CHILDREN):
            yield from _listed(child, root, called)
    if shown and (rest := node.children[len(shown) :]):
        share = figures.share(sum(child.cost for child in rest) / root.cost)
        yield Row([muted(f"{share:>4} {'':22}  {'  ' * node.depth}and {len(rest):,} more")])
