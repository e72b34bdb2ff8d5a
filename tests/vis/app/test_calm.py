"""What the session screen shows at first sight: tabs, steps, columns, the footer and the help."""

import pytest

from tests.support import demo_directory, drive
from vis.app.panes.tabs import tab_at, tabs_row
from vis.demo.builder.context_size import usage
from vis.features.catalogue import PANELS, TABS
from vis.render.blocks import span_text
from vis.render.row import LineCounts, Row, fit, spans_width


def line_with(app, text):
    return next(line for line in app.text.splitlines() if text in line)


def footer(app):
    return app.text.splitlines()[-1]


def test_every_panel_is_in_one_tab():
    assert sorted(name for names in TABS.values() for name in names) == sorted(PANELS)


@pytest.mark.parametrize("width", [44, 60, 78, 140])
def test_every_tab_stays_in_reach(width):
    spans = tabs_row("Problems", {"Problems": "⚠ 2"}, width, "").left
    assert spans_width(spans) <= width
    assert {tab_at(span_text(span)) for span in spans} - {None} == {names[0] for names in TABS.values()}


def test_removed_lines_are_red():
    segments = fit(Row(["a.py"], [LineCounts("+30 -1")]), 40)
    assert [(each.text, str(each.style)) for each in segments[-2:]] == [("+30 ", "green"), ("-1", "red")]


async def test_a_plain_session_shows_nothing_that_is_empty(built):
    built.main.turn("hello", "hi")
    async with drive(built.save(), size=(100, 30)) as app:
        for word in ("Branches", "Tasks", "Plans", "Problems", "undos", "revert", "agents", "step 1"):
            assert word not in app.text
        assert app.screen.panes.detail.widget.size.height > 15
        await app.press("6")
        assert "6 Plans" in app.text


async def test_a_step_has_a_row_on_a_key_or_when_it_is_unusual(built):
    for prompt, new, cached in [("cold", 20_000, 0), ("warm", 100, 20_000), ("missed", 20_000, 0)]:
        built.main.turn(prompt, usage=usage(new, 10, cached))
    async with drive(built.save(), size=(100, 40)) as app:
        await app.press("z", "g")
        assert app.text.count("step 1") == 1
        assert "step 1  cache miss" in app.text.partition("missed")[2]
        await app.press("S")
        assert app.text.count("step 1") == 3


async def test_numbers_end_under_their_headings(home):
    async with drive(demo_directory(home), size=(120, 50)) as app:
        heading = line_with(app, "start steps")
        for row, name, figure in [
            ("t1 Fix", "tokens", "84k"),
            ("t5 The", "tokens", "169k"),
            ("t5 The", "lines", "-1"),
            ("Bash pytest", "time", "906ms"),
        ]:
            assert line_with(app, row)[: heading.index(name) + len(name)].endswith(figure)


async def test_the_footer_and_the_help_follow_the_row(home):
    async with drive(demo_directory(home), size=(80, 24)) as app:
        assert ("w why" in footer(app), "u revert" in footer(app)) == (True, False)
        await app.press("g", "J")
        assert ("w why" in footer(app), "u revert" in footer(app)) == (False, True)
        await app.press("question_mark")
        for text in ("1✗", "1×", "∴", "¶", "revert its edits"):
            assert text in app.text


async def test_the_agent_tree_gives_way_and_comes_on_its_key(home):
    async with drive(demo_directory(home)) as app:
        for key, is_shown in [("1", True), ("d", False), ("a", True), ("escape", False)]:
            await app.press(key)
            assert ("─ agents ─" in app.text) == is_shown
