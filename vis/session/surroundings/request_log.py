"""What the session log says about requests to the model, by turn and step number."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from transcript.history.nodes import Cause
from transcript.values import as_int
from vis.disk.locate import MAIN
from vis.disk.log import LogEntry

_COMPACTION = -1
"""Used in place of turn and step numbers, which a compaction's requests do not have."""
_TURN_FAILED = "turn failed"
_TURN_ENDS = (_TURN_FAILED, "turn hit max steps")
_TURN_STEP = re.compile(r"([0-9]{1,9})\.([0-9]{1,9})")
_MILLISECONDS = re.compile(r"[0-9]{1,12}")
_STACK_HEAD = re.compile(r"\n\s*(?:(\w*Error): )?(.+)")


class StepKey(NamedTuple):
    agent: str | None
    """Only the first engine logs an agent's name, and only for subagents. Otherwise agents share one key."""
    turn: int
    step: int

    @property
    def is_compaction(self) -> bool:
        return self.step == _COMPACTION


class LoggedRequest(NamedTuple):
    time: int
    attempt: str
    """Such as `2/10`, where the release counts them."""
    is_first: bool
    """Whether it is known to be no retry: `llm config` is logged at a start or change, never between
    attempts.
    """


class LoggedResponse(NamedTuple):
    time: int
    first_token_ms: int
    stream_ms: int

    @property
    def sent(self) -> int:
        return self.time - self.first_token_ms - self.stream_ms


class Resend(NamedTuple):
    """The announcement of a retry."""

    cause: Cause
    delay_ms: int | None


class Exchanges:
    """The entries under one key, each kind in the order of time."""

    __slots__ = ("configured", "failures", "last_time", "requests", "resends", "responses")

    def __init__(self) -> None:
        self.requests: list[LoggedRequest] = []
        self.responses: list[LoggedResponse] = []
        self.resends: list[Resend] = []
        self.failures: list[Cause] = []
        self.configured = False
        self.last_time = 0

    @property
    def went_smoothly(self) -> bool:
        repeated = len(self.requests) > max(len(self.responses), 1)
        return not (repeated or self.resends or self.failures)

    def add(self, entry: LogEntry) -> None:
        message, fields, self.last_time = entry.message, entry.fields, entry.time
        if message == "llm config":
            self.configured = True
        elif message == "llm request":
            self.requests.append(LoggedRequest(entry.time, fields.get("attempt", ""), self.configured))
            self.configured = False
        elif message == "llm response":
            took = (as_int(fields.get(name)) or 0 for name in ("ttftMs", "streamDurationMs"))
            self.responses.append(LoggedResponse(entry.time, *took))
            self.configured |= "requestKind" in fields  # a compaction can go on after an answer
        elif message in ("llm request failed", "compaction failed"):
            self.failures.append(_cause(entry))
        elif message.startswith("llm request failed; retrying"):
            delay = _MILLISECONDS.match(fields.get("delayMs", ""))
            self.resends.append(Resend(_cause(entry), int(delay[0]) if delay else None))
        elif "; resending" in message:
            self.resends.append(Resend(Cause(entry.time, message), None))


class RequestLog:
    def __init__(self) -> None:
        self.exchanges: defaultdict[StepKey, Exchanges] = defaultdict(Exchanges)
        self.failed_turns: defaultdict[str, list[tuple[int, Cause]]] = defaultdict(list)
        """By agent, each with the turn's number. Only releases that record no turn ends log these."""
        self.named_agents: set[str | None] = set()

    def add(self, entries: Iterable[LogEntry]) -> set[StepKey]:
        """Add log entries, and return the keys that got new ones."""
        keys = set()
        for entry in entries:
            agent = entry.fields.get("agentId", MAIN)
            if numbers := _numbers(entry):
                key = StepKey(None if agent == MAIN else agent, *numbers)
                self.exchanges[key].add(entry)
                self.named_agents.add(key.agent)
                keys.add(key)
            elif entry.message in _TURN_ENDS and (turn := as_int(entry.fields.get("turnId"))) is not None:
                cause = _cause(entry)
                says_why = cause.message != _TURN_FAILED
                self.failed_turns[agent].append((turn, cause if says_why else cause._replace(message="")))
        return keys


def _numbers(entry: LogEntry) -> tuple[int, int] | None:
    if entry.fields.get("requestKind") == "full_compaction" or entry.message == "compaction failed":
        return _COMPACTION, _COMPACTION
    numbers = _TURN_STEP.fullmatch(entry.fields.get("turnStep", ""))
    return (int(numbers[1]), int(numbers[2])) if numbers else None


def _cause(entry: LogEntry) -> Cause:
    fields = entry.fields
    name, message = fields.get("errorName", ""), fields.get("errorMessage") or fields.get("error", "")
    if not message and (stack := _STACK_HEAD.search(entry.text)):
        name, message = stack[1] or name, stack[2]
    return Cause(entry.time, message or name or entry.message, name, as_int(fields.get("statusCode")))
