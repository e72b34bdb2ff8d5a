"""A profile as rows, for the command and for the panel."""

from collections.abc import Callable, Iterator

from vis.features.context.heading import approximation_rows
from vis.features.profile.charges import Charges
from vis.features.profile.model import Item, Profile
from vis.features.profile.savings import Saving, savings
from vis.features.profile.tree import ProfileNode, profile_tree
from vis.render import figures
from vis.render.charts import share_bar
from vis.render.row import NAME, WARN, Row, Span, muted

_MOST_CHILDREN = (8, 6, 3)
"""At each depth of the list."""
_LEAST_SHARE = 0.005


class ProfileRows:
    def __init__(self, profile: Profile, shorten: Callable[[str], str]) -> None:
        self.profile, self._shorten = profile, shorten
        self.root = profile_tree(profile.items, shorten)
        self.savings = savings(profile)
        self._money = profile.money(self.root.charges)
        whole = self._price(self.root.charges)
        self._money_width = max(len(whole) + 2, 8) if whole else 0

    def _price(self, charges: Charges) -> str:
        """Empty unless some of the profile has a price, as a column of `?` says nothing."""
        money = self.profile.money(charges) if self._money and self._money.amount is not None else None
        return money.figure if money else ""

    def all(self) -> Iterator[Row]:
        yield self.total()
        yield from approximation_rows(self.profile.approximate)
        for saving in self.savings:
            yield from (Row([]), Row([("Save ", WARN), (f"up to {self.figure(saving)}", "bold")]))
            lines = [saving.finding, *saving.step.replace(". ", ".\n").splitlines()]
            yield from (Row([line], indent=2) for line in lines)
        yield from (Row([]), self.header(), *self._listed(self.root), Row([]))
        yield Row([muted(f"{self.cost_rule} ~ marks an estimated size.")])

    @property
    def cost_rule(self) -> str:
        if self.profile.is_ranked_by_price:
            return "Cost is by your prices, without output."
        return "Cost counts a cached token as a tenth of a new one."

    def total(self) -> Row:
        spans: list[Span] = [(f"{figures.tokens(self.profile.input_tokens)} tokens of input", "bold")]
        spans += [(f"  {price}", "bold")] if (price := self._price(self.root.charges)) else []
        remark = self._money.remark if self._money else ""
        return Row([*spans, muted(f"  {self.tokens(self.root)}  "), (remark, WARN)])

    def tokens(self, node: ProfileNode) -> str:
        return "{} new · {} cached".format(*_token_figures(node))

    def figure(self, saving: Saving) -> str:
        share = f"{figures.share(saving.cost / self.root.cost)} of the cost"
        tokens = f"{figures.tokens(saving.tokens)} tokens"
        return ", ".join(filter(None, [tokens, self._price(saving.charges), share]))

    def short_saving(self, saving: Saving) -> Row:
        share = f"{figures.share(saving.cost / self.root.cost):>3}"
        return Row(
            [("Save ", WARN), (f"{share}  ", "bold"), saving.finding],
            [f"{figures.tokens(saving.tokens)} tokens", (self._price(saving.charges), "bold")],
        )

    def parts_of(self, saving: Saving) -> list[ProfileNode]:
        """The tools, files or commands that a saving is about, the costliest first."""
        groups: dict[str, list[Item]] = {}
        for item in saving.items:
            label = self._shorten(item.subject) if item.subject else item.name
            groups.setdefault(label, []).append(item)
        nodes = (ProfileNode(label, [((), item) for item in items], 2) for label, items in groups.items())
        return sorted(nodes, key=lambda node: -node.cost)

    def share(self, node: ProfileNode) -> float:
        return node.cost / self.root.cost if self.root.cost else 0

    def is_unused(self, node: ProfileNode) -> bool:
        called = self.profile.called
        return all(item.kind == "tool_definition" and item.name not in called for item in node.items)

    def header(self) -> Row:
        money = "money".rjust(self._money_width) if self._money_width else ""
        return Row([muted(f"{'cost':>4} {'':8}{money} {'new':>6} {'cached':>6}")])

    def node(self, node: ProfileNode, indent: int = 0) -> Row:
        share, (new, cached) = self.share(node), _token_figures(node)
        size = ""
        if item := node.only_item:
            size = f"{'' if item.measured else '~'}{figures.tokens(round(item.tokens))} × {item.requests:,}"
        return Row(
            [
                f"{figures.share(share):>4} ",
                share_bar(share),
                self._price(node.charges).rjust(self._money_width),
                f" {new:>6} {cached:>6}  {'  ' * indent}",
                (node.label, NAME if node.depth == 1 else ""),
            ],
            [("never called" if self.is_unused(node) else "", WARN), muted(size)],
        )

    def _listed(self, node: ProfileNode) -> Iterator[Row]:
        least = _LEAST_SHARE * self.root.cost if node.depth else 0
        shown = [child for child in node.children[: _MOST_CHILDREN[node.depth]] if child.cost >= least]
        for child in shown:
            yield self.node(child, node.depth)
            if child.depth < len(_MOST_CHILDREN) and child.has_groups:
                yield from self._listed(child)
        if shown and (rest := node.children[len(shown) :]):
            share, gap = figures.share(sum(map(self.share, rest))), 24 + self._money_width + 2 * node.depth
            yield Row([muted(f"{share:>4} {'':{gap}}and {len(rest):,} more")])


def _token_figures(node: ProfileNode) -> tuple[str, str]:
    charge = node.charge
    return figures.tokens(round(charge.new + charge.cache_write)), figures.tokens(
        max(round(charge.cached), 0)
    )
