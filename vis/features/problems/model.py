"""Rules, and what they find."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from transcript.history.nodes import Call
from transcript.history.outcomes.recovery import Relief
from vis.features.problems.prices import UNPRICED, Price

SEVERITIES = ("error", "warning", "info")
ONLY_NOW = sys.maxsize
"""The `known` of a finding that follows from how things stand now, rather than from a record."""
UNKNOWN_TYPES = "*"
CHECKPOINTS = "checkpoints of files"
"""As `on`: the line of each, once every agent has been read."""

_SHOWN_SUBJECT = 120
_NUMBER = re.compile(r"\d+(?:[,.]\d+)*")


@lru_cache(1024)
def without_numbers(text: str) -> str:
    return _NUMBER.sub("0", text)


class SubagentRun(NamedTuple):
    agent_id: str
    line: int
    """Where its parent asked for it."""
    ended: int
    completed: bool


class Finding(NamedTuple):
    line: int
    """Where to look; 0 if it is about no line."""
    time: int
    subject: str = ""
    """What it happened to, such as a tool and its command."""
    reason: str = ""
    known: int = 0
    """The line from which it was a problem, if that is later than `line`."""
    opens: str = ""
    """The path of a journal that holds more."""
    agent_id: str = ""
    """Whose line it is, if not that of the agent whose record showed it."""
    price: Price = UNPRICED
    """If none is given, that of the call, step or turn."""
    relief: Relief | None = None
    """What makes it a note."""
    until: int = 0
    """The line of the last step of a loop."""
    run: SubagentRun | None = None
    call: Call | None = None
    """A failed command that another agent may still make good."""


Findings = Iterator[Finding]
Check = Callable[[Any, Any], Iterable[Finding]]
Severity = Literal["error", "warning", "info"]


class Rule(NamedTuple):
    code: str
    severity: Severity
    title: str
    on: type | str | bytes
    """What `check` is given after the scene.

    For a class of node, each such node; for `View`, the view; for a record type, the line of each such
    record; for bytes, each line that holds them.
    """
    check: Check
    undoable: bool = True
    """An undo takes back what an agent did, but not what is wrong with a file."""
    stake: int = 0
    """How much it leaves broken, in the unit of `Price.weight`."""

    def problem(self, agent_id: str, finding: Finding) -> "Problem":
        return Problem(agent_id, self.code, self.severity, self.title, self.undoable, finding, self.stake)


class Problem(NamedTuple):
    agent_id: str
    code: str
    gravity: str
    """Its severity unless something relieves it."""
    title: str
    undoable: bool
    finding: Finding
    stake: int = 0

    @property
    def severity(self) -> str:
        return "info" if self.finding.relief else self.gravity

    @property
    def line(self) -> int:
        return self.finding.line

    @property
    def moment(self) -> tuple[int, str, int]:
        """The key that orders the problems of all agents."""
        return self.finding.time, self.agent_id, self.finding.line

    @property
    def kind(self) -> tuple[str, ...]:
        """A key that is equal for repeats, whatever the counts and durations in their reasons."""
        return self.severity, self.code, self.finding.subject, without_numbers(self.finding.reason)

    @property
    def message(self) -> str:
        subject = " ".join(self.finding.subject.split())
        if len(subject) > _SHOWN_SUBJECT:
            subject = subject[: _SHOWN_SUBJECT - 1] + "…"
        relief = f" ({self.finding.relief.words})" if self.finding.relief else ""
        return ": ".join(filter(None, (self.title, subject, self.finding.reason))) + relief

    def relieved(self, relief: Relief | None) -> "Problem":
        return self._replace(finding=self.finding._replace(relief=relief))

    def as_at(self, at: int) -> "Problem":
        """As it stood at a line, which may be before it was made good."""
        return self.relieved(None) if self.finding.relief and self.finding.relief.line > at else self

    def was_known(self, at: int) -> bool:
        return max(self.finding.line, self.finding.known) <= at
