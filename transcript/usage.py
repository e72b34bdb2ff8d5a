"""Token counts."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple

from transcript.values import Json, as_dict, as_int

WIRE_NAMES = _OTHER, _OUTPUT, _READ, _CREATION = (
    "inputOther",
    "output",
    "inputCacheRead",
    "inputCacheCreation",
)
_ESTIMATING_SOURCES = ("estimated", "partial")


class Usage(NamedTuple):
    """The four separate token counts of a model call, then the estimated and predicted parts of them."""

    input_other: int = 0
    output: int = 0
    cache_read: int = 0
    cache_creation: int = 0
    estimated_input: int = 0
    estimated_output: int = 0
    """The tokens that the provider did not report."""
    prediction: int = 0
    """The tokens spent on predicting the user's next prompt, which 2.12 does after each turn."""

    @property
    def input(self) -> int:
        return self.input_other + self.cache_read + self.cache_creation

    @property
    def total(self) -> int:
        return self.input + self.output

    @property
    def new_input(self) -> int:
        return self.input_other + self.cache_creation

    @property
    def uncached(self) -> int:
        """All tokens except cache reads, which are many and cheap. Costs are ranked by this."""
        return self.new_input + self.output

    @property
    def reported_input(self) -> int:
        """The input that the provider reported, so that its cache share is known."""
        return self.input - self.estimated_input

    @property
    def is_estimate(self) -> bool:
        """Whether it is an estimate, wholly or in part."""
        return bool(self.estimated_input or self.estimated_output)

    @property
    def estimated(self) -> "Usage":
        return Usage(self.estimated_input, self.estimated_output)

    @property
    def cache_share(self) -> float:
        return self.cache_read / self.reported_input if self.reported_input > 0 else 0.0

    def minus(self, other: "Usage") -> "Usage":
        return Usage(*(mine - theirs for mine, theirs in zip(self, other, strict=True)))

    def to_json(self) -> Json:
        return {_OTHER: self[0], _OUTPUT: self[1], _READ: self[2], _CREATION: self[3]}


def read_usage(value: object) -> Usage:
    get = as_dict(value).get
    a, b, c, d = get(_OTHER, 0), get(_OUTPUT, 0), get(_READ, 0), get(_CREATION, 0)
    if not type(a) is type(b) is type(c) is type(d) is int:
        a, b, c, d = (as_int(count) or 0 for count in (a, b, c, d))
    if get("source") in _ESTIMATING_SOURCES:
        # `partial` does not say which side was reported, but cached input is never an estimate.
        return Usage(a, b, c, d, 0 if c or d else a, b)
    return Usage(a, b, c, d)


def is_prediction(record: Json) -> bool:
    """Whether a `usage.record` is for a prediction of the next prompt."""
    return record.get("usageScope") == "prediction"


def usage_of_record(record: Json) -> Usage:
    usage = read_usage(record.get("usage"))
    return usage._replace(prediction=usage.total) if is_prediction(record) else usage


def total_usage(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*usages, strict=True)))


def total_by_model(usages: Iterable[tuple[str, Usage]]) -> dict[str, Usage]:
    groups: dict[str, list[Usage]] = {}
    for model, usage in usages:
        groups.setdefault(model, []).append(usage)
    return {model: total_usage(each) for model, each in groups.items()}


def usage_of_records(records: Sequence[Json]) -> Usage:
    """Return the total of `usage_of_record`."""
    total = _total_of(records)
    predictions = list(filter(is_prediction, records))
    return total._replace(prediction=_total_of(predictions).total) if predictions else total


def _total_of(records: Sequence[Json]) -> Usage:
    """Plain reported counts are added by column, which is four times as fast."""
    with suppress(LookupError, TypeError):
        values = list(map(itemgetter("usage"), records))
        columns = [list(map(itemgetter(name), values)) for name in WIRE_NAMES]
        has_only_counts = set(map(len, values)) == {len(WIRE_NAMES)}
        if has_only_counts and all(set(map(type, column)) == {int} for column in columns):
            return Usage(*map(sum, columns))
    return total_usage(read_usage(record.get("usage")) for record in records)
