"""Requests that the model answered, but whose tokens are not recorded. They make the totals too low."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from transcript.history.nodes import IN_EVENT, Cause, Retry, Steer, Step, Turn
from transcript.history.view import View

_THROWN_AWAY = re.compile(
    r"empty.?response|only thinking|Compaction(?:InvalidSummary|Truncated)", re.IGNORECASE
)


class Unmetered(NamedTuple):
    requests: int = 0
    unsure: int = 0
    """How many of them were retried with no logged cause. The provider may have refused those."""


def total_unmetered(counts: Iterable[Unmetered]) -> Unmetered:
    return Unmetered(*map(sum, zip(*counts, strict=True)))


def unmetered_by_agent(view: View) -> Unmetered:
    """Count an agent's unmetered requests on all branches, since the last fork."""
    tree, forked = view.tree, view.tree.forked_line.at(view.at)
    steps = (step for turn in tree.turns.until(view.at) for step in turn.steps if step.line > forked)
    return _count(view, steps, tree.lines_between("full_compaction.begin", forked, view.at))


def unmetered_in_turn(view: View, turn: Turn) -> Unmetered:
    begun = view.tree.lines_between("full_compaction.begin", turn.line, view.last_working_line(turn))
    return _count(view, view.steps(turn), begun)


def _count(view: View, steps: Iterable[Step], compactions: Iterable[int]) -> Unmetered:
    retries, failures = view.surroundings.retries, view.surroundings.failures
    found: list[bool] = []
    for step in steps:
        if step.line <= view.at and (step.retries or step.line in retries or not view.has_spent(step)):
            found += _of_step(view, step)
    for line in compactions:
        found += _of_retries(retries.get(line, ()))
        if _was_thrown_away(failures.get(line)):
            found.append(True)
    return Unmetered(len(found), found.count(False))


def _of_step(view: View, step: Step) -> Iterator[bool]:
    """Yield, for each unmetered request, whether it was certainly answered."""
    retries = view.retries(step)
    yield from _of_retries(each for each in retries if not each.ends_step)
    if view.has_spent(step) or (view.turn_state(step.turn) == "running" and not _is_over(view, step)):
        return
    frames = (each for each in step.frames if not isinstance(each, Steer) and view.has(each.line))
    has_reply = any(each.index == IN_EVENT for each in frames)  # an import has whole messages
    was_streamed = view.has(step.end_line) and step.first_token_ms is not None
    if has_reply or was_streamed or _was_thrown_away(view.surroundings.failures.get(step.line)):
        yield True
    else:
        yield from _of_retries(each for each in retries if each.ends_step)


def _is_over(view: View, step: Step) -> bool:
    """Whether no more usage can be recorded for a step. Generation 1 records it only after the step's end."""
    return step is not view.last_step(step.turn) or (view.has(step.end_line) and not step.turn.infers_end)


def _of_retries(retries: Iterable[Retry]) -> Iterator[bool]:
    for retry in retries:
        likely_cause = retry.cause or retry.last_failure
        if likely_cause is None or _was_thrown_away(likely_cause):
            yield retry.cause is not None


def _was_thrown_away(cause: Cause | None) -> bool:
    return bool(cause and _THROWN_AWAY.search(f"{cause.name} {cause.message}"))
