"""When compactions began and ended, and what their records say."""

from typing import NamedTuple

from transcript.context.progress import COMPACTION
from transcript.context.restorable import last_on_chain
from transcript.history.bodies import Bodies
from transcript.history.view import View
from transcript.values import Json, as_int, as_text
from transcript.wire.messages import error_text

CANCELLED = "full_compaction.cancel"
_BEGUN = "full_compaction.begin"
_ENDED = ("full_compaction.complete", CANCELLED)


class CompactionSizes(NamedTuple):
    tokens_before: int | None
    tokens_after: int | None
    messages: int | None

    @classmethod
    def of(cls, record: Json) -> "CompactionSizes":
        messages = record.get("compactedCount", record.get("count"))
        return cls(as_int(record.get("tokensBefore")), as_int(record.get("tokensAfter")), as_int(messages))


def begin_lines(view: View) -> list[int]:
    return view.tree.lines_until(_BEGUN, view.at)


def begin_line(view: View, line: int) -> int:
    """Where the last compaction up to this line began, or 0."""
    return view.tree.latest_line(line, _BEGUN)


def end_line(view: View, begun: int) -> int:
    """The first line after `begun` that completes or cancels a compaction, or 0."""
    ends = (line for name in _ENDED for line in view.tree.lines_between(name, begun, view.at)[:1])
    return min(ends, default=0)


def cancel_line(view: View, begun: int) -> int:
    """Where the compaction that began on this line was cancelled, or 0."""
    lines = view.tree.lines_between(CANCELLED, begun, view.at)
    return lines[0] if lines and begin_line(view, lines[0]) == begun else 0


def cancel_error(bodies: Bodies, line: int) -> str:
    """The error that cancelled a compaction. Older releases do not record it."""
    return error_text(bodies.record(line).get("error"))


def is_automatic(view: View, bodies: Bodies, line: int) -> bool:
    return as_text(bodies.record(begin_line(view, line)).get("source")) == "auto"


def last_applied(view: View) -> int:
    """The line of the newest compaction that still shapes the context, or 0."""
    line = last_on_chain(view, COMPACTION)
    return line if line > last_on_chain(view, "context.clear") else 0
