"""A range of time, and parsing its ends as people write them."""

import re
from datetime import date, datetime, timedelta
from typing import NamedTuple

_AGE = re.compile(r"([0-9]{1,6})([mhdw])")
_UNIT_MS = {"m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_DAYS_AGO = {"today": 0, "yesterday": 1}


class Period(NamedTuple):
    """Epoch ms: from `since` on, and before `until`. None leaves that end open."""

    since: int | None = None
    until: int | None = None

    def has(self, time: int) -> bool:
        """Whether a time is in the period. An unknown time (0) is only in the period that has no limits."""
        if self.since is not None and (not time or time < self.since):
            return False
        return self.until is None or 0 < time < self.until


def parse_moment(text: str, now: int, *, is_end: bool = False) -> int:
    """An age, a local date or a time in epoch ms. A date that `is_end` counts whole. Raises ValueError."""
    if age := _AGE.fullmatch(text):
        return now - int(age[1]) * _UNIT_MS[age[2]]
    try:
        if text in _DAYS_AGO:
            day = date.fromtimestamp(now / 1000) - timedelta(_DAYS_AGO[text])
        elif ":" in text:
            return round(datetime.fromisoformat(text).timestamp() * 1000)
        else:
            day = datetime.strptime(text, "%Y-%m-%d").date()
        return start_of(day + timedelta(is_end))
    except (ValueError, OverflowError, OSError):
        forms = "a date (2027-01-02, today), a time (2027-01-02T14:30) or an age (30m, 12h, 7d, 2w)"
        raise ValueError(f"'{text}' is not {forms}") from None


def start_of(day: date) -> int:
    """Local midnight, in epoch ms."""
    return round(datetime(day.year, day.month, day.day).timestamp() * 1000)
