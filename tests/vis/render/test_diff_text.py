"""Diffs as they are drawn."""

from rich.console import Console

from vis.render.blocks import Passage
from vis.render.layout import chunks_of, lines_of

HUNK = "@@ -9,2 +9,2 @@ t4: Fix it\n def total():\n-    return price * 2\n+    return price * 3\n"


def drawn(text, width):
    chunks = chunks_of([Passage("diff", text, "a.py")], width)
    return [line for chunk in chunks for line in lines_of(chunk, Console(), width)]


def texts(text, width):
    return [" ".join("".join(each.text for each in line).split()) for line in drawn(text, width)]


def test_one_column_when_narrow_and_two_when_wide():
    assert texts(HUNK, 60) == [
        "@@ t4: Fix it",
        "9 def total():",
        "10 - return price * 2",
        "10 + return price * 3",
    ]
    assert texts(HUNK, 140)[1:] == [
        "9 def total(): │ 9 def total():",
        "10 - return price * 2 │ 10 + return price * 3",
    ]


def test_only_the_changed_words_are_marked():
    assert [each.text for line in drawn(HUNK, 60) for each in line if each.style and each.style.reverse] == [
        "2",
        "3",
    ]


def test_numbers_go_on_through_a_long_hunk():
    lines = texts("@@ -0,0 +1,900 @@\n" + "".join(f"+line {number}\n" for number in range(1, 901)), 60)
    assert lines[1:] == [f"{number} + line {number}" for number in range(1, 901)]


def test_a_line_longer_than_a_chunk_keeps_its_mark_and_the_next_its_number():
    lines = texts("@@ -0,0 +1,2 @@\n+" + "x" * 9000 + "\n+last\n", 100)
    assert ("".join(lines).count("x"), lines[-1]) == (9000, "2 + last")


def test_control_characters_are_shown_and_break_no_line():
    assert texts("-a\rb\x07\n+a\u2028c\x1b[2J\n", 60) == ["- a␍b␇", "+ a␤c"]


def test_a_removed_line_stands_beside_the_one_that_it_became():
    lines = texts("-total = price * 2\n+# Tax is included.\n+total = price * 3\n", 140)
    assert lines == ["│ + # Tax is included.", "- total = price * 2 │ + total = price * 3"]
