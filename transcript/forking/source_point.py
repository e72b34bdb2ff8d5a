"""The point in the source where a rebuilt fork starts. The fork records it, because its own lines differ."""

from typing import NamedTuple

from transcript.history.bodies import Bodies
from transcript.history.view import View
from transcript.values import Json, as_dict, as_int, as_text, as_time


class SourcePoint(NamedTuple):
    session_id: str
    line: int
    time: int

    def forked_record(self) -> Json:
        """Return the `forked` record. Kimi Code ignores its `source` field."""
        return {
            "type": "forked",
            "source": {"sessionId": self.session_id, "line": self.line, "time": self.time},
        }

    def is_in(self, session_id: str, view: View, bodies: Bodies) -> bool:
        """Whether this journal is the source. An export of some turns has the same id, but other lines."""
        is_named = session_id == self.session_id and 0 < self.line <= view.tree.line
        return is_named and bodies.time_at(self.line) == self.time


def source_point(bodies: Bodies, forked_line: int) -> SourcePoint | None:
    source = as_dict(bodies.record(forked_line).get("source"))
    line = as_int(source.get("line"))
    return SourcePoint(as_text(source.get("sessionId")), line, as_time(source.get("time"))) if line else None


def last_rebuilt_line(view: View, bodies: Bodies) -> int:
    """The `forked` record that ends the rebuilt conversation, or 0 if the journal has none."""
    first = next(iter(view.tree.lines_until("forked", view.at)), 0)
    return first if source_point(bodies, first) else 0
