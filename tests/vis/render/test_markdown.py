"""Markdown in a row, and tables in little room."""

import pytest
from rich.console import Console

from vis.render.blocks import Passage
from vis.render.layout import chunks_of, lines_of
from vis.render.unmarked import unmarked


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("## It is **done**: see `a.py`", "It is done: see a.py"),
        ("**`tests`** pass,处理**购物车**的", "tests pass,处理购物车的"),
        ("a label cut **in the mid", "a label cut in the mid"),
        (
            "2**8 in src/**/*.py or **/x, f(**kwargs), `a**b`",
            "2**8 in src/**/*.py or **/x, f(**kwargs), a**b",
        ),
    ],
)
def test_a_row_drops_marks_and_keeps_other_stars(text, read):
    assert unmarked(text) == read


@pytest.mark.parametrize("columns", [2, 4, 12])
@pytest.mark.parametrize("width", [20, 45, 120])
def test_a_table_loses_no_text(columns, width):
    rows = [["head"] * columns, ["---"] * columns, ["z" * 70, *["some long words"] * (columns - 1)]]
    (chunk,) = chunks_of([Passage("markdown", "\n".join(f"|{'|'.join(row)}|" for row in rows))], width)
    shown = "".join(segment.text for line in lines_of(chunk, Console(), width) for segment in line)
    assert sorted(filter(str.isalpha, shown)) == sorted(filter(str.isalpha, "".join(map("".join, rows))))
