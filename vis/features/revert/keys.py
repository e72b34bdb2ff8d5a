"""`u`: reverts the selected row's changes, after showing what would be written."""

from functools import partial
from pathlib import Path

from transcript.files.events import FileCall
from transcript.history.nodes import DELEGATING_TOOLS, WRITING_TOOLS, Call, Step, Turn, calls_of
from transcript.history.undos import removed_by
from vis.disk.errors import DirectoryNeeded, SessionError
from vis.disk.locate import MAIN
from vis.features.files.file_rows import FileLine
from vis.features.files.panel import ChangedFile, FileRow, Files
from vis.features.files.scopes import FilesScope
from vis.features.files.version_rows import FileVersion
from vis.features.revert.backups import plan_restore
from vis.features.revert.plan import RevertPlan, plan_revert
from vis.features.revert.project import project_of
from vis.features.revert.report import detail_blocks, outcome_blocks, summary
from vis.features.revert.targets import Choices, OffersRevert, RevertTarget, call_target
from vis.features.revert.write import remove_leftovers, restore_command, write_plan
from vis.kit.host import Host
from vis.kit.panel import Ask, Choose, Place, Reaction, Show, Work
from vis.render.blocks import Block, Detail, Words, note
from vis.render.row import BAD, NAME, WARN, Row
from vis.session.file_history import changes_in, changes_of, journal_of
from vis.session.scene import Scene


def offer_revert(host: Host) -> Reaction:
    scene, row, panel, session = host.scene, host.row, host.panel, host.session
    main = session.agents[MAIN].scene
    if scene is None or main is None or session.loaded_count < len(session.agents):
        return "The session is still being read."
    if isinstance(panel, Files):
        choices = _choices_in_files(main, panel.scope, row)
    elif isinstance(panel, OffersRevert):
        choices = panel.revert_choices(main, row)
    else:
        choices = _choices_at(main, None if row is None else panel.place(scene, row), row)
    if not choices:
        return "Nothing to revert here. Move to a Write or Edit, a turn, an undo or a changed file."
    options = [(words, partial(_prepare, host, main, choices, words, None)) for words in choices]
    return Choose("revert", options) if options[1:] else options[0][1]()


def _choices_in_files(main: Scene, scope: FilesScope | None, row: FileRow | None) -> Choices:
    """Return what can be reverted from a row of the Files panel."""
    if isinstance(row, ChangedFile) and scope:
        one = RevertTarget(f"{row.path} ({scope.title})", scope.changes, [row.path])
        choices: Choices = {f"this file: {row.path}": lambda: one}
        if len(files := scope.changes.files) > 1:
            choices[f"all {len(files):,} files"] = lambda: RevertTarget(
                f"all files ({scope.title})", scope.changes
            )
        return choices
    if not isinstance(row, FileLine | FileVersion):
        return {}
    by = row.file.authors[row.number] if isinstance(row, FileLine) else row.version.by
    if not isinstance(by, FileCall):
        return {}
    whole = partial(call_target, main, by.journal, by.call)
    if isinstance(row, FileVersion):
        return {"this call": whole}
    title, hunk = f"the hunk at line {row.number + 1} of {row.path}", (row.file.data, row.number)
    return {
        "this hunk": lambda: whole()._replace(title=title, hunk=hunk),
        f"the whole {by.call.name} that wrote it": whole,
    }


def _choices_at(main: Scene, place: Place | None, row: object) -> Choices:
    """Return the narrowest choice: a call, an undo or a turn. Any other row in a turn means that turn."""
    scene = main.peer(place.agent_id) if place else None
    if not (place and place.line and scene):
        return {}
    if (undo := scene.tree.branch.at(place.line)).line == place.line:
        title = f"what the undo to {undo.name} left behind"
        return {title: lambda: RevertTarget(title, changes_in(scene, removed_by(scene.tree, undo)))}
    if (turn := scene.tree.turn_at(place.line)) is None:
        return {}
    there = (each for each in calls_of([turn]) if place.line in (each.line, each.call_line, each.result_line))
    calls = [] if isinstance(row, Turn | Step) else [row] if isinstance(row, Call) else [*there]
    if len(calls) == 1 and calls[0].name in (*WRITING_TOOLS, *DELEGATING_TOOLS):
        return {"this call": partial(call_target, main, journal_of(scene), calls[0])}
    if isinstance(row, Call):
        return {}
    name = f"turn {scene.view.name(turn)}" + ("" if scene is main else f" of {scene.agent_id}")
    return {name: lambda: RevertTarget(name, changes_of(scene, [turn]))}


def _prepare(host: Host, main: Scene, choices: Choices, chosen: str, directory: str | None) -> Reaction:
    def plan() -> Reaction:
        try:
            project = project_of(main, host.home, Path(directory) if directory else None)
        except DirectoryNeeded as error:
            again = partial(_prepare, host, main, choices, chosen)
            return Ask(f"{error.reason}. Revert in", again, directory or str(Path.cwd()))
        return _preview(host, plan_revert(main, choices[chosen](), project))

    return Work(plan)


def _preview(host: Host, plan: RevertPlan) -> Reaction:
    cautions = [Words([("! ", WARN), each]) for each in plan.cautions]
    blocks: list[Block] = [*cautions, *outcome_blocks(plan), *detail_blocks(plan)]
    if not plan.changed:
        return Show(Detail(f"Nothing to write for {plan.title}", blocks))
    keys = f"{summary(plan, 'Enter changes')} · Esc cancels"
    return Show(Detail(f"Take back {plan.title}?", blocks, keys), partial(_write, host, plan))


def _write(host: Host, plan: RevertPlan) -> Reaction:
    def attempt() -> Reaction:
        remove_leftovers(plan)
        try:
            backup = write_plan(plan)
        except SessionError as error:
            return Show(Detail("Stopped", [note(str(error), BAD)]))
        blocks: list[Block] = [note(f"{summary(plan, 'Changed')}. To undo this later:", "")]
        blocks += [note(restore_command(backup), NAME), Row([]), note(f"Backup: {backup}")]
        undo = Work(lambda: _preview(host, plan_restore(backup.name, host.home, None)))
        return Show(
            Detail(f"Took back {plan.title}", blocks, "Esc closes · Enter previews the undo"), lambda: undo
        )

    return Work(attempt)
