"""The arguments and options that commands share."""

import re
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import click

from vis.disk.home import complete_session_ids, find_home
from vis.disk.survey.period import Period, parse_moment

F = TypeVar("F", bound=Callable[..., Any])
_TURNS = re.compile(r"(?:t?([0-9]{1,9}))?(\.\.|-)?(?:t?([0-9]{1,9}))?")


def complete_session(ctx: click.Context, param: click.Parameter | None, incomplete: str) -> list[str]:
    return complete_session_ids(ctx.params.get("home") or find_home(None), incomplete)


def _moment(text: str, *, is_end: bool = False) -> int:
    return parse_moment(text, time.time_ns() // 1_000_000, is_end=is_end)


def _end(text: str) -> int:
    return _moment(text, is_end=True)


def parse_turns(text: str) -> tuple[int, int]:
    """Parse `4`, `t2..t5`, `2..` or `..5`. Raises ValueError."""
    found = _TURNS.fullmatch(text)
    if not found or not (found[1] or found[3]) or (found[3] and not found[2]):
        raise ValueError(f"{text} is not a turn or a range of turns, such as 4 or 2..5")
    first = int(found[1] or 0)
    return first, int(found[3] or sys.maxsize) if found[2] else first


def period(since: int | None, until: int | None) -> Period:
    if since is not None and until is not None and since >= until:
        raise click.UsageError("--since must be before --until")
    return Period(since, until)


class _SessionArgument(click.Argument):
    """The SESSION argument. With `-c` it is the newest session, and the given values move one place right."""

    def handle_parse_result(
        self, ctx: click.Context, opts: Mapping[str, Any], args: list[str]
    ) -> tuple[Any, list[str]]:
        if opts.get("newest") is True and not ctx.resilient_parsing:
            from vis.disk.summaries import newest_in

            names = [each.name for each in ctx.command.params if isinstance(each, click.Argument)]
            names = names[names.index(self.name) :]
            *given, left_over = (opts.get(name or "") for name in names)
            if any(each.nargs < 0 for each in ctx.command.params):  # the last takes any number of values
                values = (given[-1], *(left_over if isinstance(left_over, tuple) else ()))
                given[-1] = tuple(each for each in values if isinstance(each, str))
            elif isinstance(left_over, str):
                raise click.UsageError("give SESSION or -c, not both")
            named_home = Path(opts["home"]) if isinstance(opts.get("home"), str) else None
            newest = newest_in(find_home(named_home), Path.cwd()).path
            cast("dict[Any, Any]", opts).update(zip(names, [newest, *given], strict=True))
        return super().handle_parse_result(ctx, opts, args)


def _session(metavar: str, *, required: bool) -> Callable[[F], F]:
    argument = click.argument(
        "spec", cls=_SessionArgument, metavar=metavar, required=required, shell_complete=complete_session
    )
    about = "In place of SESSION: the newest session of this directory."
    newest = click.option("-c", "--continue", "newest", is_flag=True, expose_value=False, help=about)
    return lambda command: argument(newest(command))


session = _session("SESSION", required=True)
optional_session = _session("[SESSION]", required=False)
home = click.option(
    "--home",
    type=click.Path(path_type=Path),
    callback=lambda ctx, param, value: find_home(value),
    help="Kimi Code's home.  [default: $KIMI_CODE_HOME, else ~/.kimi-code]",
)
agent = click.option("--agent", metavar="ID", help="The agent.  [default: main]")
branch = click.option("--branch", metavar="NAME", help="The branch.  [default: the active one]")
at = click.option("--at", metavar="WHERE", help="A step (t4.2), a line of the journal, or a time (14:32).")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
since = click.option(
    "--since", metavar="WHEN", type=_moment, help="From a date (2027-01-02, today) or an age (12h, 7d) on."
)
until = click.option("--until", metavar="WHEN", type=_end, help="Up to the end of a date, or up to an age.")
project = click.option(
    "--project", metavar="DIR", help="Only the sessions of this directory, by path or name."
)
