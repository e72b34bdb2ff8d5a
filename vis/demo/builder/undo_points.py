"""Where a writer cuts its journal on undo.

This shares no code with the reader's rules, so that tests of the reader check one against the other.
"""

from bisect import bisect_left
from typing import NamedTuple

from vis.demo.builder.context_size import ContextSize


class UndoPoint(NamedTuple):
    turn_id: int
    before_prompt: int | None
    """The last line that generation 4 keeps; None if it does not count this input."""
    before_message: int | None
    """The same for earlier generations."""
    context: ContextSize

    def kept_line(self, generation: int) -> int | None:
        return self.before_prompt if generation == 4 else self.before_message


class UndoPoints:
    def __init__(self) -> None:
        self._points: list[UndoPoint] = []
        self._edge_lines: list[int] = []

    def add(self, point: UndoPoint) -> None:
        self._points.append(point)

    def forget(self) -> None:
        self._points.clear()

    def take(self, turns: int, generation: int) -> tuple[UndoPoint, int]:
        """Drops the newest points. Returns the oldest of them and the last line that stays."""
        found = 0
        for index in reversed(range(len(self._points))):
            point = self._points[index]
            if (kept := point.kept_line(generation)) is None:
                continue
            found += 1
            if found == turns:
                del self._points[index:]
                return point, kept
        raise ValueError(f"cannot undo {turns} turns: {found} can be undone")

    def branch_holding(self, line: int) -> str:
        earlier_edges = bisect_left(self._edge_lines, line)
        return f"b{earlier_edges}" if earlier_edges else "main"

    def open_branch(self, edge_line: int) -> str:
        self._edge_lines.append(edge_line)
        return f"b{len(self._edge_lines)}"
