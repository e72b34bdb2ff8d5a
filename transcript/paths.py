"""Recorded paths, compared by the rules of the system that recorded them.

A session does not name its system, so `system_of` infers it from the look of its paths. Links are not
resolved, except those that every Mac has.
"""

import ntpath
import posixpath
import re
from collections.abc import Iterable
from enum import Enum
from unicodedata import normalize

_WINDOWS_START = re.compile(r"[A-Za-z]:(?:[\\/]|$)|\\\\|//[^/]+/[^/]")
_MACOS_START = re.compile(r"/(?:Users|Volumes|private/(?:tmp|var|etc)|var/folders)(?:/|$)")
_ABSOLUTE = re.compile(r"/|~(?:/|$)|[A-Za-z]:/")
_PRIVATE = re.compile(r"^/private(?=/(?:tmp|var|etc)(?:/|$))")
_SHELL_DRIVE = re.compile(r"(?:/cygdrive)?/([A-Za-z])(?:/|$)")
_LONG_PATH_PREFIX = re.compile(r"^//\?/(UNC/)?", re.I)
_HOME = re.compile(r"(?:[A-Za-z]:)?/(?:home|Users)/[^/]+|/root(?=/|$)", re.I)


class System(Enum):
    """An operating system, with its rules for paths."""

    LINUX = "linux"
    MACOS = "macos"
    WINDOWS = "windows"

    def normalised(self, path: str, cwd: str = "") -> str:
        """The path with forward slashes and without `.` or `..`. A relative one is joined to `cwd`."""
        path = self._slashed(path)
        if not is_absolute(path):
            path = posixpath.join(self._slashed(cwd), path)
        if self is System.WINDOWS:
            path = ntpath.normpath(path).replace("\\", "/")
            return path.removesuffix("/") if path.startswith("//") else path
        return posixpath.normpath(path).replace("//", "/")

    def identity(self, path: str, cwd: str = "") -> str:
        """A key that is equal for all spellings of one path. It is for comparing, not for showing."""
        path = self.normalised(path, cwd)
        if self is System.WINDOWS:
            return path.lower()
        if self is System.MACOS:
            path = normalize("NFC", path.lower())
        # This applies on Linux too, because a Mac project in /tmp looks like a Linux one.
        return _PRIVATE.sub("", path)

    def relative(self, path: str, directory: str) -> str | None:
        """The rest of an absolute path that lies in `directory`, in its own spelling. Otherwise None."""
        start, whole = self.identity(directory).rstrip("/") + "/", self.identity(path)
        if not directory or whole == start or not whole.startswith(start):
            return None
        depth = whole.count("/", len(start)) + 1
        return "/".join(self.normalised(path).split("/")[-depth:])

    def _slashed(self, path: str) -> str:
        if self is not System.WINDOWS:
            return path
        path = _LONG_PATH_PREFIX.sub(lambda prefix: "//" if prefix[1] else "", path.replace("\\", "/"))
        drive = _SHELL_DRIVE.match(path)
        return f"{drive[1].upper()}:/{path[drive.end() :]}" if drive else path


def system_of(*paths: str) -> System:
    """Return the system of the first path that reveals one, or else Linux, whose rules are strictest."""
    for path in paths:
        if _WINDOWS_START.match(path):
            return System.WINDOWS
        if _MACOS_START.match(path):
            return System.MACOS
    return System.LINUX


def is_absolute(path: str) -> bool:
    """Whether a path with forward slashes starts at a root, a drive or `~`."""
    return bool(_ABSOLUTE.match(path))


def is_same_path(one: str, other: str) -> bool:
    system = system_of(one, other)
    return system.identity(one) == system.identity(other)


def common_spellings(paths: Iterable[str]) -> dict[str, str]:
    """Map all spellings of one path to the same spelling. The paths may come from different systems."""
    chosen: dict[tuple[System, str], str] = {}
    spellings: dict[str, str] = {}
    # `/tmp/a` and `/c/a` do not reveal their system, so they come last and can join a path that does.
    for path in sorted(set(paths), key=lambda path: (system_of(path) is System.LINUX, path)):
        own = system_of(path)
        keys = [(system, system.identity(path)) for system in (System if own is System.LINUX else [own])]
        spellings[path] = chosen.setdefault(next((key for key in keys if key in chosen), keys[0]), path)
    return spellings


def home_folder(path: str) -> str | None:
    """The user's home folder that a path lies in, with forward slashes."""
    home = _HOME.match(system_of(path).normalised(path))
    return home[0] if home else None
