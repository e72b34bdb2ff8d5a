"""The line diff that all features use."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Container, Hashable, Iterator, Sequence
from itertools import compress, count
from typing import Literal, NamedTuple

from transcript.differences import shared_start

MAX_CELLS = 400_000_000
"""Matching needs a bit for each pair of lines. Larger inputs are halved, so the diff may not be minimal."""
_FEW_EDITS = 2000


class LineEdit(NamedTuple):
    """A range of old lines and the range that it became. One side of a change may be empty."""

    kind: Literal["equal", "changed"]
    old_start: int
    old_stop: int
    new_start: int
    new_stop: int


def line_edits(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[LineEdit]:
    """Return alternating equal and changed ranges that cover both inputs, with the fewest lines changed."""
    edits: list[LineEdit] = []
    old_at = new_at = 0
    for old_start, new_start, size in [*_shared_runs(old, new), (len(old), len(new), 0)]:
        if (old_at, new_at) != (old_start, new_start):
            edits.append(LineEdit("changed", old_at, old_start, new_at, new_start))
        old_at, new_at = old_start + size, new_start + size
        if size:
            edits.append(LineEdit("equal", old_start, old_at, new_start, new_at))
    return edits


def _shared_runs(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[list[int]]:
    """The runs of lines that both have, each as its start in both and its length."""
    codes = dict(zip(dict.fromkeys(old), count()))
    old_places, old_codes = _shared_lines(old, set(new), codes)
    new_places, new_codes = _shared_lines(new, codes, codes)
    runs: list[list[int]] = []
    for i, j, size in _blocks(old_codes, new_codes, 0, 0):
        while size:
            old_at, new_at = old_places[i], new_places[j]
            length = _run_length(new_places, j, _run_length(old_places, i, size))
            if runs and old_at - runs[-1][0] == new_at - runs[-1][1] == runs[-1][2]:
                runs[-1][2] += length
            else:
                runs.append([old_at, new_at, length])
            i, j, size = i + length, j + length, size - length
    return runs


def _shared_lines(
    lines: Sequence[Hashable], others: Container[Hashable], codes: dict[Hashable, int]
) -> tuple[list[int], list[int]]:
    """The places and codes of the lines that the other side has too."""
    is_shared = list(map(others.__contains__, lines))
    return list(compress(count(), is_shared)), list(map(codes.__getitem__, compress(lines, is_shared)))


def _run_length(places: list[int], start: int, limit: int) -> int:
    """How many places from `start` on have no gap between them, up to `limit`."""
    return bisect_right(range(limit), places[start], key=lambda step: places[start + step] - step)


def _blocks(old: list[int], new: list[int], old_at: int, new_at: int) -> Iterator[tuple[int, int, int]]:
    """Yield the matching blocks, each as its start in both lists and its length."""
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    yield old_at, new_at, head
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    old_at, new_at = old_at + head, new_at + head
    if len(old) * len(new) > MAX_CELLS:
        i, j = _middle_by_edits(old, new) or _middle(old, new)
        yield from _blocks(old[:i], new[:j], old_at, new_at)
        yield from _blocks(old[i:], new[j:], old_at + i, new_at + j)
    elif old and new:
        from rapidfuzz.distance import Indel

        for block in Indel.editops(old, new).as_matching_blocks():
            yield old_at + block.a, new_at + block.b, block.size
    yield old_at + len(old), new_at + len(new), tail


def _middle_by_edits(old: list[int], new: list[int]) -> tuple[int, int] | None:
    """Find a split point in the middle half's longest unchanged run. None if there are many edits."""
    from rapidfuzz.distance import Levenshtein

    if (distance := Levenshtein.distance(old, new, score_cutoff=_FEW_EDITS)) > _FEW_EDITS:
        return None
    first, stop = len(old) // 4 + 1, len(old) * 3 // 4
    blocks = Levenshtein.editops(old, new, score_hint=distance).as_matching_blocks()
    inside = ((max(each.a, first), min(each.a + each.size, stop), each.b - each.a) for each in blocks)
    start, end, move = max(inside, key=lambda span: span[1] - span[0])
    return ((start + end) // 2, (start + end) // 2 + move) if start < end else None


def _middle(old: list[int], new: list[int]) -> tuple[int, int]:
    """Find a split point in the middle half: a line unique on both sides that moved a typical distance."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {code: place for place, code in enumerate(new) if new_counts[code] == 1 == old_counts[code]}
    middle = range(len(old) // 4 + 1, len(old) * 3 // 4)
    moves = sorted((places[old[at]] - at, at) for at in middle if old[at] in places)
    if not moves:
        return len(old) // 2, len(new) // 2
    move, at = moves[len(moves) // 2]
    return at, at + move
