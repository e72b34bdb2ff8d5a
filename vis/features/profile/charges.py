"""Sharing the input of each request among the parts that it carried."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import Generic, NamedTuple, TypeVar

from transcript.context.carried import Part, RequestHistory
from transcript.context.sizes import Size
from transcript.usage import Usage
from vis.features.problems.prices import CACHED_TOKENS_PER_TOKEN

S = TypeVar("S", bound=Size)
_NOTHING = 0.0, 0.0, 0.0


class Charge(NamedTuple):
    """Input tokens, by how they are priced."""

    new: float = 0
    cached: float = 0
    cache_write: float = 0

    @property
    def total(self) -> float:
        return self.new + self.cached + self.cache_write

    @property
    def cost(self) -> float:
        """In new tokens, for ranking where no prices are known."""
        return self.new + self.cache_write + self.cached / CACHED_TOKENS_PER_TOKEN


Charges = dict[str, Charge]
"""By model."""


def charge_of(usage: Usage) -> Charge:
    return Charge(usage.input_other, usage.cache_read, usage.cache_creation)


def usage_of(charge: Charge) -> Usage:
    return Usage(round(charge.new), 0, round(charge.cached), round(charge.cache_write))


def total_charges(many: Iterable[Charges]) -> Charges:
    by_model: dict[str, list[Charge]] = {}
    for charges in many:
        for model, charge in charges.items():
            by_model.setdefault(model, []).append(charge)
    return {model: Charge(*map(sum, zip(*each, strict=True))) for model, each in by_model.items()}


class Billing(Generic[S]):
    """The charges of each part. A cache holds the start of a request, so the new tokens are at its end.

    To visit every part of every request would take too long. So each request is first taken as all cached or
    all new, whichever is nearer, and only the parts at its other end are corrected.
    """

    def __init__(self, history: RequestHistory[S], bills: Sequence[tuple[str, Charge] | None]) -> None:
        """`bills` has the model and the input of each request, or None for one that is not to count."""
        self.unplaced: list[int] = []
        """The requests of which no part is known."""
        self._corrections: dict[str, dict[Part[S], tuple[float, float, float]]] = defaultdict(dict)
        rates = {model: [_NOTHING] * len(bills) for model in dict(filter(None, bills))}
        preamble: dict[Part[S], None] = {}
        messages: dict[Part[S], None] = {}
        size = 0.0
        for index, (request, bill) in enumerate(zip(history.requests, bills, strict=True)):
            for part in request.removed:
                del (messages if part.is_message else preamble)[part]
                size -= part.value.tokens
            for part in request.added:
                (messages if part.is_message else preamble)[part] = None
                size += part.value.tokens
            if bill is None:
                continue
            model, (new, cached, written) = bill
            if not (preamble or messages) or min(new, cached, written) < 0:
                self.unplaced.append(index)
            elif total := new + cached + written:
                scale, fresh = total / size, new + written
                new_share = new / fresh if fresh else 1
                if cached >= fresh:
                    rates[model][index] = 0, scale, 0
                    self._correct(
                        chain(reversed(messages), reversed(preamble)), model, fresh, scale, new_share, 1
                    )
                else:
                    rates[model][index] = scale * new_share, 0, scale * (1 - new_share)
                    self._correct(chain(preamble, messages), model, cached, scale, new_share, -1)
        self._sums = {
            model: [[0.0, *accumulate(column)] for column in zip(*each, strict=True)]
            for model, each in rates.items()
        }

    def charges(self, part: Part[S]) -> Charges:
        found, tokens = {}, part.value.tokens
        for model, (news, reads, writes) in self._sums.items():
            new, cached, written = self._corrections[model].get(part, _NOTHING)
            for first, stop in part.spans:
                new += tokens * (news[stop] - news[first])
                cached += tokens * (reads[stop] - reads[first])
                written += tokens * (writes[stop] - writes[first])
            if new + cached + written > 0:
                found[model] = tuple.__new__(Charge, (new, cached, written))  # three times as fast
        return found

    def _correct(
        self, parts: Iterable[Part[S]], model: str, tokens: float, scale: float, new_share: float, sign: int
    ) -> None:
        """Move so many tokens of the first parts from cached to new, or with a `sign` of -1 the other way."""
        corrections = self._corrections[model]
        for part in parts:
            if tokens <= 0:
                return
            moved = min(part.value.tokens * scale, tokens)
            tokens -= moved
            moved *= sign
            new, cached, written = corrections.get(part, _NOTHING)
            corrections[part] = new + moved * new_share, cached - moved, written + moved * (1 - new_share)
