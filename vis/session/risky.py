"""The risky commands of a session. Whether a removal is risky depends on what the session had made."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from transcript.files.names import Names, is_outside
from transcript.shell.model import Script
from transcript.shell.parse import parse
from transcript.shell.risks import RiskKind, may_be_risky, risks_of
from vis.session.actions import Action, shell_path
from vis.session.file_history import file_history
from vis.session.scene import Scene

_DEEPEST = 64


class _Project(NamedTuple):
    names: Names
    cwd: str
    made: set[str]

    def is_outside(self, path: str) -> bool:
        return is_outside(shell_path(self.names, self.cwd, path))

    def was_made(self, path: str) -> bool:
        return was_made(shell_path(self.names, self.cwd, path), self.made)


def risky_actions(actions: Sequence[Action], names: Names) -> Iterator[tuple[Action, list[RiskKind]]]:
    for action, made in with_what_was_made(actions):
        is_risky = action.command and may_be_risky(script := parse(action.command))
        if is_risky and (kinds := risks_of(script, _Project(names, action.cwd, made))):
            yield action, kinds


def looks_risky(script: Script, scene: Scene) -> bool:
    """Whether a script is risky if the session made none of what it removes. It reads no other call."""
    return may_be_risky(script) and bool(risks_of(script, _Project(file_history(scene).names, "", set())))


def was_made(path: str, made: set[str]) -> bool:
    return not made.isdisjoint(_with_folders(path))


def with_what_was_made(actions: Sequence[Action]) -> Iterator[tuple[Action, set[str]]]:
    """Each action, with the files and folders that the session had made by its end. The set is reused."""
    made: set[str] = set()
    older: set[str] = {".", "/tmp"}  # `mkdir -p src` does not make a folder whose files were edited
    for action in actions:
        for path, how, _ in action.writes:
            makes = action.is_new_file or (action.command and how in ("write", "touch", "copy", "mkdir"))
            if makes and path not in older:
                made.add(path)
            elif how == "edit":
                older.update(_with_folders(path))
        yield action, made


def _with_folders(path: str) -> Iterator[str]:
    for _ in range(_DEEPEST):
        yield path
        if (path := posixpath.dirname(path)) in ("", "/"):
            return
