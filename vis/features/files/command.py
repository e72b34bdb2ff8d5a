"""`kimi-vis files`: the changes as a list or a patch, or one file with the author of each line."""

import sys
from pathlib import Path

import click

from transcript.files.changes import Changes, FileChange
from transcript.files.events import Moment
from transcript.history.nodes import Turn
from transcript.history.positions import find_node
from vis.disk.errors import SessionError
from vis.disk.locate import MAIN
from vis.entries.file_changes import coverage, missing_journals
from vis.entries.file_list import FileList, loss_blocks
from vis.features.files.as_json import changes_json, content_json
from vis.features.files.diff_blocks import change_blocks
from vis.features.files.file_rows import blame_rows, content_notes
from vis.features.files.origins import origin_of
from vis.features.files.patches import PatchOptions, print_patch
from vis.features.files.saving import STANDARD_OUTPUT, save_version
from vis.features.files.scopes import named_changes
from vis.kit import options
from vis.kit.opening import open_scene, open_session
from vis.kit.output import is_terminal, print_blocks, print_json, print_rows, stream_json, warn
from vis.render.blocks import Heading, note
from vis.render.row import Row, muted
from vis.render.sanitise import one_line
from vis.session.file_history import file_history, moment_of
from vis.session.scene import Scene


@click.command("files", short_help="Print what was changed in files, or one file with blame.")
@options.session
@click.argument("path", metavar="[PATH]", required=False)
@click.option("--turn", metavar="N|A..B|A..", help="Only these main turns, with their subagents.")
@click.option("--branch", metavar="NAME", help="Only the turns that ran while this branch was active.")
@click.option("--after", metavar="WHERE", help="Only what followed this step or line of main, on any branch.")
@click.option("--undo", metavar="NAME", help="Only what the undo that opened this branch removed.")
@click.option("--undone", is_flag=True, help="Only what any undo removed.")
@options.agent
@options.at
@click.option("--diff", is_flag=True, help="Show each file's diff, with the prompt behind each hunk.")
@click.option("--patch", is_flag=True, help="Print the exact files as a patch for `git apply`.")
@click.option(
    "--reverse", is_flag=True, help="Reverse the patch, without files where it would remove others' lines."
)
@click.option("--guess", is_flag=True, help="Add the best guess for inexact files to the patch.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Write the bytes of PATH at --at to FILE.")
@click.option("-f", "--force", is_flag=True, help="Overwrite FILE; with --reverse, remove others' lines too.")
@options.as_json
@options.home
def command(
    spec: str,
    path: str | None,
    home: Path,
    turn: str | None,
    branch: str | None,
    after: str | None,
    undo: str | None,
    undone: bool,
    agent: str | None,
    at: str | None,
    diff: bool,
    patch: bool,
    reverse: bool,
    guess: bool,
    output: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """List the files that Write and Edit changed, over all agents and with undone turns, as on disk.

    With PATH, print that file as it was at --at, with the turn that wrote each line. With PATH and
    --diff, --patch or a choice of turns, print the changes of that file alone.
    """
    scopes = sum(each is not None for each in (turn, branch, after, undo, undone or None))
    if scopes > 1:
        raise click.UsageError("choose one of --turn, --branch, --after, --undo and --undone")
    if patch + diff + as_json > 1:
        raise click.UsageError("choose one of --patch, --diff and --json")
    if (reverse or guess) and not patch:
        raise click.UsageError("--reverse and --guess go with --patch")
    if output and (path is None or scopes or patch or diff):
        raise click.UsageError("-o needs PATH, and takes no choice of turns, --patch or --diff; use --at")
    if output == STANDARD_OUTPUT and (as_json or is_terminal(sys.stdout)):
        raise click.UsageError("-o - writes to a pipe or a redirected file, and does not go with --json")
    if force and not (output or reverse):
        raise click.UsageError("--force goes with -o or --reverse")
    session = open_session(spec, home)
    session.load_all()
    scene = open_scene(session, agent, at=at)
    name = None if path is None else _known_name(scene, path)
    if name is not None and output:
        written, words = save_version(scene, name, _moment(scene, at), output, overwrite=force)
        if as_json:
            print_json(written)
        elif output == STANDARD_OUTPUT:
            click.echo(one_line(words), err=True)
        else:
            print_blocks([note(words, "")])
        return
    if name is not None and not (scopes or patch or diff):
        _print_content(scene, name, _moment(scene, at), as_json)
        return
    changes = named_changes(scene, session.present(MAIN), turn, branch, after, undo, undone)
    files = [each for each in changes.files if name in (None, each.path)]
    if changes.missing_agents and (patch or as_json):
        warn(f"{missing_journals(changes.missing_agents)}, so those edits are left out")
    if patch:
        print_patch(files, PatchOptions(reverse, guess, force))
    elif as_json:
        stream_json(changes_json(scene, changes, files))
    else:
        _print_changes(scene, changes, files, name, diff)


def _known_name(scene: Scene, path: str) -> str:
    history = file_history(scene)
    name = history.names.of_path(path)
    if not history.is_known(name):
        root = history.names.root or "its working directory"
        raise SessionError(f"no Read, Write or Edit of this session names '{path}'; paths start at {root}")
    return name


def _moment(scene: Scene, where: str | None) -> Moment:
    """Return the moment for `--at`. A killed turn ends before any lines that the resume wrote."""
    node = find_node(scene.tree, where) if where and scene.agent_id == MAIN else None
    return file_history(scene).end_of(node) if isinstance(node, Turn) else moment_of(scene)


def _print_content(scene: Scene, name: str, moment: Moment, as_json: bool) -> None:
    content = file_history(scene).content(name, moment)
    if as_json:
        print_json(content_json(scene, name, moment, content))
        return
    print_blocks(content_notes(scene, name, moment, content.state))
    print_rows(blame_rows(scene, content))


def _print_changes(
    scene: Scene, changes: Changes, files: list[FileChange], path: str | None, diff: bool
) -> None:
    listed, with_diffs = FileList(scene, changes), diff or path is not None
    for change in files:
        if with_diffs:
            print_blocks(
                [Heading(change.path), *loss_blocks(listed, change), *change_blocks(scene, change), Row([])]
            )
        else:
            row = listed.row(change)
            print_rows([row._replace(right=[*row.right, muted(_turns(scene, change))])])
            print_blocks(loss_blocks(listed, change), 2)
    by_shell = [each.row for each in listed.shell_files if path in (None, each.path)]
    print_rows(by_shell)
    legend = "; ~ marks a guess" if not with_diffs and not all(each.counts.exact for each in files) else ""
    print_rows([Row([muted(f"{'' if files or by_shell else 'no files: '}{coverage(changes)}{legend}")])])


def _turns(scene: Scene, change: FileChange) -> str:
    ends = (
        f"t{origin_of(scene, *agent_call).ordinal}" for agent_call in change.calls[:1] + change.calls[-1:]
    )
    return "…".join(dict.fromkeys(ends))
