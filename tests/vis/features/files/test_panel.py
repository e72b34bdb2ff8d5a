"""The Files panel, and what the other panels say of files."""

import pytest

from tests.support import drive, open_session
from tests.workshop import Workshop
from vis.features.branches.panel import Branches
from vis.features.turns.panel import Turns

TEXT = "".join(f"value_{number} = {number}\n" for number in range(30))


@pytest.fixture
def shop(tmp_path):
    shop = Workshop(tmp_path, {"a.py": TEXT, "b.py": "b = 1\n", "notes.md": "Notes\n"})
    with shop.turn("Raise the second"):
        shop.read("notes.md")
        shop.edit("a.py", "value_2 = 2", "value_2 = 200")
    with shop.turn("Have a helper add one"):
        child, agent = shop.subagent()
        shop.edit("/home/sam/tidepool/a.py", "value_20 = 20", "value_20 = 20\nextra = 1", agent)
        agent.end_turn()
        shop.main.end_subagent(child, "Done")
        shop.edit("b.py", "1", "2")
        shop.edit("./b.py", "2", "1")
    shop.main.undo()
    with shop.turn("Write the docs"):
        shop.write("docs.md", "# Docs\n")
        shop.shell()
    return shop


def words(text):
    return " ".join(text.split())


async def test_the_list_and_the_diff(shop):
    async with drive(shop.save()) as app:
        await app.press("d")
        for part in (
            "2 files changed +3 -1",
            "M a.py +2 -1",
            "= b.py",
            "A docs.md +1 -0",
            "1 shell",
        ):
            assert part in words(app.text)
        for part in ("@@ t0: Raise the second", "3 + value_2 = 200", "@@ t1 agent-0 (undone): Have a helper"):
            assert part in words(app.text)
        assert "notes.md" not in app.text
        await app.press("R")
        assert "r notes.md 1 read" in words(app.text)


async def test_enter_on_a_line_goes_to_the_subagent_s_call_and_esc_comes_back(shop):
    async with drive(shop.save(), size=(80, 24)) as app:
        await app.press("d", "enter")
        assert "Last exact at the end of t1" in app.text
        assert "t0 3 │ value_2 = 200" in words(app.cursor_line)
        await app.press("J", "enter")
        assert "Edit a.py" in app.cursor_line
        assert app.screen.panes.navigator.position.agent_id == "agent-0"
        await app.press("escape")
        assert "↶t1 agent-0 22 │ extra = 1" in words(app.cursor_line)
        await app.press("escape")
        assert "M a.py" in app.cursor_line


async def test_a_file_s_history_opens_it_as_it_was(shop):
    async with drive(shop.save()) as app:
        await app.press("d", "space", "j")
        assert "t0 Edit Raise the second" in app.cursor_line
        await app.press("b")
        assert "✓ exact" in app.text
        assert "extra" not in app.text


async def test_scopes_follow_the_position(shop):
    async with drive(shop.save()) as app:
        await app.press("d", "F", "down", "down", "down", "enter")
        assert "M a.py +1 -0" in words(app.text)
        assert "docs.md" not in app.text
        await app.press("F", "down", "enter")
        assert "t2 Write the docs" in app.text
        assert "a.py" not in app.text
        await app.press("F", "enter", "left_square_bracket")
        assert "M a.py +2 -1" in words(app.text)
        assert "docs.md" not in app.text


async def test_the_list_follows_a_running_turn(shop):
    shop.main.prompt("More")
    async with drive(shop.save()) as app:
        await app.press("d")
        shop.write("late.py", "x = 1\n")
        shop.save()
        await app.until("A late.py")


async def test_turn_and_undo_rows_count_by_the_same_history(shop):
    async with drive(shop.save()) as app:
        rows = [words(line) for line in app.text.splitlines()]
        assert any("Raise the second" in row and " +1 -1 " in row for row in rows)
        assert any("undo" in row and "1 file left changed" in row for row in rows)


async def test_a_file_s_history_marks_the_edits_that_were_lost(tmp_path):
    shop = Workshop(tmp_path, {"a.py": TEXT})
    with shop.turn():
        shop.race("a.py", [("= 3\n", "= 33\n"), ("= 7\n", "= 77\n")], winner=1)
    async with drive(shop.save()) as app:
        await app.press("d", "space")
        assert "agent-0 Edit Go on lost +1 -1" in words(app.text)
        assert "agent-1 Edit Go on +1 -1" in words(app.text)


def test_rows_that_count_files_are_drawn_again_when_a_subagent_has_been_read(shop):
    session = open_session(shop.save())
    session.load("main")
    scene, panels = session.agents["main"].scene, (Turns(), Branches())
    before = [panel.version(scene) for panel in panels]
    session.load("agent-0")
    assert all(panel.version(scene) != version for panel, version in zip(panels, before, strict=True))
