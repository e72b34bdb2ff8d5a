"""Where a fork goes: its home, its working directory and its bucket."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from transcript.values import as_text, without_surrogates
from vis.disk.errors import SessionError
from vis.disk.home import bucket_name, find_home
from vis.session.scene import SessionFacts


class DirectoryNeeded(SessionError):
    """The fork has no directory to work in."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}; name an existing directory to work in with --cwd DIR")
        self.reason = reason


class Destination(NamedTuple):
    home: Path
    bucket: str
    session_id: str
    cwd: str
    old_cwd: str
    """Empty if the source does not say."""
    is_moved: bool
    """It works in another directory than its source."""
    is_foreign: bool
    """Its source lies outside the home, so nothing that was allowed there was allowed by this user."""

    @property
    def path(self) -> Path:
        return self.home / "sessions" / self.bucket / self.session_id

    @property
    def keeps_environment(self) -> bool:
        return not (self.is_moved or self.is_foreign)

    @property
    def resume(self) -> str:
        """Kimi Code resumes a session only from its own directory."""
        home = "" if self.home == find_home(None) else f"KIMI_CODE_HOME={shlex.quote(str(self.home))} "
        return f"cd {shlex.quote(self.cwd)} && {home}kimi --session {self.session_id}"


def choose_destination(session: SessionFacts, home: Path, wanted: Path | None) -> Destination:
    """Raises DirectoryNeeded."""
    old_cwd = as_text(session.state.raw.get("environmentCwd")) or session.state.cwd or ""
    cwd = os.path.abspath(os.path.expanduser(wanted)) if wanted else old_cwd
    if not cwd:
        raise DirectoryNeeded("the session does not say in which directory it worked")
    if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
        raise DirectoryNeeded(f"{cwd} is not a directory" if wanted else f"its directory {cwd} is not here")
    if without_surrogates(real := os.path.realpath(cwd)) != real:
        raise DirectoryNeeded(f"the name of {real} is not UTF-8, which Kimi Code needs")
    is_moved = not _is_same(cwd, old_cwd)
    is_foreign = session.source.loose or not _is_same(session.files.root.parent.parent, home / "sessions")
    if is_moved or is_foreign:
        return Destination(home, bucket_name(real), _new_id(), real, old_cwd, is_moved, is_foreign)
    return Destination(
        home, session.files.root.parent.name, _new_id(), old_cwd, old_cwd, is_moved, is_foreign
    )


def _new_id() -> str:
    return f"session_{uuid4()}"


def _is_same(one: Path | str, other: Path | str) -> bool:
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return False
