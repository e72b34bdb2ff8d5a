"""Formats counts, tokens, sizes and times for display."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from transcript.usage import Usage


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tokens(number: int) -> str:
    if number < 1000:
        return str(number)
    for limit, unit, suffix in ((999_500, 1e3, "k"), (999_500_000, 1e6, "M")):
        if number < limit:
            return f"{number / unit:.{int(number < 9.95 * unit)}f}{suffix}"
    return f"{number / 1e9:.1f}G"


def tokens_or_estimate(number: int, estimated: int) -> str:
    """A number of tokens, with `~` if any of them are estimated."""
    return f"~{tokens(number)}" if estimated else tokens(number)


def spent(usage: Usage) -> str:
    """A usage's tokens, with `~` if any of it is an estimate."""
    return tokens_or_estimate(usage.total, usage.is_estimate)


def split(usage: Usage) -> str:
    """A usage as new input, cached input and output. Most tokens are cached, so their sum says little."""
    new = tokens_or_estimate(usage.new_input, usage.estimated_input)
    output = tokens_or_estimate(usage.output, usage.estimated_output)
    return f"{new} new · {tokens(usage.cache_read)} cached · {output} out"


def cached(usage: Usage) -> str:
    """The cached share of one request. Estimated usage has none."""
    if usage.reported_input:
        return f"{share(usage.cache_share)} cached"
    return "estimated" if usage.is_estimate else ""


def speed(tokens_per_second: float | None) -> str:
    return f"{tokens_per_second:,.0f} tok/s" if tokens_per_second else ""


def size(number: int) -> str:
    short = tokens(number)
    return f"{short} B" if number < 1000 else f"{short[:-1]} {short[-1]}B"


def duration(ms: float) -> str:
    if ms < 999.5:
        return f"{max(ms, 0):.0f}ms"
    return f"{ms / 1000:.1f}s" if ms < 9950 else elapsed(ms + 500)


def elapsed(ms: float) -> str:
    """A duration without fractions of a second, for a running clock."""
    minutes, seconds = divmod(max(int(ms // 1000), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24}d"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def share(fraction: float) -> str:
    return f"{fraction:.0%}"


def clock(time: int, *, date: bool = False) -> str:
    """A time in the local time zone."""
    if not time:
        return ""
    moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=time)
    with suppress(OverflowError, OSError):  # Windows knows no zone for a year past 3000
        moment = moment.astimezone()
    return moment.strftime("%Y-%m-%d %H:%M:%S" if date else "%H:%M:%S")
