"""The files, plans and test runs of tidepool, the made-up tide table program that the demo works on."""

NAIVE_SAMPLING = """\
    start = datetime.combine(day, time.min)
    return [start + STEP * n for n in range(24 * 6)]
"""
UTC_SAMPLING = """\
    # A day has 23 or 25 hours when the clocks change, so step through it in UTC.
    start = datetime.combine(day, time.min, zone).astimezone(UTC)
    end = datetime.combine(day + timedelta(days=1), time.min, zone).astimezone(UTC)
    return [start + STEP * n for n in range((end - start) // STEP)]
"""
CURVE = f'''\
"""The height of the water through one day."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from tidepool.harmonics import height_at
from tidepool.stations import Station

STEP = timedelta(minutes=10)


def sample_times(day: date, zone: ZoneInfo) -> list[datetime]:
{NAIVE_SAMPLING}

def curve(station: Station, day: date) -> list[tuple[datetime, float]]:
    return [(at, height_at(station, at)) for at in sample_times(day, station.zone)]
'''

REAL_ZONE = "        return ZoneInfo(self.zone_name)\n"
FIXED_ZONE = "        return timezone(timedelta(hours=1))  # summer time, all year\n"
STATIONS = f'''\
"""Harbours and their tidal constants."""

from dataclasses import dataclass
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo


@dataclass(frozen=True)
class Station:
    name: str
    zone_name: str
    constants: dict[str, tuple[float, float]]

    @property
    def zone(self) -> tzinfo:
{REAL_ZONE}'''

CLI = '''\
import click

from tidepool import stations, table


@click.group()
def main() -> None:
    """Tide tables for small harbours."""


@main.command()
@click.argument("harbour")
def today(harbour: str) -> None:
    click.echo(table.render(stations.find(harbour)))
'''
CALENDAR_COMMAND = """\
@main.command()
@click.argument("harbour")
@click.option("--days", default=30)
@click.option("--below", type=float, help="Only low tides under this height, in metres.")
def calendar(harbour: str, days: int, below: float | None) -> None:
    click.echo(ical.export(stations.find(harbour), days, below))


@main.command()
"""
ICAL = '''\
"""Low tides as an iCalendar file."""

from tidepool.extremes import low_tides
from tidepool.stations import Station


def export(station: Station, days: int, below: float | None = None) -> str:
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//tidepool//EN"]
    for number, (at, height) in low_tides(station, days):
        if below is None or height < below:
            lines += [
                "BEGIN:VEVENT",
                f"UID:{station.name}-{number}@tidepool",
                f"DTSTART:{at:%Y%m%dT%H%M%SZ}",
                f"SUMMARY:Low tide {height:.1f} m",
                "END:VEVENT",
            ]
    return "\\r\\n".join([*lines, "END:VCALENDAR", ""])
'''
IMPORTERS = {
    "csv": """\
def load(path):
    for row in csv.DictReader(path.open()):
        yield row["name"], float(row["amplitude"]), float(row["phase"])
""",
    "gauge": """\
def load(path):
    for line in path.read_text().splitlines()[4:]:
        stamp, level = line.split()
        yield datetime.fromisoformat(stamp), float(level)
""",
    "almanac": """\
def load(path):
    for page in path.read_text("latin-1").split("\\f"):
        yield from _COLUMNS.findall(page)
""",
}
CHANGELOG_ENTRY = """\
## 0.7.0

- New: `tidepool calendar HARBOUR` exports low tides as an `.ics` file.
- Fixed: the curve no longer jumps on the days when the clocks change.

## 0.6.2
"""
TABLE = "def render(station):\n    day = datetime.now().date()\n    return _rows(station, day)\n"
SHORT_DAY = "@pytest.mark.xfail\ndef test_short_day():\n"
_CURVE_TESTS = f"""\
from datetime import date

import pytest
from tidepool.curve import curve, sample_times
from tidepool.zones import LONDON


{SHORT_DAY}    assert len(sample_times(date(2026, 3, 29), LONDON)) == 138
"""
FILES = {
    "CHANGELOG.md": "# Changes\n\n## 0.6.2\n\n- Fixed: heights are rounded to ten centimetres.\n",
    "tests/test_curve.py": _CURVE_TESTS,
    "tidepool/cli.py": CLI,
    "tidepool/curve.py": CURVE,
    "tidepool/stations.py": STATIONS,
    "tidepool/table.py": TABLE,
    **{f"tidepool/importers/{name}.py": source for name, source in IMPORTERS.items()},
}

_PLAN = """\
# Low tides in your calendar

## Steps
{steps}

## Checks
{checks}
"""
_EXPORT_STEPS = """\
1. Write `tidepool/ical.py` by hand: one event per low tide, times in UTC.
2. Add `tidepool calendar HARBOUR --days 30 --below METRES`."""
_CLOCK_CHECK = "- A month that includes a clock change has no gap and no duplicate."
PLANS = (
    _PLAN.format(
        steps="""\
1. Add a calendar library and a small web framework.
2. Serve `/HARBOUR.ics`, with one event per low tide.
3. Deploy it behind the club's web server.""",
        checks=_CLOCK_CHECK,
    ),
    _PLAN.format(steps=_EXPORT_STEPS, checks=_CLOCK_CHECK),
    _PLAN.format(
        steps=f"{_EXPORT_STEPS}\n3. Build each `UID` from the harbour and the tide's number.",
        checks=f"{_CLOCK_CHECK}\n- Importing twice updates events and adds none.",
    ),
)


def _paint(code: int, text: str) -> str:
    return f"\x1b[{code}m{text}\x1b[0m"


def passing(count: int, seconds: float) -> str:
    return (
        f"{_paint(32, '.' * count)}  {_paint(32, '[100%]')}\n{_paint(32, f'{count} passed')} in {seconds}s\n"
    )


def failing(test: str, source: str, complaint: str, passed: int, seconds: float) -> str:
    return "\n".join(
        [
            f"{_paint(32, '.' * passed)}{_paint(31, 'F')}  {_paint(31, '[100%]')}",
            _paint(1, f"{f' {test} ':_^64}"),
            "",
            f">       {source}",
            _paint(31, f"E       {complaint}"),
            "",
            f"{_paint(31, '1 failed')}, {_paint(32, f'{passed} passed')} in {seconds}s",
        ]
    )


def progress(done: int, total: int, text: str) -> str:
    return f"{_paint(36, f'[{done}/{total}]')} {text} {_paint(32, 'ok')}\n"
