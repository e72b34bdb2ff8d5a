"""What the plots show of each request. It is extended as the journal grows, so no update reads them all."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from transcript.history.nodes import Step
from transcript.usage import Usage
from vis.session.spending.cache import Drop, cache_drops


class Series:
    def __init__(self) -> None:
        self.sizes: list[int] = []
        """Of the context after each request."""
        self._sent = [0]
        """The reported input of all before each request, and last that of them all."""
        self._read = [0]
        """Likewise, the part that came from the cache."""
        self._past_drops: list[Drop] = []
        self._open_drops: list[Drop] = []
        """The one that the next request may prolong, if there is one."""
        self._watched: list[tuple[Step, Usage]] = []
        """The requests that a later drop depends on."""

    @property
    def drops(self) -> list[Drop]:
        return self._past_drops + self._open_drops

    def input_between(self, first: int, stop: int) -> tuple[int, int]:
        """The reported input of some requests, and how much of it came from the cache."""
        return self._sent[stop] - self._sent[first], self._read[stop] - self._read[first]

    def copy(self) -> "Series":
        twin = Series()
        vars(twin).update({name: value[:] for name, value in vars(self).items()})
        return twin

    def extend(self, steps: Sequence[Step], usages: Sequence[Usage]) -> None:
        if not steps:
            return
        self.sizes += [a + b + c + d for a, b, c, d, _, _ in usages]
        _run_on(
            self._sent, [other + read + made - estimated for other, _, read, made, estimated, _ in usages]
        )
        _run_on(self._read, [usage.cache_read for usage in usages])
        self._watch([each for each in zip(steps, usages, strict=True) if not each[1].estimated_input])

    def _watch(self, reported: list[tuple[Step, Usage]]) -> None:
        watched = self._watched + reported
        steps = [step for step, _ in watched]
        drops = list(cache_drops(steps, [usage for _, usage in watched]))
        goes_on = bool(drops) and steps[-drops[-1].steps] is drops[-1].step
        self._open_drops = [drops.pop()] if goes_on else []
        self._past_drops += drops
        self._watched = watched[-1 - sum(drop.steps for drop in self._open_drops) :]


def _run_on(totals: list[int], counts: Iterable[int]) -> None:
    totals += accumulate(counts, initial=totals.pop())
