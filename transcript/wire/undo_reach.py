"""Fork lines: where `/undo` would cut the conversation, and when it is refused."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

Refusal = Literal["compaction_boundary", "empty", "insufficient"]
Boundary = Literal["start", "clear", "compaction"]


@dataclass(slots=True, eq=False, repr=False)
class Anchor:
    """Input from the user, which is one step for `/undo`. Anchors link back to the last boundary."""

    line: int
    fork_line: int
    """The last line that is kept when this input is undone."""
    label: str
    message_id: str
    generations: range
    """The generations of Kimi Code that count it; they disagree on steers and blocked prompts."""
    earlier: "Anchor | Boundary"


class UndoReach(NamedTuple):
    """How far `/undo` can go from one position."""

    newest: Anchor | Boundary
    generation: int

    def anchors(self) -> Iterator[Anchor]:
        """The inputs within reach, newest first: undoing `n` turns cuts at the `n`th."""
        anchor = self.newest
        while isinstance(anchor, Anchor):
            if self.generation in anchor.generations:
                yield anchor
            anchor = anchor.earlier

    @property
    def max_turns(self) -> int:
        return sum(1 for _ in self.anchors())

    @property
    def stopped_at_compaction(self) -> bool:
        anchor = self.newest
        while isinstance(anchor, Anchor):
            anchor = anchor.earlier
        return anchor == "compaction"

    def refusal(self, turns: int) -> Refusal | None:
        if turns <= (available := self.max_turns):
            return None
        if self.stopped_at_compaction:
            return "compaction_boundary"
        return "insufficient" if available else "empty"

    def fork_line(self, turns: int, *, partly: bool = False) -> int | None:
        """Where undoing this many turns cuts. With `partly`, as many as there are will do."""
        undone = list(islice(self.anchors(), max(turns, 0)))
        return undone[-1].fork_line if undone and (partly or len(undone) == turns) else None
