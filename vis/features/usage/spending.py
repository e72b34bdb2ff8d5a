"""What each session spent on each day, read from its usage records alone."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import cache, partial
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from transcript.paths import common_spellings
from transcript.usage import Usage, total_usage, usage_of_records
from transcript.values import Json, as_text, as_time
from vis.disk.home import indexed_work_directories
from vis.disk.locate import SessionSource
from vis.disk.state import STATE_FILES, describe, read_stored_state
from vis.disk.survey.period import Period, start_of
from vis.disk.survey.run import Observer, OnTrouble, agents_with_journals, session_paths, survey
from vis.disk.survey.skim import blocks, checked_blocks, records_with

_CLUES = (b'"usage.record"', b'"forked"')
_NAMING_CLUES = (b'"llm.request"', b'"step.end"')

Charge = tuple[int, str, Usage]
"""The time, model and tokens of a request, or of several on one day."""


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
    project: str | None = None
    """`cwd`, in the one spelling that all sessions of that directory share."""


def spending_in(home: Path, period: Period, observer: Observer, *, with_models: bool) -> Iterator[Spending]:
    """Models take twice as long, since other records tell what an alias stands for. Raises SessionError."""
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
    clues = _CLUES + _NAMING_CLUES if with_models else _CLUES
    journals = (
        _own_records(source, each, clues, on_trouble) for each in agents_with_journals(source, on_trouble)
    )
    if with_models:
        from vis.features.usage.models import named_charges

        charges = [each for each in named_charges(map(chain.from_iterable, journals)) if period.has(each[0])]
    else:
        charges = [each for batches in journals for each in _charges(batches, period)]
    title = state.title or state.last_prompt
    return [
        Spending(source.session_id, source.files.directory, title, state.cwd, day, model, usage)
        for (day, model), usages in _by_day_and_model(charges).items()
        if any(usage := total_usage(usages))
    ]


def _own_records(
    source: SessionSource, agent_id: str, clues: Sequence[bytes], on_trouble: OnTrouble
) -> Iterator[list[Json]]:
    """In batches. As in the fold, a journal's own are those of its agent and of the first that it names."""
    path = source.journal(agent_id)
    damage: list[bool] = []
    on_damage = partial(damage.append, True)
    first_named = ""
    try:
        for block in checked_blocks(source.files, path, on_damage):
            records = records_with(block, clues, on_damage)
            if [record.get("agentId", agent_id) for record in records] != [agent_id] * len(records):
                first_named = first_named or _first_named_agent(source, path)
                records = [
                    each for each in records if as_text(each.get("agentId")) in ("", agent_id, first_named)
                ]
            yield records
    except OSError as error:
        on_trouble(f"cannot read {path}: {error.strerror}")
    if damage:
        on_trouble(f"{path} is damaged, so tokens may be missing; see `kimi-vis check`")


def _first_named_agent(source: SessionSource, path: str) -> str:
    records = (each for block in blocks(source.files, path) for each in records_with(block, [b'"agentId"']))
    return next(filter(None, (as_text(record.get("agentId")) for record in records)), "")


def _charges(batches: Iterable[list[Json]], period: Period) -> list[Charge]:
    charges: list[Charge] = []
    for records in batches:
        for kind, run in groupby(records, itemgetter("type")):
            if kind == "usage.record":
                charges += _added_up(list(run), period)
            elif kind == "forked":
                charges.clear()
    return charges


def _added_up(records: list[Json], period: Period) -> list[Charge]:
    """One charge for all, where they share a day in the period. Otherwise each half is tried."""
    times: list[Any] = [record.get("time") for record in records]
    first, last = (min(times), max(times)) if set(map(type, times)) == {int} else (0, 0)
    if len(records) == 1:
        first = as_time(times[0])
    elif not (as_time(first) and last < _day_around(first)[2] and period.has(first) and period.has(last)):
        half = len(records) // 2
        return _added_up(records[:half], period) + _added_up(records[half:], period)
    return [(first, "", usage_of_records(records))] if period.has(first) else []


def _by_day_and_model(charges: Iterable[Charge]) -> dict[tuple[date | None, str], list[Usage]]:
    usages: dict[tuple[date | None, str], list[Usage]] = {}
    day, start, end = None, 0, 0
    for time, model, usage in charges:
        if not start <= time < end:
            day, start, end = _day_around(time)
        usages.setdefault((day, model), []).append(usage)
    return usages


def _day_around(time: int) -> tuple[date | None, int, int]:
    try:
        day = date.fromtimestamp(time / 1000)
        return (day, start_of(day), start_of(day + timedelta(1))) if time else (None, 0, 1)
    except (OverflowError, OSError, ValueError):  # Windows knows no zone for a year past 3000
        return None, 0, 1
