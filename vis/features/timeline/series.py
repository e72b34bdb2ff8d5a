"""What the plots and rankings show of each request. It grows with the journal, so no update reads all."""

from collections.abc import Sequence
from copy import copy

from transcript.history.nodes import Step
from transcript.usage import Usage
from vis.session.spending.cache import Drop, cache_drops
from vis.session.spending.costs import uncached


class Series:
    def __init__(self) -> None:
        self.sizes: list[int] = []
        """Of the context after each request."""
        self.uncached: list[int] = []
        self._sent = [0]
        """The reported input of all before each request, and last that of them all."""
        self._read = [0]
        """Likewise, the part that came from the cache."""
        self._past_drops: list[Drop] = []
        self._watched: list[tuple[Step, Usage]] = []
        """The requests that any further drop depends on."""
        self._carried = 0
        """How many of those belong to a drop that was still going on."""

    @property
    def drops(self) -> list[Drop]:
        return self._past_drops + self._watched_drops()

    def input_between(self, first: int, stop: int) -> tuple[int, int]:
        """The reported input of some requests, and how much of it came from the cache."""
        return self._sent[stop] - self._sent[first], self._read[stop] - self._read[first]

    def copy(self) -> "Series":
        twin = Series()
        vars(twin).update({name: copy(value) for name, value in vars(self).items()})
        return twin

    def extend(self, steps: Sequence[Step], usages: Sequence[Usage]) -> None:
        if not steps:
            return
        self.uncached += uncached(usages)
        for other, output, read, creation, estimated, *_ in usages:
            self.sizes.append(other + output + read + creation)
            self._sent.append(self._sent[-1] + other + read + creation - estimated)
            self._read.append(self._read[-1] + read)
        self._watched += [each for each in zip(steps, usages, strict=True) if not each[1].estimated_input]
        if len(self._watched) > 2 * self._carried:  # or a drop that never ends would be read again and again
            self._settle()

    def _settle(self) -> None:
        drops = self._watched_drops()
        goes_on = bool(drops) and self._watched[-drops[-1].steps][0] is drops[-1].step
        self._carried = drops.pop().steps if goes_on else 0
        self._past_drops += drops
        del self._watched[: -1 - self._carried]

    def _watched_drops(self) -> list[Drop]:
        return list(cache_drops([step for step, _ in self._watched], [usage for _, usage in self._watched]))
