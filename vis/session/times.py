"""A time as the user types it, such as `14:32` or `2027-01-02 14:32:05`."""

import re
from datetime import UTC, datetime, timedelta
from datetime import time as time_of_day
from typing import NamedTuple

from transcript.history.tree import Tree
from vis.disk.errors import SessionError

_TIME = re.compile(r"(?:(\d{4}-\d\d-\d\d)[ T])?(\d\d?):(\d\d(:\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?", re.ASCII)


class TypedTime(NamedTuple):
    """The first and the last millisecond of the minute or second that was named."""

    first: int
    last: int


def moment_named(tree: Tree, text: str) -> TypedTime | None:
    """Parse a time, or return None if the text is not one. With no date, use the last day that reaches it."""
    if not (found := _TIME.fullmatch(text)):
        return None
    day, hour, rest, seconds, zone = found.groups()
    turns = tree.turns.values
    start = next((turn.time for turn in turns if turn.time), 0)
    if not start:
        raise SessionError(f"{text}: this journal has no turn with a time")
    try:
        clock = time_of_day.fromisoformat(f"{hour:0>2}:{rest}{zone or ''}")
        end = datetime.fromtimestamp(tree.last_time / 1000, clock.tzinfo)
        named = datetime.combine(datetime.fromisoformat(day) if day else end, clock)
        if not day and named > end and _ms(named - timedelta(days=1)) + 60_000 > start:
            named -= timedelta(days=1)
        moment = TypedTime(_ms(named), _ms(named) + (0 if "." in rest else 999 if seconds else 59_999))
        began = datetime.fromtimestamp(start / 1000, UTC).astimezone(clock.tzinfo)
    except (ValueError, OverflowError, OSError) as error:
        raise SessionError(f"{text} is not a valid time: {error}") from None
    if moment.last < start or (not day and moment.first > tree.last_time):
        span = f"{began:%Y-%m-%d %H:%M:%S} to {end:%Y-%m-%d %H:%M:%S}"
        raise SessionError(f"{text} is outside this agent's turns, which run from {span}")
    return moment


def _ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
