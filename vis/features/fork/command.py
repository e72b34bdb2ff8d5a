"""`kimi-vis fork`: writes a new session that continues from any branch, turn or step."""

from pathlib import Path

import click

from vis.disk.errors import SessionError
from vis.disk.locate import MAIN
from vis.features.fork.plan import ForkPlan
from vis.features.fork.report import cautions, plan_blocks, rollback_command
from vis.features.fork.write import write_fork
from vis.kit import options
from vis.kit.opening import open_session
from vis.kit.output import print_blocks, print_json, warn, write
from vis.render.sanitise import one_line
from vis.session.resolve import resolve


@click.command("fork", short_help="Write a new session that continues from a branch or a turn.")
@options.session
@options.branch
@options.at
@click.option(
    "--cwd",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The directory that it works in.  [default: that of SESSION, or the current one if SESSION is from "
    "outside the home]",
)
@options.as_json
@options.home
def command(
    spec: str, home: Path, branch: str | None, at: str | None, cwd: Path | None, as_json: bool
) -> None:
    """Write a new session that Kimi Code resumes from the chosen point. SESSION is not changed.

    At a turn, it continues after that turn. At a step, it continues from before that step's reply.
    """
    session = open_session(spec, home, assume_running=True)
    if session.source.agent != MAIN:
        raise SessionError(
            f"a fork must start from main, not {session.source.agent}; name the session's folder"
        )
    now = session.present(MAIN, readable=True)
    if cwd is None and not session.source.is_in(home):
        cwd = Path()
    plan = ForkPlan(session, resolve(now, branch, at, before_reply=True), home, cwd)
    if trouble := write_fork(plan):
        warn(trouble)
    destination = plan.destination
    if as_json:
        made = {"id": destination.session_id, "path": str(destination.path), "resume": destination.resume}
        print_json(made | {"notes": cautions(plan), "rollback": rollback_command(plan) or None})
        return
    print_blocks(plan_blocks(plan))
    write([f"\nResume it with:\n  {one_line(destination.resume)}\n".encode()])
