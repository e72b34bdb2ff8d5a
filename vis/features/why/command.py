"""`kimi-vis why`: where the model first saw the pieces of a call or reply."""

from pathlib import Path

import click

from vis.features.why.explanation import explain
from vis.features.why.rows import explanation_rows
from vis.features.why.subjects import named_subject
from vis.kit import options
from vis.kit.opening import open_all_agents, open_session
from vis.kit.output import print_json, print_rows, warn


@click.command("why", short_help="Print where the model first saw the pieces of a call or reply.")
@options.session
@click.option("--call", "call_id", metavar="ID", help="The call, by its id.")
@options.at
@options.agent
@options.branch
@options.as_json
@options.home
def command(
    spec: str,
    home: Path,
    call_id: str | None,
    at: str | None,
    agent: str | None,
    branch: str | None,
    as_json: bool,
) -> None:
    """Follow the paths, names and other telling pieces of a call or step back to where they were first seen.

    This shows what the model had read, not what made it act.
    """
    if (call_id is None) == (at is None):
        raise click.UsageError("give either --call or --at")
    session = open_session(spec, home)
    scenes = open_all_agents(session)
    explanation = explain(*named_subject(session, scenes, call_id, at, agent, branch, warn))
    if as_json:
        print_json(explanation.to_json())
    else:
        print_rows(explanation_rows(explanation))
