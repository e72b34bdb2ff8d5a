"""`kimi-vis trace`: in which requests a text was."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from vis.features.search.query import Query
from vis.features.why.rows import trace_rows
from vis.features.why.trace import places_elsewhere, trace_agent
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
    traces = [trace_agent(scene, query) for scene in open_all_agents(session)]
    stays = [stay for trace in traces for stay in trace.stays]
    elsewhere = [] if stays else places_elsewhere(session, query, traces)
    with suppress(ReaderGone):
        if as_json:
            places = [place._asdict() for place in elsewhere]
            print_json({"text": text, "stays": [stay.to_json() for stay in stays], "elsewhere": places})
        else:
            print_rows(trace_rows(traces, elsewhere))
    sys.exit(0 if stays else 1)
