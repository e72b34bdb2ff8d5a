"""The profile of all sessions of a home."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from vis.disk.locate import SessionSource
from vis.disk.summaries import HomeScan
from vis.disk.survey.period import Period
from vis.disk.survey.run import Observer, OnTrouble, survey
from vis.features.profile.charges import total_charges
from vis.features.profile.model import Item, Profile, joined_profile, session_profile
from vis.features.profile.savings import is_huge_result
from vis.session.session import Session


def home_profile(home: Path, period: Period, project: str | None, observer: Observer) -> Profile:
    """Its items stand for many messages each, and have no agent or line. Raises SessionError."""
    listing = HomeScan(home)
    for trouble in listing.troubles:
        observer.on_trouble(trouble)
    entries = listing.matching(period.since, project)
    total = joined_profile(survey(partial(_profile_of, period), [entry.path for entry in entries], observer))
    total.items = _merged(total.items)
    return total


def _profile_of(period: Period, source: SessionSource, on_trouble: OnTrouble) -> Profile:
    session = Session(source)
    profile = session_profile(session.load_all(), period)
    for agent in session.agents.values():
        if agent.trouble:
            on_trouble(agent.trouble)
        elif any(flaw.severity == "error" for flaw in agent.journal.fold.tree.flaws.values):
            on_trouble(f"{agent.journal.relative} is damaged, so tokens may be missing; see `kimi-vis check`")
    for item in profile.items:
        item.subject = session.shorten_path(item.subject) if is_huge_result(item) else ""
    profile.items = _merged(profile.items)
    return profile


def _merged(items: Iterable[Item]) -> list[Item]:
    """One item for each kind, name and subject. `tokens` and `requests` are those of the largest."""
    groups: dict[tuple[str, str, str, bool], list[Item]] = {}
    for item in items:
        groups.setdefault((item.kind, item.name, item.subject, item.is_repeat), []).append(item)
    return [
        replace(
            max(group, key=lambda item: item.tokens),
            agent_id="",
            line=0,
            call_id="",
            measured=False,
        ).charged(total_charges(item.charges for item in group))
        for group in groups.values()
    ]
