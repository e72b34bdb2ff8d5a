"""Reading a session as a conversation, in the app and with `show --conversation`."""

import pytest
from textual.events import MouseScrollUp

from tests.support import demo_directory, drive, run
from vis.features.turns import reading

FAR = 10**13
TESTS = ("Bash", {"command": "pytest"}, "the needle broke\nCommand failed with exit code: 1.", True)


@pytest.fixture
def story(built):
    built.presence(started_at=FAR)
    for number in range(30):
        tools = [("Read", {"path": f"file{number}.py"}, "1\tx"), *[TESTS] * (number == 3)]
        built.main.turn(f"prompt {number}\nits second line", f"**Reply** {number}\n\n- one\n- two", tools)
    built.save()
    return built


def cursor_line(app):
    return next(line for line in app.text.splitlines() if line.startswith("│▌"))


def spot(app, text):
    return next((line.index(text), y) for y, line in enumerate(app.text.splitlines()) if text in line)


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_the_demo(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await app.until("⚠")
        await app.press("v", "g", "J", "J")
        snapshot(f"conversation_{size[0]}x{size[1]}", app.text)


async def test_it_opens_at_the_end_and_follows_until_the_reader_moves(story):
    async with drive(story.directory) as app:
        await app.press("v")
        assert "Reply 29" in app.text
        story.main.turn("news", "fresh reply")
        story.save()
        await app.until("fresh reply")
        await app.press("k", "k")
        here = cursor_line(app)
        story.main.turn("more news", "later reply")
        story.save()
        await app.until("f follows")
        assert cursor_line(app) == here
        assert "later reply" not in app.text
        await app.press("f")
        assert "later reply" in cursor_line(app)


async def test_every_line_is_passed_once_from_start_to_end(story):
    printed = run("show", story.directory, "--conversation").stdout.partition("\n\n")[2].splitlines()
    async with drive(story.directory, size=(80, 24)) as app:
        await app.press("v", "g")
        await app.burst(*"j" * (len(printed) - 2))
        assert "one" in cursor_line(app)
        assert app.screen.navigator.position.line is not None
        await app.press("j")
        assert app.screen.navigator.is_following


async def test_a_run_unfolds_in_place_and_so_does_a_call_in_it(story):
    async with drive(story.directory) as app:
        await app.press("v", "g", "J", "J", "J", *"jjjj")
        assert "▸ read file3.py, ran pytest ✗" in cursor_line(app)
        before = spot(app, "read file3.py")
        await app.press("space", "j", "j", "enter")
        assert spot(app, "read file3.py") == before
        assert "│ the needle broke" in app.text
        await app.press("h", "h")
        assert "▸ read file3.py" in cursor_line(app)
        await app.press("K", "space")
        assert "▾ read file3.py" in app.text


async def test_the_position_is_shared_with_the_tree_and_other_panels(story):
    async with drive(story.directory) as app:
        await app.press("g", "J", "J", "v")
        assert "t2 " in cursor_line(app)
        await app.press("J", "7", "1")
        assert "t3 " in cursor_line(app)
        assert "conversation" in app.text
        await app.press("v")
        assert "prompt 3" in app.cursor_line


async def test_a_hit_is_unfolded_and_highlighted(story):
    async with drive(story.directory) as app:
        await app.press("v", "slash", *"needle", "enter")
        await app.until("the needle broke")
        assert "the needle broke" in cursor_line(app)
        assert app.screen.get_style_at(*spot(app, "needle")).underline


async def test_only_what_is_near_the_screen_is_typeset(story, monkeypatch):
    seen = set()
    typeset = reading.typeset
    monkeypatch.setattr(
        reading, "typeset", lambda scene, row, *a, **k: seen.add(row) or typeset(scene, row, *a, **k)
    )
    async with drive(story.directory, size=(80, 24)) as app:
        await app.press("v")
    assert 0 < len(seen) < 20


async def test_the_mouse_scrolls_and_unfolds(story):
    async with drive(story.directory) as app:
        await app.press("v")
        x, y = spot(app, "▸ read file27.py")
        await app.pilot._post_mouse_events([MouseScrollUp], offset=(x, y))
        await app.settle()
        assert spot(app, "▸ read file27.py")[1] > y
        await app.pilot.click(offset=spot(app, "▸ read file27.py"))
        await app.until("✓ Read file27.py")


async def test_an_empty_session_and_an_undo_under_the_reader(built):
    built.presence(started_at=FAR)
    async with drive(built.save()) as app:
        await app.press("v", "j", "G", "space", "J", "enter", "pageup")
        assert "No turns yet" in app.text
        built.main.turn("kept")
        built.main.turn("regretted", "Gone soon")
        built.save()
        await app.until("Gone soon")
        await app.press("k", "k")
        built.main.undo()
        built.save()
        await app.until("undo removed 1 turn")
        assert "Gone soon" not in app.text
        await app.press("left_square_bracket")
        assert "to be undone" in cursor_line(app)


def test_show_prints_it_and_full_unfolds_it(story):
    text = run("show", story.directory, "--conversation").stdout
    assert "┃ prompt 3\n┃ its second line\n\n  ▸ read file3.py, ran pytest ✗\n\n  **Reply** 3\n" in text
    assert "the needle broke" in run("show", story.directory, "--conversation", "--full").stdout
    assert run("show", story.directory, "--conversation", "--json").exit_code == 2


@pytest.mark.parametrize("starts_with_skill", [False, True])
async def test_a_search_hit_before_any_turn_can_be_read_as_a_conversation(built, starts_with_skill):
    built.main.reminder("The needle")
    if starts_with_skill:  # its marker is the first item, and has no paragraph
        built.main.prompt("Notes", origin={"kind": "skill_activation", "trigger": "user-slash"})
    async with drive(built.save()) as app:
        await app.press("slash", *"needle", "enter", "1", "v", "j", "G", "n")
        assert "conversation" in app.text
