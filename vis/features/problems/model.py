"""Rules, and what they find."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from transcript.history.nodes import Call
from transcript.history.outcomes.recovery import Recovery
from vis.features.problems.prices import UNPRICED, Price

SEVERITIES = ("error", "warning", "info")
ONLY_NOW = sys.maxsize
"""The `known` of a finding that follows from the current state, and not from a record."""
UNKNOWN_TYPES = "*"
CHECKPOINTS = "checkpoints of files"
"""A value for `Rule.on`: the line of each file checkpoint, once every agent has been read."""

_SHOWN_SUBJECT = 120
_NUMBER = re.compile(r"\d+(?:[,.]\d+)*")


@lru_cache(1024)
def without_numbers(text: str) -> str:
    return _NUMBER.sub("0", text)


class SubagentRun(NamedTuple):
    agent_id: str
    line: int
    """The line on which its parent started it."""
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
    """The line from which the problem is known, if that is later than `line`."""
    opens: str = ""
    """The path of a backup journal that Enter opens."""
    agent_id: str = ""
    """The agent that `line` belongs to, if it is not the agent that was checked."""
    price: Price = UNPRICED
    """Defaults to the cost of the call, step or turn."""
    relief: Recovery | None = None
    """The reason why this is only a note, such as a later recovery."""
    until: int = 0
    """The line of the last step of a loop."""
    run: SubagentRun | None = None
    call: Call | None = None
    """A failed command that another agent may still run with success."""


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
    """Whether an undo cancels it. True for what an agent did, False for a fault in a file."""
    stake: int = 0
    """The impact of the problem, for sorting. It has the unit of `Price.weight`."""

    def problem(self, agent_id: str, finding: Finding) -> "Problem":
        return Problem(agent_id, self.code, self.severity, self.title, self.undoable, finding, self.stake)


class Problem(NamedTuple):
    agent_id: str
    code: str
    base_severity: str
    """The rule's severity, which applies unless the finding has a `relief`."""
    title: str
    undoable: bool
    finding: Finding
    stake: int = 0

    @property
    def severity(self) -> str:
        return "info" if self.finding.relief else self.base_severity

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

    def relieved(self, relief: Recovery | None) -> "Problem":
        return self._replace(finding=self.finding._replace(relief=relief))

    def as_at(self, at: int) -> "Problem":
        """The problem as it was at a line, which may be before its recovery."""
        return self.relieved(None) if self.finding.relief and self.finding.relief.line > at else self

    def was_known(self, at: int) -> bool:
        return max(self.finding.line, self.finding.known) <= at
