"""`kimi-vis revert`: take the agent's edits back and keep everybody else's."""

from contextlib import suppress
from pathlib import Path

import click

from vis.disk.locate import MAIN
from vis.features.revert.backups import plan_restore
from vis.features.revert.plan import RevertPlan
from vis.features.revert.report import detail_blocks, outcome_blocks, plan_json, summary
from vis.features.revert.request import RevertRequest
from vis.features.revert.write import remove_leftovers, restore_command, write_plan
from vis.kit import options
from vis.kit.opening import open_scene, open_session
from vis.kit.output import ReaderGone, print_blocks, print_json, warn
from vis.render.blocks import Block, note
from vis.render.row import Row


@click.command("revert", short_help="Take edits back and keep your own. Only --write changes files.")
@options.optional_session
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--call", "call_id", metavar="ID", help="One Write or Edit, or all that one subagent call did.")
@click.option("--agent", metavar="ID", help="With --call: the agent that made it, if the id is repeated.")
@click.option("--line", type=int, metavar="N", help="With --call: its journal line, if the id is repeated.")
@click.option("--turn", metavar="N|A..B|A..", help="These main turns, with their subagents.")
@click.option("--after", metavar="WHERE", help="All that followed this step or line of main, on any branch.")
@click.option("--undo", metavar="NAME", help="What the undo that opened this branch removed.")
@click.option("--undone", is_flag=True, help="What any undo removed.")
@click.option(
    "--restore", metavar="BACKUP", help="In place of SESSION: undo the revert that saved this backup."
)
@click.option("--cwd", metavar="DIR", type=Path, help="The project's directory.  [default: that of SESSION]")
@click.option("--write", is_flag=True, help="Save a backup, then change the files.")
@options.as_json
@options.home
def command(
    spec: str | None,
    paths: tuple[str, ...],
    call_id: str | None,
    agent: str | None,
    line: int | None,
    turn: str | None,
    after: str | None,
    undo: str | None,
    undone: bool,
    restore: str | None,
    cwd: Path | None,
    write: bool,
    as_json: bool,
    home: Path,
) -> None:
    """Take the changes of Write and Edit out of the files as they are now. All other lines stay.

    Without --write it only shows what it would do. With --write it changes files in the project's directory,
    after saving them elsewhere. A file with a conflict is left alone, and the exit status is then 1.
    Give a PATH, a file or folder of the project, to revert only that. It starts at the current directory
    if that is in the project, or else at the top of the project.
    """
    if sum(each is not None for each in (call_id, turn, after, undo, undone or None, restore)) != 1:
        raise click.UsageError("choose one of --call, --turn, --after, --undo, --undone and --restore")
    if call_id is None and (agent, line) != (None, None):
        raise click.UsageError("--agent and --line go with --call")
    if (spec is None) == (restore is None):
        raise click.UsageError("give SESSION" if spec is None else "--restore takes no SESSION or PATH")
    if spec is None:
        plan = plan_restore(restore or "", home, cwd)
    else:
        session = open_session(spec, home)
        session.load_all()
        request = RevertRequest(call_id, agent, line, turn, after, undo, undone, paths)
        plan = request.plan(open_scene(session, MAIN), home, cwd, _current_directory())
    _run(plan, write, as_json)


def _current_directory() -> Path | None:
    try:
        return Path.cwd().resolve()
    except OSError:
        return None


def _run(plan: RevertPlan, write: bool, as_json: bool) -> None:
    def say(*blocks: Block) -> None:
        if not as_json:
            with suppress(ReaderGone):
                print_blocks(blocks)

    def announce(backup: Path) -> None:
        """Print the backup before the first file is replaced, so that it is on screen even after a kill."""
        say(note(f"Backup: {backup}", ""), note(f"To undo this: {restore_command(backup)}", ""))

    if not as_json:
        say(*outcome_blocks(plan), *detail_blocks(plan), Row([]))
    for caution in plan.cautions:
        warn(caution)
    if write:
        remove_leftovers(plan)
    backup = write_plan(plan, announce) if write and plan.changed else None
    if backup:
        say(note(f"{summary(plan, 'Changed')}.", ""))
    elif plan.changed:
        say(note(f"Nothing was written. {summary(plan, '--write changes')}.", ""))
    else:
        say(note("Nothing to write.", ""))
    if as_json:
        with suppress(ReaderGone):
            print_json(plan_json(plan, backup))
    raise click.exceptions.Exit(1 if plan.left_alone else 0)
