"""Provider retries, worked out from the session log.

No release logs a retry as such. 2.11 only repeats `llm request` for the same step, without a cause;
0.33 to 2.1 log the failure and try again as the next step. Neither names the agent, so parallel
subagents repeat each other's step numbers too. A request is therefore a retry when an earlier one
was never answered, and nothing shows another agent arriving at that step.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from transcript.values import as_int
from vis.session.log import LogEntry

_CONFIG, _REQUEST, _RESPONSE, _FAILURE = "llm config", "llm request", "llm response", "llm request failed"
_TURN_STEP = re.compile(r"([0-9]{1,9})\.([0-9]{1,9})")
_ARRIVAL_MS = 60_000  # how long after a response its agent is still expected at the next step
_BACKOFF_MS = 5 * 60_000  # a failure that nothing follows for this long was final
_MAX_IN_FLIGHT = 256


class Retry(NamedTuple):
    time: int
    """When this attempt was sent, in epoch ms."""
    agent: str | None
    """None where the log does not say: the agent is the one that had this step open at `time`."""
    turn: int
    step: int
    attempt: int
    """2 for the first retry."""
    max_attempts: int | None
    cause: str | None
    first_attempt_time: int
    own_step: bool
    """The attempt is a step of its own, so the journal has the failed one too."""


class _Step(NamedTuple):
    agent: str | None
    turn: int
    step: int

    @property
    def previous(self) -> "_Step":
        return self._replace(step=self.step - 1)


class _Attempt:
    def __init__(self, request: LogEntry, step: _Step, *, starts_agent: bool) -> None:
        self.request = request
        self.step = step
        self.starts_agent = starts_agent
        self.outcome: LogEntry | None = None
        self.number = 1
        self.first_time = request.time


def retries(entries: Iterable[LogEntry]) -> list[Retry]:
    """Takes the whole log so far: a later response can show that a repeat was another agent's."""
    found: list[Retry] = []
    latest: defaultdict[_Step, list[_Attempt]] = defaultdict(list)
    for attempt in _attempts(entries):
        if failed := _take_predecessor(attempt, latest):
            found.append(_retry(attempt, failed))
        latest[attempt.step].append(attempt)
        del latest[attempt.step][:-_MAX_IN_FLIGHT]
    return found


def _attempts(entries: Iterable[LogEntry]) -> list[_Attempt]:
    """Every request of a step, each with the response or failure that ended it."""
    attempts: list[_Attempt] = []
    in_flight: defaultdict[_Step, list[_Attempt]] = defaultdict(list)
    configured: set[tuple[int, int]] = set()
    for entry in entries:
        if not (numbers := _TURN_STEP.fullmatch(entry.fields.get("turnStep", ""))):
            continue
        step = _Step(entry.fields.get("agentId"), int(numbers[1]), int(numbers[2]))
        if entry.message == _CONFIG:
            configured.add(step[1:])
        elif entry.message == _REQUEST:
            attempts.append(_Attempt(entry, step, starts_agent=step[1:] in configured))
            configured.discard(step[1:])
            in_flight[step].append(attempts[-1])
            del in_flight[step][:-_MAX_IN_FLIGHT]
        elif entry.message in (_RESPONSE, _FAILURE) and in_flight[step]:
            ended = _ended_by(entry, in_flight[step])
            ended.outcome = entry
            in_flight[step].remove(ended)
    return attempts


def _ended_by(outcome: LogEntry, in_flight: list[_Attempt]) -> _Attempt:
    took = sum(as_int(outcome.fields.get(name)) or 0 for name in ("ttftMs", "streamDurationMs"))
    return min(reversed(in_flight), key=lambda each: abs(outcome.time - took - each.request.time))


def _take_predecessor(attempt: _Attempt, latest: defaultdict[_Step, list[_Attempt]]) -> _Attempt | None:
    """The attempt that this one repeats, if any. Each attempt is followed by one other at most."""
    now = attempt.request.time
    here, before = latest[attempt.step], latest[attempt.step.previous]
    for earlier in reversed(before):
        if _ended(earlier, _RESPONSE, now, _ARRIVAL_MS):
            before.remove(earlier)
            return None
    if attempt.starts_agent:
        return None
    for candidates in (here, before):
        for earlier in reversed(candidates):
            if _ended(earlier, _FAILURE, now, _BACKOFF_MS) or (candidates is here and not earlier.outcome):
                candidates.remove(earlier)
                return earlier
    return None


def _ended(attempt: _Attempt, message: str, now: int, within: int) -> bool:
    outcome = attempt.outcome
    return outcome is not None and outcome.message == message and 0 <= now - outcome.time <= within


def _retry(attempt: _Attempt, failed: _Attempt) -> Retry:
    stated, _, limit = attempt.request.fields.get("attempt", "").partition("/")
    attempt.number = as_int(stated) or failed.number + 1
    attempt.first_time = failed.first_time
    error = failed.outcome.fields if failed.outcome else {}
    return Retry(
        attempt.request.time,
        *attempt.step,
        attempt=attempt.number,
        max_attempts=as_int(limit),
        cause=error.get("errorMessage") or error.get("errorName"),
        first_attempt_time=attempt.first_time,
        own_step=attempt.step != failed.step,
    )
