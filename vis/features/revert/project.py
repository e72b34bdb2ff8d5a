"""The directory that a revert works in, and which of its files it may read and write."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from transcript.files.machine import LOCAL, remote_environment
from transcript.files.names import is_outside
from transcript.files.patch import is_in_git_folder
from transcript.values import as_text
from vis.disk.errors import DirectoryNeeded, SessionError
from vis.session.file_history import file_history
from vis.session.scene import Scene

MAX_FILE_SIZE = 64 << 20


class OffLimits(Exception):
    """A file that a revert does not read. The text says why."""


class DiskFile(NamedTuple):
    """A file as it was read."""

    data: bytes | None
    """None if the file does not exist."""
    mode: int = 0
    links: int = 1


def read_file(path: Path) -> DiskFile:
    """Read a regular file. Raises OffLimits."""
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            raise OffLimits("it is not a regular file")
        if status.st_size > MAX_FILE_SIZE:
            raise OffLimits(f"it is over {MAX_FILE_SIZE >> 20} MiB")
        return DiskFile(path.read_bytes(), stat.S_IMODE(status.st_mode), status.st_nlink)
    except FileNotFoundError:
        return DiskFile(None)
    except OSError as error:
        raise OffLimits(f"it cannot be read: {error.strerror}") from error


def why_not_writable(path: Path, file: DiskFile) -> str:
    """Return why the file cannot be replaced. Empty if it can."""
    if file.links > 1:
        return "it has other hard links, which replacing it would break"
    if file.data is not None and not (file.mode & 0o222 and os.access(path, os.W_OK)):
        return "it is read-only"
    if path.parent.exists() and not os.access(path.parent, os.W_OK):
        return "its folder is read-only"
    return ""


class Project:
    def __init__(self, directory: str, home: Path) -> None:
        if not (os.path.isabs(directory) and os.path.isdir(directory)):
            raise DirectoryNeeded(f"there is no directory {directory} here")
        self.root = Path(os.path.realpath(directory))
        self._git = Path(os.path.realpath(self.root / ".git"))
        self.home = Path(os.path.realpath(home))

    def resolve(self, name: str) -> Path:
        """Return the real path of a recorded one. Raises OffLimits."""
        try:
            path = Path(os.path.realpath(self.root / name))
        except (OSError, ValueError) as error:
            raise OffLimits("it is not a valid path here") from error
        if not path.is_relative_to(self.root) or (is_outside(name) and not os.path.isabs(name)):
            raise OffLimits(f"it {'lies' if is_outside(name) else 'leads'} outside the project")
        if is_in_git_folder(name) or is_in_git_folder(str(path)) or path.is_relative_to(self._git):
            raise OffLimits("it is in .git")
        # Kimi Code keeps its worktrees in its home, so a project may lie there.
        is_in_worktree = self.root != self.home and self.root.is_relative_to(self.home)
        if path.is_relative_to(self.home / "sessions" if is_in_worktree else self.home):
            raise OffLimits("it is in Kimi Code's home")
        return path

    def real_name(self, name: str, fallback: str = "") -> str:
        """Return one name for a file and the links to it. One that is off limits keeps its name."""
        try:
            return self.resolve(name).relative_to(self.root).as_posix()
        except OffLimits:
            return fallback or name


def remote_place(scene: Scene) -> str:
    """Return the SSH host or container that any agent of the session worked in. Empty if there is none."""
    places = [as_text(scene.session.state.raw.get("environmentId"))]
    places += map(remote_environment, file_history(scene).roster.journals.values())
    return next((each for each in places if each not in ("", LOCAL)), "")


def project_of(scene: Scene, home: Path, wanted: Path | None) -> Project:
    """Return the project to revert in. Raises SessionError, or DirectoryNeeded if `--cwd` would help."""
    session, history = scene.session, file_history(scene)
    if remote := remote_place(scene):
        raise SessionError(
            f"the session worked in '{remote}', over SSH or in a container, so its files are not those here"
        )
    if wanted:
        return Project(os.path.abspath(os.path.expanduser(wanted)), home)
    if not session.source.is_in(home):
        raise DirectoryNeeded("the session is from outside this home")
    if not history.names.root:
        raise DirectoryNeeded("the session does not say in which directory it worked")
    return Project(history.names.root, home)
