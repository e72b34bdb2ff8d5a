"""Writes a revert plan so that a kill or a full disk at any point loses nothing."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from vis.disk.errors import SessionError
from vis.disk.replace import remove_abandoned_drafts, retry_while_open, sync_folder, write_draft
from vis.features.revert.backups import save_backup
from vis.features.revert.plan import FilePlan, RevertPlan
from vis.features.revert.project import OffLimits, Project, read_file
from vis.kit.shell import shell_command


def restore_command(backup: Path) -> str:
    return shell_command(["kimi-vis", "revert", "--restore", backup.name, "--write"])


def remove_leftovers(plan: RevertPlan) -> None:
    """Remove the drafts that a killed revert left beside these files."""
    for file in plan.files:
        with suppress(OSError, OffLimits):
            remove_abandoned_drafts(plan.project.resolve(file.name))


def write_plan(plan: RevertPlan, on_saved: Callable[[Path], None] = lambda backup: None) -> Path:
    """Write the plan and return the backup. All that needs disk space precedes the first replacement."""
    project, files = plan.project, plan.changed
    done, backup, step = 0, None, ""
    try:
        with ExitStack() as cleanup:
            drafts = []
            for file in files:
                step = f"write {file.name}"
                drafts.append(_draft(_checked_path(project, file), file, cleanup))
            step = "save the backup"
            backup = save_backup(plan)
            on_saved(backup)
            for file in files:
                step = f"write {file.name}"
                _checked_path(project, file)
            for file, draft in zip(files, drafts, strict=True):
                step = f"write {file.name}"
                retry_while_open(_put_in_place, project, file, draft)
                done += 1
    except (OSError, OffLimits) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        state = "No file was changed"
        if backup and done:
            state = f"{done:,} of {len(files):,} files were changed; to undo that: {restore_command(backup)}"
        raise SessionError(f"cannot {step}: {cause}. {state}") from error
    # If a power cut loses a rename, that file is complete and as it was before.
    for folder in {(project.root / file.name).parent for file in files}:
        with suppress(OSError):
            sync_folder(folder)
    return backup


def _checked_path(project: Project, file: FilePlan) -> Path:
    """Return the file's path. Raises OffLimits if it has moved or changed since the plan was made."""
    path = project.resolve(file.name)
    if path != project.root / file.name or read_file(path) != file.found:
        raise OffLimits("it has changed since it was read")
    return path


def _put_in_place(project: Project, file: FilePlan, draft: Path | None) -> None:
    path = _checked_path(project, file)
    if draft:
        os.replace(draft, path)
    else:
        path.unlink()


def _draft(path: Path, file: FilePlan, cleanup: ExitStack) -> Path | None:
    if file.result is None:
        return None
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = write_draft(path, [file.result], cleanup, mode=file.mode if file.found.data is None else None)
    os.utime(draft)
    return draft
