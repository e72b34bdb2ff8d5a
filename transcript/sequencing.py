"""Numbering one agent's batches of ops, and keeping the latest for those who fell behind."""

from collections import deque
from typing import NamedTuple

from transcript.ops import Op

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
    def __init__(self, kept: int = KEPT_BATCHES) -> None:
        self.seq = 0
        self._batches: deque[Batch] = deque(maxlen=kept)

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
