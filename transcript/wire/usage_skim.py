"""Adds up a journal's tokens from its usage records alone, without a fold."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from transcript.usage import Usage, usage_of_records
from transcript.values import Json, as_text, as_time

USAGE_CLUES = (b'"usage.record"', b'"forked"')
"""Only lines that contain one of these need to be decoded."""
MODEL_CLUES = (*USAGE_CLUES, b'"llm.request"', b'"step.end"')
"""The same, if the real name of each model is needed too."""
AGENT_CLUES = (b'"agentId"',)

Charge = tuple[int, str, Usage, int]
"""The time, model, tokens and number of some requests that were added up."""


def own_records(
    batches: Iterable[list[Json]], agent_id: str, with_agent_clues: Iterable[Json]
) -> Iterator[list[Json]]:
    """Drop the records of other agents. As in the fold, the first agent that a journal names is its own too.

    `with_agent_clues` yields the records that have `AGENT_CLUES`. It is read only if another agent is named.
    """
    first_named = ""
    for records in batches:
        if [record.get("agentId", agent_id) for record in records] == [agent_id] * len(records):
            yield records
            continue
        names = (as_text(record.get("agentId")) for record in with_agent_clues)
        first_named = first_named or next(filter(None, names), "")
        yield [each for each in records if as_text(each.get("agentId")) in ("", agent_id, first_named)]


def charges_since_fork(batches: Iterable[list[Json]], may_add_up: Callable[[int, int], bool]) -> list[Charge]:
    """Return a journal's charges since its last fork, without models.

    `may_add_up` says whether the requests from one time to another may become one charge.
    """
    charges: list[Charge] = []
    for records in batches:
        for kind, run in groupby(records, itemgetter("type")):
            if kind == "usage.record":
                metered = [record for record in run if type(record.get("usage")) is dict]
                charges += _added_up(metered, may_add_up) if metered else []
            elif kind == "forked":
                charges.clear()
    return charges


def _added_up(records: list[Json], may_add_up: Callable[[int, int], bool]) -> list[Charge]:
    """Return one charge for all the records if that is allowed, and otherwise try each half."""
    times: list[Any] = [record.get("time") for record in records]
    first, last = (min(times), max(times)) if set(map(type, times)) == {int} else (0, 0)
    if len(records) == 1:
        first = as_time(times[0])
    elif not (as_time(first) and may_add_up(first, last)):
        half = len(records) // 2
        return _added_up(records[:half], may_add_up) + _added_up(records[half:], may_add_up)
    return [(first, "", usage_of_records(records), len(records))]
