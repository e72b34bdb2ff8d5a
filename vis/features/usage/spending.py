"""What each session spent on each day, read from its usage records alone."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from transcript.paths import common_spellings
from transcript.usage import Usage, total_usage
from transcript.values import Json
from transcript.wire.usage_skim import (
    AGENT_CLUES,
    MODEL_CLUES,
    USAGE_CLUES,
    Charge,
    charges_since_fork,
    own_records,
)
from vis.disk.home import indexed_work_directories
from vis.disk.locate import SessionSource
from vis.disk.state import STATE_FILES, describe, read_stored_state
from vis.disk.survey.period import Period, start_of
from vis.disk.survey.run import Observer, OnTrouble, agents_with_journals, session_paths, survey
from vis.disk.survey.skim import blocks, checked_blocks, records_with


class Spending(NamedTuple):
    """What a session spent with one model on one local day."""

    session_id: str
    path: str
    title: str | None
    cwd: str | None
    day: date | None
    """None for records with no time."""
    model: str
    """Empty unless models were asked for."""
    usage: Usage
    requests: int
    """Those whose usage is recorded."""
    project: str | None = None
    """`cwd`, in the one spelling that all sessions of that directory share."""


def spending_in(home: Path, period: Period, observer: Observer, *, with_models: bool) -> Iterator[Spending]:
    """Yield what each session spent on each day. `with_models` is slower. Raises SessionError."""
    indexed = cache(partial(indexed_work_directories, home))
    by_session = survey(partial(_of_session, period, with_models), session_paths(home, observer), observer)
    spent = [(each, each.cwd or indexed().get(each.session_id)) for each in chain.from_iterable(by_session)]
    projects = common_spellings(cwd for _, cwd in spent if cwd)
    yield from (each._replace(cwd=cwd, project=cwd and projects[cwd]) for each, cwd in spent)


def _of_session(
    period: Period, with_models: bool, source: SessionSource, on_trouble: OnTrouble
) -> list[Spending]:
    stored = read_stored_state(source.files)
    if stored is None and any(map(source.files.stat, STATE_FILES)):
        on_trouble("its state.json cannot be read")
    state = describe(stored, {})
    clues = MODEL_CLUES if with_models else USAGE_CLUES
    journals = (
        _own_records(source, each, clues, on_trouble) for each in agents_with_journals(source, on_trouble)
    )
    may_add_up = partial(_is_within_one_day, period)
    if with_models:
        from transcript.history.model_charges import named_charges

        charges = named_charges(journals, may_add_up)
    else:
        charges = [each for batches in journals for each in charges_since_fork(batches, may_add_up)]
    title = state.title or state.last_prompt
    return [
        Spending(source.session_id, source.files.directory, title, state.cwd, day, model, usage, requests)
        for (day, model), (usage, requests) in _by_day_and_model(charges, period).items()
        if any(usage)
    ]


def _own_records(
    source: SessionSource, agent_id: str, clues: Sequence[bytes], on_trouble: OnTrouble
) -> Iterator[list[Json]]:
    """Yield the agent's records that have one of the clues, in batches."""
    path = source.journal(agent_id)
    damage: list[bool] = []
    on_damage = partial(damage.append, True)
    batches = (records_with(each, clues, on_damage) for each in checked_blocks(source.files, path, on_damage))
    naming = (each for block in blocks(source.files, path) for each in records_with(block, AGENT_CLUES))
    try:
        yield from own_records(batches, agent_id, naming)
    except OSError as error:
        on_trouble(f"cannot read {path}: {error.strerror}")
    if damage:
        on_trouble(f"{path} is damaged, so tokens may be missing; see `kimi-vis check`")


def _is_within_one_day(period: Period, first: int, last: int) -> bool:
    _, _, day_end = _day_around(first)
    return last < day_end and period.has(first) and period.has(last)


def _by_day_and_model(
    charges: Iterable[Charge], period: Period
) -> dict[tuple[date | None, str], tuple[Usage, int]]:
    """Return the tokens and the number of requests."""
    groups: dict[tuple[date | None, str], list[tuple[Usage, int]]] = {}
    day, start, end = None, 0, 0
    for time, model, usage, requests in charges:
        if not period.has(time):
            continue
        if not start <= time < end:
            day, start, end = _day_around(time)
        groups.setdefault((day, model), []).append((usage, requests))
    return {
        key: (total_usage(usage for usage, _ in group), sum(requests for _, requests in group))
        for key, group in groups.items()
    }


def _day_around(time: int) -> tuple[date | None, int, int]:
    try:
        day = date.fromtimestamp(time / 1000)
        return (day, start_of(day), start_of(day + timedelta(1))) if time else (None, 0, 1)
    except (OverflowError, OSError, ValueError):  # Windows knows no zone for a year past 3000
        return None, 0, 1
