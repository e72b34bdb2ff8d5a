"""`kimi-vis files --patch`: which files a patch can hold, and printing it."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from transcript.files.changes import FileChange
from transcript.files.names import is_outside
from transcript.files.patch import is_in_git_folder, patch_of
from vis.features.files.diff_blocks import doubt_words
from vis.kit.output import warn, write
from vis.render.sanitise import plain

_REMOVES_OTHERS = "its patch removes lines that the chosen turns are not known to have written"


class PatchOptions(NamedTuple):
    reverse: bool
    guess: bool
    force: bool
    """Keep a file in a reversed patch even if that removes the lines of others."""


def print_patch(files: list[FileChange], options: PatchOptions) -> None:
    """Print the patch: sanitised on a terminal, and as exact bytes anywhere else."""
    pieces = _patch(files, options)
    write(
        (plain(each.decode(errors="replace")).encode() for each in pieces) if sys.stdout.isatty() else pieces
    )


def _patch(files: list[FileChange], options: PatchOptions) -> Iterator[bytes]:
    for change in (each for each in files if each.status != "unchanged"):
        if reason := _why_left_out(change, options):
            warn(f"left out {change.path}: {reason}")
            continue
        if not change.exact:
            warn(f"guessed {change.path}: {doubt_words(change.doubt, change.missing_agents)}")
        before, after = (each.data if each.exists else None for each in change.guess)
        if options.reverse:
            before, after = after, before
            if options.force and change.has_lines_of_others:
                warn(f"{change.path}: {_REMOVES_OTHERS}")
        yield from patch_of(change.path, before, after)


def _why_left_out(change: FileChange, options: PatchOptions) -> str:
    """Return why a file is left out of the patch. Empty if it is included."""
    if is_outside(change.path):
        return "it lies outside the working directory"
    if is_in_git_folder(change.path):
        return "git applies no patch to its own folder"
    if not change.exact:
        is_text = change.doubt not in ("binary", "oversize")
        is_recorded = not any(call.is_foreign for _, call in change.calls)
        can_guess = is_text and is_recorded and all(each.data is not None for each in change.guess)
        if not (options.guess and can_guess):
            hint = "; --guess adds a guess" if can_guess else ""
            return doubt_words(change.doubt, change.missing_agents) + hint
    if options.reverse and not options.force and change.has_lines_of_others:
        return f"{_REMOVES_OTHERS}; `kimi-vis revert` keeps those"
    return ""
