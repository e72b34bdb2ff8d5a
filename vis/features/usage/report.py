"""Spending added up by day, week, month, project, model or session."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from transcript.usage import Usage, total_by_model, total_usage
from transcript.values import Json
from vis.features.usage.spending import Spending
from vis.session.spending.money import Money, Prices, money_json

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
    requests: int
    money: Money | None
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
            "requests": self.total.requests,
            "money": money_json(self.total.money),
        }

    def _row_json(self, group: UsageGroup) -> Json:
        row = {"key": group.key, "sessions": group.sessions, **_usage_json(group.usage)}
        row |= {"requests": group.requests, "money": money_json(group.money)}
        first = group.parts[0]
        return row | {"title": first.title, "cwd": first.cwd} if self.by == "session" else row


def spending_json(spending: Spending) -> Json:
    return {
        "session_id": spending.session_id,
        "cwd": spending.cwd,
        "day": KEYS["day"](spending),
        "model": spending.model,
        **_usage_json(spending.usage),
        "requests": spending.requests,
    }


def _usage_json(usage: Usage) -> Json:
    return {
        "usage": usage.to_json(),
        "estimated": usage.estimated.to_json(),
        "prediction_tokens": usage.prediction,
    }


def key_of(spending: Spending, by: str) -> str:
    return KEYS[by](spending) or UNKNOWN


def report(spending: Sequence[Spending], by: str, prices: Prices) -> Report:
    """With prices, the spending must have its models."""
    parts: dict[str, list[Spending]] = {}
    for each in spending:
        parts.setdefault(key_of(each, by), []).append(each)
    groups = [_group(key, parts[key], prices) for key in sorted(parts)]
    if by not in BY_TIME:
        groups.sort(key=lambda group: -group.usage.total)
    return Report(by, groups, _group("total", spending, prices))


def _group(key: str, parts: Sequence[Spending], prices: Prices) -> UsageGroup:
    by_model = total_by_model((each.model, each.usage) for each in parts)
    sessions, requests = len({each.path for each in parts}), sum(each.requests for each in parts)
    return UsageGroup(key, sessions, total_usage(by_model.values()), requests, prices.money(by_model), parts)
