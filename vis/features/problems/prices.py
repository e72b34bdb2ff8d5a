"""What a problem cost."""

from collections.abc import Iterable
from typing import NamedTuple

from transcript.history.nodes import Call, Step, Turn
from transcript.history.outcomes.phases import calls_in, run_time, step_duration
from transcript.history.view import View
from transcript.usage import Usage, total_usage
from vis.render import figures

REAL_TOKENS = 20_000
REAL_SECONDS = 30
"""The warning thresholds for a cost. The two count as equal when problems are sorted."""
CACHED_TOKENS_PER_TOKEN = 10


class Price(NamedTuple):
    usage: Usage = Usage()
    ms: int = 0

    @property
    def weight(self) -> float:
        """The cost as a multiple of the warning threshold."""
        tokens = self.usage.uncached + self.usage.cache_read / CACHED_TOKENS_PER_TOKEN
        return tokens / REAL_TOKENS + self.ms / (REAL_SECONDS * 1000)

    @property
    def words(self) -> str:
        parts = (
            figures.split(self.usage) if self.usage.total else "",
            figures.duration(self.ms) if self.ms else "",
        )
        return " · ".join(filter(None, parts))


UNPRICED = Price()
"""The default price of a finding. Compare with `is`, since a real price can also be zero."""


def total_price(prices: Iterable[Price]) -> Price:
    every = list(prices)
    return Price(total_usage(each.usage for each in every), sum(each.ms for each in every))


def price_of(view: View, node: object) -> Price:
    """The cost of a turn, step or call. The calls of a step share its request's tokens equally."""
    if isinstance(node, Turn):
        # Without a recorded end, the turn lasted at least until its last attempt.
        retries = view.retries(last) if node.time and (last := view.last_step(node)) else ()
        tried = retries[-1].time - node.time if retries else 0
        usage = total_usage([view.turn_usage(node), view.turn_overhead(node)])
        return Price(usage, max(view.turn_duration(node) or 0, tried))
    if isinstance(node, Step):
        return Price(view.step_usage(node) or Usage(), step_duration(view, node) or 0)
    if isinstance(node, Call):
        usage, calls = view.step_usage(node.step) or Usage(), len(calls_in(view, node.step))
        return Price(Usage(*(count // calls for count in usage)), run_time(view, node) or 0)
    return Price()
