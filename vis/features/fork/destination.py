"""Where a fork goes: its home, its working directory and its bucket."""

import os
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from transcript.files.machine import LOCAL
from transcript.forking.closing import Workplace
from transcript.paths import is_same_path
from transcript.values import as_dict, as_text, without_surrogates
from vis.disk.errors import DirectoryNeeded
from vis.disk.files import SessionFiles
from vis.disk.home import bucket_name, find_home
from vis.kit.shell import shell_command_in
from vis.session.scene import SessionFacts


class Destination(NamedTuple):
    home: Path
    session_id: str
    place: Workplace
    is_foreign: bool
    """True if the source is outside the home, so this user chose none of its settings."""

    @property
    def cwd(self) -> str:
        return self.place.cwd

    @property
    def is_moved(self) -> bool:
        """Whether it works in another directory than its source."""
        return self.place.moved_from is not None

    @property
    def path(self) -> Path:
        return self.home / "sessions" / self.place.bucket / self.session_id

    @property
    def resume(self) -> str:
        """The command that resumes the fork. Kimi Code resumes a session only from its own directory."""
        home = {} if self.home == find_home(None) else {"KIMI_CODE_HOME": str(self.home)}
        return shell_command_in(self.cwd, ["kimi", "--session", self.session_id], home)


def choose_destination(session: SessionFacts, home: Path, wanted: Path | None) -> Destination:
    """Choose the fork's directory and bucket. Raises DirectoryNeeded.

    A foreign source never chooses the directory, because files there can hold settings.
    """
    foreign, state, bucket = not session.source.is_in(home), session.state, session.files.root.parent.name
    if foreign and not wanted:
        raise DirectoryNeeded("the session is from outside this home")
    pinned = as_text(state.raw.get("environmentCwd"))
    old_cwd = pinned or ("" if foreign else _project_root(home, bucket)) or state.cwd or ""
    try:
        cwd = os.path.abspath(os.path.expanduser(wanted)) if wanted else old_cwd
    except FileNotFoundError:
        raise DirectoryNeeded("the current directory has been removed") from None
    if not cwd:
        raise DirectoryNeeded("the session does not say in which directory it worked")
    if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
        raise DirectoryNeeded(f"{cwd} is not a directory" if wanted else f"its directory {cwd} is not here")
    if without_surrogates(real := os.path.realpath(cwd)) != real:
        raise DirectoryNeeded(f"the name of {real} is not UTF-8, which Kimi Code needs")
    # Accessing a foreign path could open a network share, so it is only compared as text.
    is_moved = not (is_same_path(real, old_cwd) if foreign else _is_same(cwd, old_cwd))
    if is_moved or foreign:
        root = _project_root(home, bucket := bucket_name(real)) or real
        place = Workplace(real, bucket, not _is_same(root, real), moved_from=old_cwd if is_moved else None)
    else:
        place = Workplace(old_cwd, bucket, bool(pinned), as_text(state.raw.get("environmentId")) or LOCAL)
    return Destination(home, f"session_{uuid4()}", place, foreign)


def _project_root(home: Path, bucket: str) -> str:
    """The directory of a bucket's project, which Kimi Code prefers to a session's `cwd`. May be empty."""
    for index in ("projects", "workspaces"):
        projects = as_dict(as_dict(SessionFiles(home).read_json(f"{index}.json")).get(index))
        if root := as_text(as_dict(projects.get(bucket)).get("root")):
            return root
    return ""


def _is_same(one: Path | str, other: Path | str) -> bool:
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return False
