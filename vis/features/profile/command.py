"""`kimi-vis profile`: what each part of the context cost."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import click

from vis.features.profile.as_json import profile_json
from vis.features.profile.model import session_profile
from vis.features.profile.rows import ProfileRows
from vis.features.profile.tree import collapsed_stacks
from vis.kit import options
from vis.kit.opening import open_all_agents, open_session
from vis.kit.output import print_json, print_rows, warn, write
from vis.kit.progress import ProgressLine
from vis.session import collector
from vis.session.spending.money import read_prices


@click.command("profile", short_help="Print what each part of the context cost, and what would save tokens.")
@options.optional_session
@options.since
@options.until
@options.project
@click.option("--collapsed", is_flag=True, help="Print stacks for speedscope and other flame-graph tools.")
@options.as_json
@options.home
def command(
    spec: str | None,
    since: int | None,
    until: int | None,
    project: str | None,
    collapsed: bool,
    as_json: bool,
    home: Path,
) -> None:
    """Share the input tokens among the messages and tools that the requests carried.

    Without SESSION, add up all sessions.
    """
    if collapsed and as_json:
        raise click.UsageError("give --collapsed or --json, not both")
    if spec is not None and project:
        raise click.UsageError("give SESSION or --project, not both")
    period, prices = options.period(since, until), read_prices()
    shorten: Callable[[str], str] = str
    if spec is not None:
        session = open_session(spec, home)
        profile, shorten = session_profile(open_all_agents(session), period), cache(session.shorten_path)
    else:
        from vis.features.profile.home import home_profile

        collector.resume()  # each session's tree is garbage once it is profiled
        with ProgressLine() as progress:
            profile = home_profile(home, period, project, progress.observer)
    profile = profile.with_prices(prices)
    if as_json:
        print_json(profile_json(profile))
    elif not profile.input_tokens:
        is_narrowed = project or since is not None or until is not None
        where = home if spec is None else "this session"
        warn(
            f"no input tokens in {where} match" if is_narrowed else f"no input tokens are recorded in {where}"
        )
    elif collapsed:
        write(f"{line}\n".encode() for line in collapsed_stacks(profile.items, shorten))
    else:
        print_rows(ProfileRows(profile, shorten).all())
