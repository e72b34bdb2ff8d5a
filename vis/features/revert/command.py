"""`kimi-vis revert`: take the agent's edits back and keep everybody else's."""

from contextlib import suppress
from pathlib import Path

import click

from transcript.files.changes import AgentCall
from transcript.history.nodes import DELEGATING_TOOLS, WRITING_TOOLS, calls_of
from vis.disk.errors import SessionError
from vis.disk.locate import MAIN
from vis.features.files.origins import origin_of
from vis.features.files.scopes import named_changes
from vis.features.revert.backups import plan_restore
from vis.features.revert.plan import RevertPlan, is_among, plan_revert
from vis.features.revert.project import project_of
from vis.features.revert.report import detail_blocks, outcome_blocks, plan_json, summary
from vis.features.revert.targets import RevertTarget, call_selection
from vis.features.revert.write import remove_leftovers, restore_command, write_plan
from vis.kit import options
from vis.kit.opening import open_scene, open_session
from vis.kit.output import ReaderGone, print_blocks, print_json, warn
from vis.render.blocks import Block, note
from vis.render.row import Row
from vis.session.file_history import file_history
from vis.session.scene import Scene

_CALLS_NAMED = 6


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
    Give a PATH, a file or folder of the project, to revert only that.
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
        scene = open_scene(session, MAIN)
        project = project_of(scene, home, cwd)
        if call_id is None:
            selection = RevertTarget(
                "the chosen turns", named_changes(scene, scene, turn, None, after, undo, undone)
            )
        else:
            selection = call_selection(scene, *_named_call(scene, call_id, agent, line))
        names = [project.real_name(each, file_history(scene).names.of_path(each)) for each in paths]
        plan = plan_revert(scene, selection._replace(paths=names), project)
        for path, name in zip(paths, names, strict=True):
            if not any(is_among(each.name, [name]) for each in plan.files):
                raise SessionError(f"no chosen Write or Edit names '{path}'; paths start at {project.root}")
    _run(plan, write, as_json)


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
    else:
        say(
            note(
                f"Nothing was written. {summary(plan, '--write changes')}."
                if plan.changed
                else "Nothing to write.",
                "",
            )
        )
    if as_json:
        with suppress(ReaderGone):
            print_json(plan_json(plan, backup))
    raise click.exceptions.Exit(1 if plan.left_alone else 0)


def _named_call(scene: Scene, call_id: str, agent: str | None, line: int | None) -> AgentCall:
    """Find the call with this id. Some providers restart ids in each step, so it may be ambiguous."""
    named = [
        (journal, call)
        for journal in file_history(scene).roster.journals.values()
        if agent in (None, journal.agent_id)
        for call in calls_of(journal.view.tree.turns.until(journal.view.at))
        if call.id == call_id and call.line > journal.inherited and line in (None, call.line, call.call_line)
    ]
    found = [agent_call for agent_call in named if agent_call[1].name in (*WRITING_TOOLS, *DELEGATING_TOOLS)]
    if not named:
        raise SessionError(
            f"no call has the id '{call_id}'; `kimi-vis files --json` lists those of the edits"
        )
    if not found:
        raise SessionError(
            f"'{call_id}' is a call of {named[0][1].name}; only Write and Edit can be taken back"
        )
    if found[1:]:
        choices = [
            f"--agent {journal.agent_id} --line {call.call_line or call.line}"
            f" (t{origin_of(scene, journal, call).ordinal}, {call.name} {call.label})"
            for journal, call in found[-_CALLS_NAMED:]
        ]
        raise SessionError(
            f"{len(found):,} calls have the id '{call_id}'; add one such as: {'; '.join(choices)}"
        )
    return found[0]
