import random

import pytest

from transcript import line_edits as module
from transcript.line_edits import line_edits
from vis.render.diffs import diff_counts, diff_lines


@pytest.mark.parametrize("length", [2100, 50_000])
def test_small_changes_in_a_long_text_stay_small(length):
    old = [f"line {number}" for number in range(length)]
    new = [old[0], old[2], old[1], *old[3:-3], old[-2], old[-3], old[-1]]
    assert diff_counts(diff_lines("\n".join(old), "\n".join(new))) == (2, 2)


def longest_shared(old, new):
    row = [0] * (len(new) + 1)
    for line in old:
        above, row = row, [0]
        for place, other in enumerate(new):
            row.append(above[place] + 1 if line == other else max(row[-1], above[place + 1]))
    return row[-1]


@pytest.mark.parametrize("by_halves", [False, True])
def test_edits_cover_both_texts_and_change_the_fewest_lines(monkeypatch, by_halves):
    if by_halves:
        monkeypatch.setattr(module, "MAX_CELLS", 16)
    dice = random.Random(1)
    for _ in range(300):
        old, new = (dice.choices("abcdefghij", k=dice.randrange(20)) for _ in range(2))
        edits = line_edits(old, new)
        assert [line for each in edits for line in old[each.old_start : each.old_stop]] == old
        sides = ((old[a:b] if kind == "equal" else new[c:d]) for kind, a, b, c, d in edits)
        assert [line for side in sides for line in side] == new
        kept = sum(each.old_stop - each.old_start for each in edits if each.kind == "equal")
        assert by_halves or kept == longest_shared(old, new)


@pytest.mark.parametrize("period", [3, 50])
def test_small_changes_in_a_long_text_without_a_unique_line_stay_small(period):
    old = [place % period for place in range(60_000)]
    new = [*old[:100], *old[101:59_000], 1, *old[59_000:]]
    changed = [each for each in line_edits(old, new) if each.kind == "changed"]
    assert sorted((b - a, d - c) for _, a, b, c, d in changed) == [(0, 1), (1, 0)]
