"""The branch tree. Each undo ends one branch and opens the next, which starts from an earlier line."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

TRUNK = "main"


@dataclass(slots=True, eq=False, repr=False)
class Branch:
    """The lines from one undo up to the next, and the earlier line that they continue from."""

    name: str
    line: int = 0
    """The line of the undo that opened it."""
    base: "Branch | None" = None
    base_line: int = 0
    """The last line that the undo kept."""
    legacy: bool = False
    """Opened by a bare `context.undo`, not by `agent.switched`."""


class ChainSpan(NamedTuple):
    """The lines of one branch that lie on a chain: those above `after`, up to and including `last`."""

    after: int
    last: int
    branch: Branch


class Chain:
    """The lines that form a branch's conversation, up to one of its lines."""

    def __init__(self, branch: Branch, last: int) -> None:
        self.spans: list[ChainSpan] = []
        current: Branch | None = branch
        while current is not None:
            self.spans.append(ChainSpan(max(current.line - 1, 0), last, current))
            last, current = current.base_line, current.base
        self.spans.reverse()
        self._lasts = [span.last for span in self.spans]

    def __contains__(self, line: int) -> bool:
        span = self.span_from(line)
        return span.after < line <= span.last

    def span_from(self, line: int) -> ChainSpan:
        """The span that holds the line, else the first one after it, else the last."""
        return self.spans[bisect_left(self._lasts, line, hi=len(self.spans) - 1)]

    def ranges_after(self, line: int) -> list[tuple[int, int]]:
        """Return the chain's line ranges `(after, last)` that follow this line."""
        return [(max(span.after, line), span.last) for span in self.spans if span.last > line]

    def last_shared_line(self, other: "Chain") -> int:
        """Return the last line before the two chains diverge."""
        pairs = reversed(list(zip(self.spans, other.spans, strict=False)))
        return next(min(mine.last, theirs.last) for mine, theirs in pairs if mine.branch is theirs.branch)

    def last_line_until(self, line: int) -> int:
        """The line itself if it is on the chain, else the nearest earlier line that is."""
        index = bisect_left(self._lasts, line)
        if index < len(self.spans) and line > self.spans[index].after:
            return line
        return self._lasts[index - 1] if index else 0
