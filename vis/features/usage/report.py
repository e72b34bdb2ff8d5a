"""Spending added up by day, week, month, project, model or session."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from transcript.usage import Usage, total_usage
from transcript.values import Json
from vis.features.usage.spending import Spending

UNKNOWN = "unknown"

KEYS: dict[str, Callable[[Spending], str | None]] = {
    "day": lambda each: each.day.isoformat() if each.day else None,
    "week": lambda each: "{}-W{:02}".format(*each.day.isocalendar()) if each.day else None,
    "month": lambda each: each.day.isoformat()[:7] if each.day else None,
    "project": lambda each: each.project,
    "model": lambda each: each.model,
    "session": lambda each: each.session_id,
}
BY_TIME = ("day", "week", "month")


class UsageGroup(NamedTuple):
    key: str
    sessions: int
    usage: Usage
    parts: Sequence[Spending]


class Report(NamedTuple):
    by: str
    groups: list[UsageGroup]
    """Oldest first if grouped by time, and otherwise largest first."""
    total: UsageGroup

    def to_json(self) -> Json:
        return {
            "by": self.by,
            "rows": list(map(self._row_json, self.groups)),
            "total": self.total.usage.to_json(),
            "estimated": self.total.usage.estimated.to_json(),
            "prediction_tokens": self.total.usage.prediction,
            "sessions": self.total.sessions,
        }

    def _row_json(self, group: UsageGroup) -> Json:
        row = {"key": group.key, "sessions": group.sessions, **_usage_json(group.usage)}
        first = group.parts[0]
        return row | {"title": first.title, "cwd": first.cwd} if self.by == "session" else row


def spending_json(spending: Spending) -> Json:
    return {
        "session_id": spending.session_id,
        "cwd": spending.cwd,
        "day": KEYS["day"](spending),
        "model": spending.model,
        **_usage_json(spending.usage),
    }


def _usage_json(usage: Usage) -> Json:
    return {
        "usage": usage.to_json(),
        "estimated": usage.estimated.to_json(),
        "prediction_tokens": usage.prediction,
    }


def key_of(spending: Spending, by: str) -> str:
    return KEYS[by](spending) or UNKNOWN


def report(spending: Sequence[Spending], by: str) -> Report:
    parts: dict[str, list[Spending]] = {}
    for each in spending:
        parts.setdefault(key_of(each, by), []).append(each)
    groups = [_group(key, parts[key]) for key in sorted(parts)]
    if by not in BY_TIME:
        groups.sort(key=lambda group: -group.usage.total)
    return Report(by, groups, _group("total", spending))


def _group(key: str, parts: Sequence[Spending]) -> UsageGroup:
    return UsageGroup(
        key, len({each.path for each in parts}), total_usage(each.usage for each in parts), parts
    )
