"""The copies that a revert saves before it writes, and the plan that puts them back.

docs/architecture.md describes the format.
"""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from transcript.files.operations import digest_of
from transcript.files.reversal import FileStep
from transcript.values import Json, as_dicts, as_int, as_text, dump_json
from vis.disk.errors import DirectoryNeeded, SessionError
from vis.disk.files import SessionFiles
from vis.disk.new_folder import NewFolder
from vis.features.revert.plan import FilePlan, RevertPlan, plan_file
from vis.features.revert.project import OffLimits, Project, read_file

VERSION = 1
_MANIFEST = "manifest.json"
_SIDES = ("before", "after")


def backups_folder() -> Path:
    named = (os.environ.get(name, "") for name in ("XDG_STATE_HOME", "LOCALAPPDATA"))
    state = next(filter(os.path.isabs, named), None) or os.path.expanduser("~/.local/state")
    return Path(state, "kimi-vis", "reverts")


def save_backup(plan: RevertPlan) -> Path:
    """Save the backup and return its folder. It is completely on disk when this returns."""
    backup = backups_folder() / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}"
    entries: list[Json] = []
    with NewFolder(backup, backup.parent) as folder:
        for file in plan.changed:
            entry: Json = {"path": file.name, "mode": None if file.found.data is None else file.found.mode}
            for side, data in zip(_SIDES, (file.found.data, file.result), strict=True):
                entry[side] = None if data is None else digest_of(data)
                if data is not None:
                    folder.write(f"{side}/{file.name}", [data])
            entries.append(entry)
        manifest = {"version": VERSION, "root": str(plan.project.root), "title": plan.title, "files": entries}
        folder.write(_MANIFEST, [dump_json(manifest, indent=True), b"\n"])
    return backup


def plan_restore(spec: str, home: Path, directory: Path | None) -> RevertPlan:
    """Plan the undo of a revert, keeping any changes made since. `spec` is a backup's name or path."""
    backup = Path(os.path.realpath(backups_folder() / spec if Path(spec).name == spec else spec))
    if (manifest := SessionFiles(backup).read_json(_MANIFEST)) is None or "files" not in manifest:
        raise SessionError(f"'{spec}' is not the backup of a revert; they are in {backups_folder()}")
    if manifest.get("version") != VERSION:
        raise SessionError(f"the backup {spec} has a format that this kimi-vis does not know; upgrade it")
    if directory is None and backup.parent != Path(os.path.realpath(backups_folder())):
        raise DirectoryNeeded(f"the backup is not in {backups_folder()}")
    root = os.path.abspath(os.path.expanduser(directory)) if directory else as_text(manifest.get("root"))
    project = Project(root, home)
    planned = [_plan_entry(project, backup, entry) for entry in as_dicts(manifest["files"])]
    return RevertPlan(f"the revert {backup.name}", project, planned)


def _plan_entry(project: Project, backup: Path, entry: Json) -> FilePlan:
    name, sides = as_text(entry.get("path")), []
    for side in _SIDES:
        digest, data = entry.get(side, ""), None
        with suppress(OffLimits, ValueError):
            data = read_file(backup / side / name).data if digest else None
        if digest != (None if data is None else digest_of(data)):
            return FilePlan(name, "unknown", "its copy in the backup is missing or altered")
        sides.append(data)
    plan = plan_file(project, name, lambda now: [FileStep(sides[0], sides[1])])
    if plan.outcome == "reverted" and project.resolve(name) != project.root / name:
        return FilePlan(name, "conflict", "a link is now in its place")
    return plan._replace(mode=(as_int(entry.get("mode")) or plan.mode) & 0o777)
