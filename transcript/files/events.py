"""The events in a file's history: the calls that used it, and the hashes that Kimi Code took of it."""

import re
from typing import Literal, NamedTuple

from transcript.files.operations import Operation, read_operation
from transcript.files.readings import FileRead, parse_read
from transcript.history.bodies import Bodies
from transcript.history.nodes import Call
from transcript.history.view import View
from transcript.values import Json, as_int, as_text

ABSENT = "absent"
"""Used instead of a hash when the file does not exist."""
OVERSIZE = "oversize"
"""Used instead of a hash when the file is over 4 MiB. Kimi Code does not hash those."""

Outcome = Literal["done", "failed", "unclear", "refused"]
"""A call that was `refused` never ran. One that is `unclear` has no result, or was cut short."""

_REFUSED = re.compile(r'Tool "[^"]*" (?:was not run|not found)|Invalid args for tool|Auto Review ')
_CUT_SHORT = re.compile(r"interrupted|aborted|timed out", re.I)
_QUOTED = re.compile(r'"[^"]*"|^old_string .*')


class Moment(NamedTuple):
    """A point in the order in which the disk changed. Moments compare field by field."""

    period: int
    time: int
    subagent: str
    """Empty for main, which therefore sorts first."""
    line: float


class AgentJournal(NamedTuple):
    """The journal of one agent, viewed at its last line."""

    agent_id: str
    parent_id: str | None
    view: View
    bodies: Bodies
    inherited: int = 0
    """The number of lines that a forked subagent copied from its source."""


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
        return None if self.outcome == "unclear" else parse_read(self.journal.bodies, self.call)

    def races(self, other: "FileCall") -> bool:
        """Whether calls of two different agents overlap in time. Kimi Code does not lock files."""
        is_other_agent = self.journal.agent_id != other.journal.agent_id
        return is_other_agent and self.start < other.stop and other.start < self.stop


class FileHash(NamedTuple):
    """A file's hash, taken before a turn's first write to it, or at the turn's end (`closes`)."""

    start: Moment
    digest: str
    size: int
    closes: bool = False
    is_left_out: bool = False
    """The checkpoint does not list the file, so this only repeats the turn's first hash."""


Event = FileCall | FileHash


def read_hashed(entry: Json, moment: Moment, closes: bool = False) -> FileHash | None:
    size = as_int(entry.get("size")) or 0
    if entry.get("oversize") is True:
        return FileHash(moment, OVERSIZE, size, closes)
    digest = ABSENT if entry.get("key", "") is None else as_text(entry.get("contentHash"))
    return FileHash(moment, digest, size, closes) if digest else None


def outcome_of(view: View, call: Call) -> Outcome:
    if not view.has(call.result_line):
        return "unclear" if view.has(call.call_line) else "refused"
    if not call.failure:
        return "done"
    answers = (each.answer.reason for each in call.interactions if each.answer and each.kind == "approval")
    if _REFUSED.match(call.failure.reason) or any(reason in ("rejected", "cancelled") for reason in answers):
        return "refused"
    return "unclear" if _CUT_SHORT.search(_QUOTED.sub("", call.failure.summary)) else "failed"
