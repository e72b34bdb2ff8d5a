"""Decides which lines survived a change that no call explains.

A diff also pairs common lines such as `}` by chance. Those count only where the lines around them agree.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from transcript.line_edits import line_edits

_WORD = re.compile(rb"[\w\x80-\xff]+")
_KEYWORDS = frozenset(
    b"break continue default do done else end endif esac except fi finally pass return then try "
    b"false nil none null true".split()
)


class _Run(NamedTuple):
    """Consecutive lines that both versions have, apart from single replaced lines."""

    old_start: int
    new_start: int
    size: int


def surviving_lines(old: list[bytes], new: list[bytes], authors: Sequence[object]) -> dict[int, int]:
    """Map the index of each surviving line in `new` to its index in `old`, whose lines have `authors`."""
    in_old, in_new = Counter(old), Counter(new)

    def is_distinctive(line: bytes) -> bool:
        return in_old[line] == in_new[line] == 1 and not _KEYWORDS.issuperset(_WORD.findall(line.lower()))

    kept: dict[int, int] = {}
    old_end = new_end = 0
    for old_start, new_start, size in _runs(old, new):
        places = range(old_start, old_start + size)
        anchors = [
            at for at in places if old[at] == new[at - old_start + new_start] and is_distinctive(old[at])
        ]
        follows_rewrite = old_start > old_end and new_start - new_end > 1
        old_end, new_end = old_start + size, new_start + size
        if not anchors:
            continue
        first, last = anchors[0], anchors[-1]
        while not follows_rewrite and first > old_start and authors[first - 1] == authors[first]:
            first -= 1
        while last + 1 < old_end and authors[last + 1] == authors[last]:
            last += 1
        pairs = ((at - old_start + new_start, at) for at in range(first, last + 1))
        kept.update((now, then) for now, then in pairs if new[now] == old[then])
    return kept


def _runs(old: list[bytes], new: list[bytes]) -> list[_Run]:
    """Return the shared runs, each as long as it can be. A single replaced line does not end a run."""
    runs: list[_Run] = []
    old_end = new_end = 0
    for kind, old_start, old_stop, new_start, _ in line_edits(old, new):
        taken = max(old_end - old_start, new_end - new_start, 0)
        old_start, new_start = old_start + taken, new_start + taken
        if kind != "equal" or old_start >= old_stop:
            continue
        continues = runs and old_start - old_end == new_start - new_end <= 1
        old_end, new_end = old_start, new_start
        while old_end < len(old) and new_end < len(new) and old[old_end] == new[new_end]:
            old_end, new_end = old_end + 1, new_end + 1
        if continues:
            old_start, new_start, _ = runs.pop()
        runs.append(_Run(old_start, new_start, old_end - old_start))
    return runs
