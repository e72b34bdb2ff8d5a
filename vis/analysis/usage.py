"""Tokens counted once: by `usage.record`, with the undone and the inherited set apart."""

from collections.abc import Iterable
from itertools import pairwise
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
        return {name: counts.to_json() for name, counts in zip(self._fields, self, strict=True)}


def total_shares(shares: Iterable[Shares]) -> Shares:
    return Shares(*map(total_usage, zip(*shares, strict=True)))


def shares_of(view: View) -> Shares:
    ledger, forked = view.tree.ledger, view.tree.forked_line.at(view.at)
    left_behind = ((max(kept.last, forked), later.after) for kept, later in pairwise(view.chain.spans))
    undone = total_usage(spend.usage for gap in left_behind for spend in ledger.between(*gap))
    return Shares(view.own_usage, undone, view.inherited_usage)


def usage_by_model(view: View) -> dict[str, Usage]:
    """Adds up to `Shares.usage`."""
    ledger = view.tree.ledger
    inherited = ledger.by_model(view.tree.forked_line.at(view.at))
    own = (
        (name, total.minus(inherited.get(name, Usage()))) for name, total in ledger.by_model(view.at).items()
    )
    return {name: usage for name, usage in own if any(usage)}


def uncached(usages: Iterable[Usage]) -> list[int]:
    """What each request did not read from the cache, which is most of what it costs."""
    return [other + output + creation for other, output, _, creation in usages]
