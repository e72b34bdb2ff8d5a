"""The arguments and options that commands share."""

import time
from pathlib import Path

import click

from vis.disk.home import complete_session_ids, find_home
from vis.disk.survey.period import Period, parse_moment


def complete_session(ctx: click.Context, param: click.Parameter | None, incomplete: str) -> list[str]:
    return complete_session_ids(ctx.params.get("home") or find_home(None), incomplete)


def _moment(text: str, *, is_end: bool = False) -> int:
    return parse_moment(text, time.time_ns() // 1_000_000, is_end=is_end)


def _end(text: str) -> int:
    return _moment(text, is_end=True)


def period(since: int | None, until: int | None) -> Period:
    if since is not None and until is not None and since >= until:
        raise click.UsageError("--since must be before --until")
    return Period(since, until)


session = click.argument("spec", metavar="SESSION", shell_complete=complete_session)
optional_session = click.argument(
    "spec", metavar="[SESSION]", required=False, shell_complete=complete_session
)
home = click.option(
    "--home",
    type=click.Path(path_type=Path),
    callback=lambda ctx, param, value: find_home(value),
    help="Kimi Code's home.  [default: $KIMI_CODE_HOME, else ~/.kimi-code]",
)
agent = click.option("--agent", metavar="ID", help="The agent.  [default: main]")
branch = click.option("--branch", metavar="NAME", help="The branch.  [default: the active one]")
at = click.option("--at", metavar="WHERE", help="A step such as t4.2, or a line of the journal.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
since = click.option(
    "--since", metavar="WHEN", type=_moment, help="From a date (2027-01-02, today) or an age (12h, 7d) on."
)
until = click.option("--until", metavar="WHEN", type=_end, help="Up to the end of a date, or up to an age.")
