"""`kimi-vis trace`: in which requests a text was."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from vis.features.search.query import Query
from vis.features.why.trace import trace_session
from vis.features.why.trace_rows import trace_rows
from vis.kit import options
from vis.kit.opening import open_all_agents, open_session
from vis.kit.output import ReaderGone, print_json, print_rows


@click.command("trace", short_help="Print in which requests a text was.")
@click.argument("text")
@options.session
@options.as_json
@options.home
def command(text: str, spec: str, home: Path, as_json: bool) -> None:
    """Print when TEXT was in what the model was sent, for every agent and branch, and why it left.

    Case matters only if TEXT has a capital. The exit status is 1 if no request had it.
    """
    query, session = Query(text), open_session(spec, home)
    trace = trace_session(session, open_all_agents(session), query)
    with suppress(ReaderGone):
        if as_json:
            print_json(trace.to_json(text))
        else:
            print_rows(each.row for each in trace_rows(trace))
    sys.exit(0 if trace.stays else 1)
