"""Numbers one agent's batches of ops, and keeps the latest for clients that fell behind."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from transcript.stream.grades import EVERY_AGENT
from transcript.stream.ops import Op

KEPT_BATCHES = 2000


class Batch(NamedTuple):
    seq: int
    ops: list[Op]


class CatchUp(NamedTuple):
    batches: list[Batch]
    latest_seq: int
    complete: bool
    """If not, batches are missing and only a full refresh will do."""


class Sequencer:
    def __init__(self) -> None:
        self.seq = 0
        self._batches: deque[Batch] = deque(maxlen=KEPT_BATCHES)

    def add(self, ops: list[Op]) -> Batch:
        self.seq += 1
        self._batches.append(Batch(self.seq, ops))
        return self._batches[-1]

    def skip(self) -> None:
        """Count a change that no batch describes, so that no earlier cursor can catch up past it."""
        self.seq += 1
        self._batches.clear()

    def since(self, seq: int) -> CatchUp:
        batches = [batch for batch in self._batches if batch.seq > seq]
        return CatchUp(batches, self.seq, complete=0 <= seq == self.seq - len(batches))


class Cursors:
    """The `seq` that one opening of a session shows to its clients, and which of theirs it can honour.

    Every opening counts from 0, so a bare count could come from any. From the first subscription on, the
    counts are therefore raised by an origin that no other opening has.
    """

    def __init__(self) -> None:
        self.origin = 0
        self._first_shown: dict[str, int] = {}
        self._shown_bare: set[tuple[str, int]] = set()

    def show(self, agent_id: str, seq: int) -> int:
        self._first_shown.setdefault(agent_id, seq)
        if not self.origin:
            self._shown_bare.add((agent_id, seq))
        return self.origin + seq

    def honoured(self, since: Mapping[str, int]) -> dict[str, int]:
        """Convert this opening's cursors to counts. An agent that is left out needs a reset."""
        counts = {}
        for agent_id, first in self._first_shown.items():
            cursor = since.get(agent_id, since.get(EVERY_AGENT, -1))
            if (agent_id, cursor) in self._shown_bare:
                counts[agent_id] = cursor
            elif self.origin and cursor >= self.origin + first:
                counts[agent_id] = cursor - self.origin
        return counts
