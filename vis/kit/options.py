"""The arguments and options that commands share."""

from pathlib import Path

import click

from vis.disk.home import complete_session_ids, find_home


def complete_session(ctx: click.Context, param: click.Parameter | None, incomplete: str) -> list[str]:
    return complete_session_ids(ctx.params.get("home") or find_home(None), incomplete)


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
