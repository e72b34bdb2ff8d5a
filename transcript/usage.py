"""Token counts."""

from collections.abc import Iterable
from typing import NamedTuple

from transcript.values import Json, as_dict, as_int

WIRE_NAMES = ("inputOther", "output", "inputCacheRead", "inputCacheCreation")


class Usage(NamedTuple):
    """The four disjoint counts of a model call."""

    input_other: int = 0
    output: int = 0
    cache_read: int = 0
    cache_creation: int = 0

    @property
    def input(self) -> int:
        return self.input_other + self.cache_read + self.cache_creation

    @property
    def total(self) -> int:
        return sum(self)

    @property
    def cache_share(self) -> float:
        return self.cache_read / self.input if self.input > 0 else 0.0

    def minus(self, other: "Usage") -> "Usage":
        return Usage(*(mine - theirs for mine, theirs in zip(self, other, strict=True)))

    def to_json(self) -> Json:
        return dict(zip(WIRE_NAMES, self, strict=True))


def read_usage(value: object) -> Usage:
    get = as_dict(value).get
    counts = a, b, c, d = (
        get("inputOther", 0),
        get("output", 0),
        get("inputCacheRead", 0),
        get("inputCacheCreation", 0),
    )
    if type(a) is type(b) is type(c) is type(d) is int:
        return tuple.__new__(Usage, counts)  # Usage(...) costs three times as much
    return Usage(*(as_int(count) or 0 for count in counts))


def total_usage(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*usages, strict=True)))
