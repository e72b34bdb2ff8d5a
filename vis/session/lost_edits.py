"""Finds the edits that a later shell command threw away or removed."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from transcript.files.names import is_outside
from transcript.history.nodes import Call
from transcript.shell.model import Unresolved
from transcript.shell.writes import STASHING, Discard, looks_like_a_file
from vis.session.actions import Action


class Loss(NamedTuple):
    how: Literal["undone", "removed", "moved"]
    by: Action


def losses_of(actions: Sequence[Action]) -> dict[Call, Loss]:
    """What became of a file, by the last Write or Edit before the command."""
    uncommitted, last_edits, losses = UncommittedEdits(), dict[str, Call](), dict[Call, Loss]()
    for action in actions:
        moves = action.moves
        for target, how, is_recursive in action.writes:
            if not action.command:
                last_edits[target] = action.call
            elif how == "remove":
                is_move = target in moves
                is_wide = (is_recursive or is_move) and not isinstance(target, Unresolved)
                for path in [each for each in last_edits if _covers(target, each)] if is_wide else [target]:
                    if edit := last_edits.pop(path, None):
                        losses[edit] = Loss("moved" if is_move else "removed", action)
        for path in uncommitted.apply(action):
            if edit := last_edits.pop(path, None):
                losses[edit] = Loss("undone", action)
    return losses


def edited_paths(action: Action) -> list[str]:
    """The files that a Write, an Edit or a command such as `sed -i` changed."""
    edited = (path for path, how, _ in action.writes if not action.command or how == "edit")
    return [path for path in edited if not isinstance(path, Unresolved)]


class UncommittedEdits:
    """The session's edits that no commit holds, by path."""

    def __init__(self) -> None:
        self._in_tree: dict[str, Action] = {}
        self._stashes: list[dict[str, Action]] = []
        self._untracked: set[str] = set()

    def apply(self, action: Action) -> dict[str, Action]:
        """Take in the next action, and return the last edit of each file that it threw away."""
        lost = self._lost_to(action) if action.command else {}
        for path in () if action.git_steps else edited_paths(action):
            self._in_tree[path] = action
            if action.is_new_file:
                self._untracked.add(path)
        return lost

    def _lost_to(self, action: Action) -> dict[str, Action]:
        lost: dict[str, Action] = {}
        for step in action.git_steps:
            if isinstance(step, Discard):
                lost |= self._take(step.path, step.untracked)
            elif step == "commit":
                self._in_tree, self._untracked = {}, set()
            elif step == "stash_some":  # which edits it holds is not known
                self._stashes.append({})
            elif step in STASHING:
                new = self._take(".", untracked=True) if step == "stash_new_too" else {}
                self._stashes.append(self._take(".", untracked=False) | new)
            elif self._stashes and step == "unstash":
                self._in_tree |= self._stashes[-1]
                self._stashes[-1] = {}  # after `apply`, dropping it loses nothing
            elif self._stashes:
                lost |= self._stashes.pop()
        for path, how, is_recursive in action.writes:
            if how == "remove" and is_recursive and not looks_like_a_file(path):
                lost |= self._take(path, untracked=False)
            elif how == "remove":
                self._in_tree.pop(path, None)
        return lost

    def _take(self, target: str, untracked: bool) -> dict[str, Action]:
        """A reset leaves new files alone, and a clean all others."""
        paths = [path for path in self._in_tree if _covers(target, path)]
        return {path: self._in_tree.pop(path) for path in paths if (path in self._untracked) == untracked}


def _covers(target: str, path: str) -> bool:
    if isinstance(target, Unresolved):
        return fnmatchcase(path, target)
    return not is_outside(path) if target == "." else f"{path}/".startswith(f"{target}/")
