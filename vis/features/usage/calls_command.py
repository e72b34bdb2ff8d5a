"""`kimi-vis calls`: every tool call, one a line."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from transcript.values import Json
from vis.disk.home import short_id
from vis.disk.state import epoch_ms
from vis.features.usage.calls import CallFilter, calls_in_home, calls_in_session
from vis.kit import options
from vis.kit.opening import open_session
from vis.kit.output import json_bytes, print_blocks, print_rows, warn, write
from vis.kit.progress import ProgressLine
from vis.render import figures
from vis.session import collector

if TYPE_CHECKING:
    from vis.render.row import Row


@click.command("calls", short_help="Print every tool call, of one session or of all.")
@options.optional_session
@click.option("--tool", "tools", metavar="NAME", multiple=True, help="Only this tool. May be repeated.")
@click.option("--failed", is_flag=True, help="Only the calls that ended in an error.")
@click.option("--turn", metavar="N|A..B|A..", help="Only these main turns, with their subagents.")
@click.option("--output", is_flag=True, help="Print each call's whole result too.")
@options.since
@options.until
@options.as_json
@options.home
def command(
    spec: str | None,
    tools: tuple[str, ...],
    failed: bool,
    turn: str | None,
    output: bool,
    since: int | None,
    until: int | None,
    as_json: bool,
    home: Path,
) -> None:
    """Print the tool calls of every agent and branch, one a line.

    Without SESSION, those of all sessions, oldest first; a call that a fork inherited is then printed once.
    """
    if turn is not None and spec is None:
        raise click.UsageError("--turn needs SESSION or -c")
    wanted = CallFilter(frozenset(map(str.lower, tools)), failed, options.period(since, until), turn, output)
    if spec is not None:
        session = open_session(spec, home)
        session.present(session.source.agent, readable=True)
        _print(calls_in_session(session, wanted, warn), as_json=as_json, with_session=False)
        return
    collector.resume()  # each session's tree is garbage once its calls are printed
    with ProgressLine() as progress:
        for calls in calls_in_home(home, wanted, progress.observer):
            progress.clear()
            _print(calls, as_json=as_json, with_session=True)


def _print(calls: Iterable[Json], *, as_json: bool, with_session: bool) -> None:
    if as_json:
        write(json_bytes(call) + b"\n" for call in calls)
        return
    from vis.render.blocks import Passage

    for has_output, some in groupby(calls, lambda call: bool(call.get("output"))):
        if not has_output:
            print_rows(_row(call, with_session=with_session) for call in some)
            continue
        for call in some:
            print_rows([_row(call, with_session=with_session)])
            print_blocks([Passage("output", call["output"])], 4)


def _row(call: Json, *, with_session: bool) -> "Row":
    from vis.entries.entry_rows import HIDDEN_STATES
    from vis.render.row import BAD, BRANCH, NAME, WARN, Row, muted, state_mark

    time = figures.clock(epoch_ms(call["time"]) or 0, date=True)
    session = f"{short_id(call['session_id'])} " if with_session else ""
    place = f"{session}{call['agent_id']} {call['step_id']}"
    hidden = HIDDEN_STATES.get(call["hidden_outcome"], "")
    return Row(
        [
            muted(f"{time[:16]:<16} "),
            (f"{place:<{len(session) + 13}} ", NAME),
            state_mark(hidden or call["state"]),
            (f" {call['tool']} ", "bold"),
            call["subject"],
            (f"  {call['error']}" if call["error"] else "", BAD),
        ],
        [
            (hidden, state_mark(hidden)[1]),
            ("rewritten by a hook" if call["asked"] else "", WARN),
            ("undone" if call["undone"] else "", BRANCH),
            muted("inherited" if call["inherited"] else ""),
            muted("" if call["duration_ms"] is None else figures.duration(call["duration_ms"])),
        ],
    )
