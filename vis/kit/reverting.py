"""Taking changes back: which files a patch can hold, and the command that applies it."""

import shlex
from collections.abc import Sequence

from transcript.files.changes import FileChange
from transcript.files.names import is_outside
from transcript.files.patch import is_refused_by_git
from vis.entries.file_changes import BETWEEN_TURNS, DOUBTS, origin_of
from vis.session.file_history import file_history
from vis.session.scene import Scene


def why_left_out(
    scene: Scene, change: FileChange, *, guess: bool = False, spares_standing: bool = False
) -> str:
    """Why a patch does not hold a file; empty if it does. One of undone turns must spare those that stand."""
    if is_outside(change.path):
        return "it lies outside the working directory"
    if is_refused_by_git(change.path):
        return "git applies no patch to its own folder"
    if spares_standing and any(
        not origin_of(scene, use.journal, use.call).undone for use in change.interposed
    ):
        return "a turn that is not undone changed it in between; take one --undo or --turn at a time"
    if spares_standing and change.was_changed_between_turns:
        return f"{BETWEEN_TURNS}; take one --turn at a time"
    if change.exact:
        return ""
    can_guess = change.doubt not in ("binary", "oversize") and all(
        each.data is not None for each in change.guess
    )
    return "" if guess and can_guess else DOUBTS[change.doubt] + "; --guess adds a guess" * can_guess


def revert_command(scene: Scene, options: Sequence[str]) -> str:
    """For the user to run. Git must find no repository, or below its top it would skip every file.

    Nor may the user's settings make it change line endings or white space.
    """
    files = ["kimi-vis", "files", *scene.session.source.arguments(), *options, "--patch", "--reverse"]
    root = shlex.quote(file_history(scene).names.root or ".")
    git = f"git -C {root} --git-dir=/dev/null -c core.autocrlf=false"
    return f"{shlex.join(files)} | {git} apply --whitespace=nowarn"
