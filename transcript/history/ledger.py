"""Tokens spent, as they stood at any line."""

from transcript.history.nodes import Spend
from transcript.stamped import Stamped
from transcript.usage import Usage, total_usage

_BLOCK = 64


class Ledger(Stamped[Spend]):
    """Every `usage.record`. Totals are kept for each block of them, once someone has asked."""

    __slots__ = ("_totals",)

    def __init__(self) -> None:
        super().__init__()
        self._totals: dict[int, dict[str, Usage]] = {0: {}}

    def by_model(self, at: int) -> dict[str, Usage]:
        count = self.count(at)
        blocks = count // _BLOCK
        for block in range(len(self._totals) - 1, blocks):
            self._totals[block + 1] = self._added(block, (block + 1) * _BLOCK)
        return self._added(blocks, count)

    def total(self, at: int) -> Usage:
        return total_usage(self.by_model(at).values())

    def _added(self, block: int, stop: int) -> dict[str, Usage]:
        usages = {model: [usage] for model, usage in self._totals[block].items()}
        for spend in self.values[block * _BLOCK : stop]:
            usages.setdefault(spend.model, []).append(spend.usage)
        return {model: total_usage(each) for model, each in usages.items()}
