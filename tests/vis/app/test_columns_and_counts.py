import re

import pytest

from tests.support import demo_directory, drive


@pytest.mark.parametrize(
    ("key", "heading", "figure"),
    [
        ("8", "tokens", r" 1\dk(?= +[\d.]+m?s )"),
        ("d", "lines", r"\+\d+  +-\d+"),
        ("5", "time", r" [\dm.]+s(?= *│)"),
        ("2", "tokens", r"  \d+k(?=.?│)"),
    ],
)
async def test_figures_end_under_their_heading(home, key, heading, figure):
    async with drive(demo_directory(home), size=(120, 50)) as app:
        await app.press(key)
        lines = app.text.partition("\n╰")[0].splitlines()[3:]
        end = next(line.rindex(heading) + len(heading) for line in lines if f" {heading} " in line)
        ends = [found.end() for line in lines if (found := re.search(figure, line))]
        assert len(ends) > 3
        assert set(ends) == {end}


async def test_review_counts_its_own_findings_and_honours_the_past(home):
    async with drive(demo_directory(home)) as app:
        await app.until("Changes ⚑ 1")
        assert "Problems ⚠ 2" in app.text
        await app.press("d")
        assert "Review ⚑ 1" in app.text
        await app.press("1", "g", "J", "t")
        assert "⚑" not in app.text


async def test_found_text_has_the_colour_of_the_background_in_the_light_theme(built):
    built.main.turn("find the needle")
    async with drive(built.save()) as app:
        await app.press("T", "slash", *"needle", "enter", "m")
        y, line = next((y, line) for y, line in enumerate(app.text.splitlines()) if "▌" in line)
        assert app.screen.get_style_at(line.index("needle"), y).reverse
