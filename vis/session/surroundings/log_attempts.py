"""Sharing out the log's entries for one turn and step number among the steps that have that number.

The log seldom names the agent, and parallel subagents all pass through step 0.1. So the journals decide:
every step made one request, and only a request that is left over was a retry. It belongs to a step that
was still without its answer, which the timing of that answer usually narrows down to one.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import attrgetter

from transcript.history.nodes import Call, Cause, Retry, Step, stated_attempt
from vis.session.surroundings.request_log import Exchanges, LoggedRequest, LoggedResponse, Resend

STILL_OPEN = 2**62
_TIME = attrgetter("time")
_ROUNDING_MS = 5
_SLACK_MS = 250
"""How far the logged time of a request can lie from the one that the timing of its response gives."""


class LogShare:
    """A step's share of the log."""

    def __init__(self, agent_id: str, step: Step, over: int, *, logs_each_failure: bool = False) -> None:
        """`over` is the latest time at which the step can have ended."""
        self.agent_id = agent_id
        self.step = step
        self.over = over
        call = next((frame for frame in step.frames if isinstance(frame, Call)), None)
        self.answered = call is not None or step.first_token_ms is not None
        self.closed = (call and call.time) or over
        """No request of the step is later than this."""
        self.can_fail = logs_each_failure or not self.answered or step.finish == "error"
        self.first_sent = STILL_OPEN
        self.last_sent: int | None = None
        """When the request that succeeded was sent."""
        self.retries = [each for each in step.retries if not each.ends_step]
        self.explained: set[int] = set()
        """The indexes of the retries whose announcement has been found."""
        self.failure: Cause | None = None

    @property
    def latest_sent(self) -> int:
        return self.closed if self.last_sent is None else self.last_sent

    def sent_before(self, time: int) -> int:
        return max([self.step.time, *(each.time for each in self.retries if each.time < time)])


def share_out(log: Exchanges, claims: list[LogShare]) -> None:
    """Fill in the retries and the failure of each claim."""
    claims = sorted(claims, key=lambda claim: claim.step.time)
    repeats = _take_first_requests(log.requests, claims)
    # If the journal records every request, only the causes are taken from the log.
    if repeats and (silent := [claim for claim in claims if not claim.step.request_line]):
        _time_answers(log.responses, silent)
        _give_repeats(_take_last_requests(repeats, silent), silent)
    for claim in claims:
        claim.retries.sort(key=_TIME)
    for failure in log.failures:
        _give_failure(failure, _open_at(claims, failure.time))
    for resend in log.resends:
        _give_cause(resend, _open_at(claims, resend.cause.time))
    for claim in claims:
        claim.retries = [
            each._replace(failed_attempt=each.failed_attempt or number)
            for number, each in enumerate(claim.retries, 1)
        ]
        if cause := claim.failure:
            claim.retries = [each._replace(last_failure=cause) for each in claim.retries]
            unexplained = (each for each in claim.step.retries if each.ends_step and not each.cause)
            claim.retries += [each._replace(cause=cause) for each in unexplained]


def _open_at(claims: Iterable[LogShare], time: int) -> list[LogShare]:
    return [claim for claim in claims if claim.step.time <= time <= claim.closed + _ROUNDING_MS]


def _take_first_requests(requests: list[LoggedRequest], claims: list[LogShare]) -> list[LoggedRequest]:
    """Assign each step its first request, and return the requests that are left."""
    left = requests[:]
    for claim in claims:
        index = bisect_left(left, claim.step.time, key=_TIME)
        if index < len(left) and left[index].time <= claim.closed:
            claim.first_sent = left.pop(index).time
    return [each for each in left if not each.is_first]


def _time_answers(responses: list[LoggedResponse], claims: list[LogShare]) -> None:
    left = responses[:]
    answered = (claim for claim in claims if claim.answered)
    # A step has no timing until its tools are done, so those steps choose last.
    for claim in sorted(answered, key=lambda claim: (claim.step.first_token_ms is None, claim.closed)):
        step = claim.step
        start = bisect_left(left, step.time, key=_TIME)
        during = left[start : bisect_right(left, claim.closed + _ROUNDING_MS, key=_TIME)]
        if step.first_token_ms is not None:
            timing = (step.first_token_ms, step.stream_ms or 0)
            during = [each for each in during if (each.first_token_ms, each.stream_ms) == timing][-1:]
            claim.last_sent = claim.closed - sum(timing)
        if len(during) == 1:
            claim.last_sent = during[0].sent
            del left[left.index(during[0], start)]


def _take_last_requests(repeats: list[LoggedRequest], claims: list[LogShare]) -> list[LoggedRequest]:
    """Assign a repeated request to each step whose successful request came well after its first."""
    left = repeats[:]
    for claim in claims:
        if (sent := claim.last_sent) is None or sent - claim.first_sent <= _SLACK_MS:
            continue
        after = bisect_right(left, sent + _ROUNDING_MS, key=_TIME)
        nearest = [*left[max(after - 1, 0) : after], *left[after : after + 1]]
        if request := next((each for each in nearest if abs(each.time - sent) <= _SLACK_MS), None):
            left.remove(request)
            claim.retries.append(_retry(request))
            claim.last_sent = request.time - _ROUNDING_MS
    return left


def _give_repeats(repeats: list[LoggedRequest], claims: list[LogShare]) -> None:
    for request in repeats:
        time = request.time
        able = [claim for claim in claims if claim.first_sent <= time <= claim.latest_sent + _ROUNDING_MS]
        if able:
            _give(_retry(request), able)


def _give(retry: Retry, able: list[LogShare]) -> None:
    """Assign a failure to the step that has waited longest, and name the other possible steps."""
    owner = min(able, key=lambda claim: claim.sent_before(retry.time + 1))
    others = sorted({claim.agent_id for claim in able} - {owner.agent_id})
    owner.retries.append(retry._replace(or_agents=tuple(others)))


def _retry(request: LoggedRequest) -> Retry:
    return Retry(0, request.time, *stated_attempt(request.attempt))


def _give_failure(failure: Cause, claims: list[LogShare]) -> None:
    """Assign a final failure to the step that ended first, because such a failure ends a step at once."""
    able = [claim for claim in claims if claim.can_fail and not claim.failure]
    owner = min(able, key=lambda claim: claim.closed, default=None)
    if owner is None or (owner.closed == STILL_OPEN and len(able) > 1):
        return
    index = bisect_left(owner.retries, failure.time, key=_TIME)
    if index < len(owner.retries):
        owner.retries[index] = owner.retries[index]._replace(cause=failure)
    else:
        owner.failure = failure


def _give_cause(resend: Resend, claims: list[LogShare]) -> None:
    cause, delay = resend
    due = cause.time + (delay or 0)
    following = [
        (abs(claim.retries[index].time - due), claim, index)
        for claim in claims
        if (index := bisect_left(claim.retries, cause.time, key=_TIME)) < len(claim.retries)
        and claim.retries[index].time >= due - _SLACK_MS
        and index not in claim.explained
    ]
    if following:
        _, claim, index = min(following, key=lambda each: each[0])
        retry = claim.retries[index]
        if (refusal := retry.cause) and refusal.name:
            cause = refusal._replace(message=f"{refusal.message}; {cause.message}")
        claim.retries[index] = retry._replace(time=resend.cause.time, cause=cause, delay_ms=delay)
        claim.explained.add(index)
    elif waiting := [claim for claim in claims if claim.closed == STILL_OPEN]:
        _give(Retry(0, cause.time, 0, delay_ms=delay, cause=cause), waiting)
