"""`A` in the app."""

import pytest

from tests.support import drive, symlink


@pytest.fixture
def second(project):
    first = project.session("first")
    with first.turn("Start the file"):
        first.write("a.py", "one = 1\n")
    second = project.session("second")
    with second.turn("Add more"):
        second.edit("a.py", "one = 1\n", "one = 1\ntwo = 2\n")
    project.files["a.py"] = b"mine = 0\n" + project.files["a.py"]
    project.save()
    return second.built.directory


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_it_widens_on_the_same_line_and_esc_returns(project, second, size):
    async with drive(second, home=project.home, size=size) as app:
        await app.press("d", "b", "A")
        assert "2 of 3 lines" in app.text
        assert "second   t0" in app.cursor_line
        await app.press("escape")
        assert "before 1 │ one" in app.text


async def test_enter_opens_the_call_in_the_other_session(project, second):
    async with drive(second, home=project.home) as app:
        await app.press("d", "A")
        assert "Start the file" in app.text
        await app.press("J", "K", "enter")
        await app.until(lambda: app.screen.session.id == "session_first" and "Write" in app.cursor_line)


async def test_a_file_that_is_gone_is_named(project, second):
    (project.root / "a.py").unlink()
    async with drive(second, home=project.home) as app:
        await app.press("d", "A")
        assert any("there is no file" in each.message for each in app.app._notifications)


async def test_a_file_that_was_written_through_a_link(project):
    (project.root / "docs").mkdir()
    symlink(project.root / "CLAUDE.md", "docs/rules.md")
    shop = project.session("a")
    with shop.turn():
        shop.write("CLAUDE.md", "Be brief.\n")
    project.save()
    async with drive(shop.built.directory, home=project.home) as app:
        await app.press("d", "A")
        assert "1 of 1 line" in app.text
