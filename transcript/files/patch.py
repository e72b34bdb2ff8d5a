"""Groups differences into hunks, and writes patches for `git apply`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from transcript.files.operations import encoded, split_lines
from transcript.line_edits import LineEdit, line_edits

CONTEXT = 3
_NEEDS_ESCAPE = re.compile(rb'[\x00-\x1f"\\\x7f]')
_IGNORED_BY_HFS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_GIT_FOLDER = re.compile(r"(?:^|[/\\])(?:\.git|git~1)[. ]*(?:[/\\:]|$)", re.I)


class FileDiff(NamedTuple):
    old: list[bytes]
    new: list[bytes]
    edits: list[LineEdit]


@lru_cache(1)  # a file's counts are followed by its hunks
def file_diff(before: bytes, after: bytes) -> FileDiff:
    old, new = split_lines(before), split_lines(after)
    return FileDiff(old, new, line_edits(old, new))


def hunks(edits: Sequence[LineEdit], context: int = CONTEXT) -> list[list[LineEdit]]:
    """Group the changes into hunks, each with `context` equal lines around its changes."""
    groups: list[list[LineEdit]] = [[]]
    for index, edit in enumerate(edits):
        _, old_start, old_stop, new_start, new_stop = edit
        is_first, is_last = index == 0, index == len(edits) - 1
        if edit.kind == "changed" or (not is_first and not is_last and old_stop - old_start <= 2 * context):
            groups[-1].append(edit)
            continue
        kept = min(context, old_stop - old_start)
        if not is_first:
            groups[-1].append(LineEdit("equal", old_start, old_start + kept, new_start, new_start + kept))
        if not is_last:
            groups.append([LineEdit("equal", old_stop - kept, old_stop, new_stop - kept, new_stop)])
    return [group for group in groups if group]


def hunk_range(hunk: Sequence[LineEdit]) -> str:
    """Return a hunk's header, such as `@@ -3,7 +3,8 @@`."""
    sides = (hunk[0].old_start, hunk[-1].old_stop), (hunk[0].new_start, hunk[-1].new_stop)
    old, new = (f"{start + (stop > start)},{stop - start}" for start, stop in sides)
    return f"@@ -{old} +{new} @@"


def hunk_lines(hunk: Sequence[LineEdit], old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    for kind, old_start, old_stop, new_start, new_stop in hunk:
        yield from _marked(b" " if kind == "equal" else b"-", old[old_start:old_stop])
        if kind == "changed":
            yield from _marked(b"+", new[new_start:new_stop])


def is_in_git_folder(path: str) -> bool:
    """Whether a part of the path can mean `.git` on some file system."""
    return bool(_GIT_FOLDER.search(_IGNORED_BY_HFS.sub("", path)))


def patch_of(path: str, before: bytes | None, after: bytes | None) -> Iterator[bytes]:
    """Yield the patch of one file, or nothing if it is unchanged. None means that the file does not exist."""
    if before == after:
        return
    old_name, new_name = (_quoted(encoded(f"{side}/{path}")) for side in "ab")
    yield b"diff --git %b %b\n" % (old_name, new_name)
    if before is None or after is None:
        yield b"%b file mode 100644\n" % (b"new" if before is None else b"deleted")
    if not before and not after:
        return
    tab = b"\t" if " " in path else b""
    yield b"--- %b\n" % (b"/dev/null" if before is None else old_name + tab)
    yield b"+++ %b\n" % (b"/dev/null" if after is None else new_name + tab)
    old, new, edits = file_diff(before or b"", after or b"")
    for hunk in hunks(edits):
        yield f"{hunk_range(hunk)}\n".encode()
        yield from hunk_lines(hunk, old, new)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line if line.endswith(b"\n") else b"%b%b\n\\ No newline at end of file\n" % (mark, line)


def _quoted(name: bytes) -> bytes:
    escaped = _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % found[0][0], name)
    return name if escaped == name else b'"%b"' % escaped
