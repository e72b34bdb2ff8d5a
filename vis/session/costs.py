"""Tokens counted once: by `usage.record`, with the undone and the inherited set apart."""

from collections.abc import Iterable
from typing import NamedTuple

from transcript.history.view import View
from transcript.usage import Usage, total_usage
from transcript.values import Json


class Shares(NamedTuple):
    usage: Usage = Usage()
    """Spent since the last fork, undone turns included."""
    undone: Usage = Usage()
    inherited: Usage = Usage()

    def to_json(self) -> Json:
        shares = {**self._asdict(), "estimated": self.usage.estimated}
        return {name: counts.to_json() for name, counts in shares.items()}


def total_shares(shares: Iterable[Shares]) -> Shares:
    return Shares(*map(total_usage, zip(*shares, strict=True)))


def shares_of(view: View, undone_lines: Iterable[tuple[int, int]]) -> Shares:
    ledger, forked = view.tree.ledger, view.tree.forked_line.at(view.at)
    left_behind = ((max(after, forked), last) for after, last in undone_lines)
    undone = total_usage(spend.usage for gap in left_behind for spend in ledger.between(*gap))
    return Shares(view.own_usage, undone, view.inherited_usage)


def usage_by_model(view: View) -> dict[str, Usage]:
    """The agent's own usage by model, which adds up to `Shares.usage`."""
    ledger = view.tree.ledger
    inherited = ledger.by_model(view.tree.forked_line.at(view.at), named_at=view.at)
    own = (
        (name, total.minus(inherited.get(name, Usage()))) for name, total in ledger.by_model(view.at).items()
    )
    return {name: usage for name, usage in own if any(usage)}


def uncached(usages: Iterable[Usage]) -> list[int]:
    """What each request did not read from the cache, which is most of what it costs."""
    return [usage.input_other + usage.output + usage.cache_creation for usage in usages]
