"""What a file's history is made of: the calls that used it, and the hashes that were taken of it."""

import re
from typing import Literal, NamedTuple

from transcript.files.operations import Operation, read_operation
from transcript.files.readings import FileRead, read_reading
from transcript.history.bodies import Bodies
from transcript.history.nodes import Call
from transcript.history.view import View
from transcript.values import Json, as_int, as_text

ABSENT = "absent"
"""In place of a hash: there is no such file."""
OVERSIZE = "oversize"
"""In place of a hash: Kimi Code takes none of a file over 4 MiB."""

Moment = tuple[int, int, str, float]
"""The order of the disk: the period, the time, the subagent (main is empty and goes first), the line."""
Outcome = Literal["done", "failed", "unclear", "refused"]
"""A call that was `refused` never ran. One that is `unclear` has no result, or was cut short."""

_REFUSED = re.compile(r'Tool "[^"]*" (?:was not run|not found)|Invalid args for tool|Auto Review ')
_CUT_SHORT = re.compile(r"interrupted|aborted|timed out", re.I)
_QUOTED = re.compile(r'"[^"]*"|^old_string .*')


class AgentJournal(NamedTuple):
    """One agent at its present."""

    agent_id: str
    parent_id: str | None
    view: View
    bodies: Bodies
    inherited: int = 0
    """The lines that a subagent copied from the agent that it was forked from."""


class FileCall(NamedTuple):
    """A Read, Write or Edit. It had its effect at some point between `start` and `stop`."""

    start: Moment
    stop: Moment
    journal: AgentJournal
    call: Call
    outcome: Outcome

    @property
    def writes(self) -> bool:
        return self.call.name != "Read"

    def operation(self) -> Operation | None:
        return read_operation(self.journal.view, self.journal.bodies, self.call)

    def reading(self) -> FileRead | None:
        return None if self.outcome == "unclear" else read_reading(self.journal.bodies, self.call)

    def races(self, other: "FileCall") -> bool:
        """Nothing locks a file between agents."""
        is_other_agent = self.journal.agent_id != other.journal.agent_id
        return is_other_agent and self.start < other.stop and other.start < self.stop


class Hashed(NamedTuple):
    """A file as Kimi Code found it before a turn's first write, or at the turn's end (`closes`)."""

    start: Moment
    digest: str
    size: int
    closes: bool = False


Event = FileCall | Hashed


def read_hashed(entry: Json, moment: Moment, closes: bool = False) -> Hashed | None:
    size = as_int(entry.get("size")) or 0
    if entry.get("oversize") is True:
        return Hashed(moment, OVERSIZE, size, closes)
    digest = ABSENT if entry.get("key", "") is None else as_text(entry.get("contentHash"))
    return Hashed(moment, digest, size, closes) if digest else None


def outcome_of(view: View, call: Call) -> Outcome:
    if not view.has(call.result_line):
        return "unclear" if view.has(call.call_line) else "refused"
    if not call.failure:
        return "done"
    answers = (each.answer.reason for each in call.interactions if each.answer and each.kind == "approval")
    if _REFUSED.match(call.failure.reason) or any(reason in ("rejected", "cancelled") for reason in answers):
        return "refused"
    return "unclear" if _CUT_SHORT.search(_QUOTED.sub("", call.failure.summary)) else "failed"
