"""The session screen: room for content, the mouse, and going to a place."""

import pytest

from tests.support import drive, run, run_json, turns_of
from vis.demo.builder.session import START
from vis.kit.job import BackgroundJob
from vis.render.figures import clock

LONG = "Find out why the last page of the orders never shows up, and then fix it"
HOUR = 3_600_000


@pytest.fixture
def story(built):
    main = built.main
    main.turn(
        LONG, "alpha beta gamma", [("Bash", {"command": "make"}, "Command failed with exit code: 2.", True)]
    )
    main.wait(2 * HOUR)
    main.turn("after lunch", "second reply")
    main.wait(23 * HOUR)
    main.prompt("next day")
    child = main.spawn("agent-1", "Look around", "Explore")
    built.agent("agent-1").turn("Look around", "Nothing to see")
    main.end_subagent(child, "Nothing to see")
    main.reply("third reply")
    main.end_turn()
    built.save()
    return built


def spot(app, text):
    return next((line.index(text), y) for y, line in enumerate(app.text.splitlines()) if text in line)


async def click(app, text):
    await app.pilot.click(offset=spot(app, text))
    await app.settle()


async def test_turns_show_their_time_and_a_long_pause_is_a_row(story):
    async with drive(story.directory, size=(170, 40)) as app:
        await app.press("g")
        assert LONG[:50] in app.cursor_line
        assert clock(START)[:5] in app.cursor_line
        await app.press("j")
        assert "pause of 2h00m" in app.cursor_line
        await app.press("J")
        assert "after lunch" in app.cursor_line


@pytest.mark.parametrize("size", [(170, 40), (110, 30), (80, 24)])
async def test_any_pane_can_have_the_whole_screen_and_turns_can_be_leafed_through(story, size):
    async with drive(story.directory, size=size) as app:
        await app.press("g", "m")
        for _ in range(3):
            pane = app.screen.focused
            assert pane.size.width == size[0] - 2
            assert pane.size.height == size[1] - 5 - (pane.id == "rows")  # the heading
            await app.press("tab")
        await app.press("tab", "J")
        assert "second reply" in app.text
        await app.press("K")
        assert "alpha beta" in app.text
        await app.press("escape")
        assert "alpha beta" in app.text
        assert "after lunch" in app.text


async def test_what_looks_clickable_is(story):
    async with drive(story.directory) as app:
        await app.until("⚠")
        await click(app, "▸")
        assert "Bash make" in app.text
        await click(app, "⚠")
        assert app.screen.navigator.position.panel == "Problems"
        await click(app, "Cost")
        await click(app, "tools")
        assert "[tools]" in app.text
        await click(app, "Profile")
        assert app.screen.navigator.position.panel == "Profile"
        await click(app, "Turns")
        await click(app, "read  /")
        assert "conversation" in app.text
        await click(app, "? help")
        assert "Esc closes" in app.text


async def test_the_hints_of_the_monitor_and_of_usage_are_clickable_too(story):
    async with drive(story.directory, size=(110, 24)) as app:
        await app.press("s")
        await app.until("urgent first")
        for hint, shown in [
            ("Tab sort", "newest first"),
            ("^T usage", "read again"),
            ("Esc back", "newest first"),
            ("? help", "Usage over all sessions"),
        ]:
            await click(app, hint)
            await app.until(shown)
        await app.press("escape", "a", "question_mark")
        assert app.screen.typed.value == "a?"


async def test_a_narrow_header_keeps_the_status_whole(built):
    built.main.turn("A long title that takes all the room that a title may have")
    built.main.turn("second")
    built.main.undo()
    built.main.prompt("third")
    built.main.todos({"one": "done"})
    built.main.end_turn("failed", "no")
    async with drive(built.save(), size=(80, 24)) as app:
        assert "○ not running, last turn failed" in app.text.splitlines()[0]


@pytest.mark.parametrize("keys", [["g"], ["g", "v"]])
async def test_text_that_is_dragged_over_is_copied(story, keys):
    async with drive(story.directory) as app:
        await app.press(*keys)
        x, y = spot(app, "beta gamma")
        await app.pilot.mouse_down(offset=(x, y))
        await app.pilot.hover(offset=(x + 7, y))
        await app.pilot.mouse_up(offset=(x + 7, y))
        await app.until(lambda: app.app.clipboard)
        assert app.app.clipboard.startswith("beta ga")
        assert app.screen.get_style_at(x, y).bgcolor != app.screen.get_style_at(x - 2, y).bgcolor


async def test_going_to_a_turn_a_step_a_line_and_a_time(story):
    yesterday_only = clock(START + 2 * HOUR)[:5]
    places = {
        "t1": "after lunch",
        "t0.2": ".2 ¶ alpha",
        str(story.main.line): "third reply",
        clock(START, date=True)[:-3]: LONG[:20],
        yesterday_only: "after lunch",
        clock(START + 5 * HOUR)[:5]: "next day",
    }
    async with drive(story.directory) as app:
        for typed, row in places.items():
            await app.burst("colon", *typed, "enter")
            assert row in app.cursor_line, typed
        for typed, refusal in {
            "t9": "There is no t9",
            "9999": "has lines 1 to",
            "25:00": "is not a valid time",
        }.items():
            await app.burst("colon", *typed, "enter")
            assert refusal in next(iter(app.app._notifications)).message


def test_at_takes_a_time(story):
    def turns_at(time):
        return len(turns_of(run_json("show", story.directory, "--at", time)))

    assert turns_at(clock(START + HOUR, date=True)) == 1
    assert turns_at(clock(START + 3 * HOUR)) == 2
    assert turns_at(clock(START + 9 * HOUR, date=True).replace(" ", "T") + "+08:00") == 1
    assert "outside this agent's turns" in str(
        run("show", story.directory, "--at", "1999-01-01 10:00").exception
    )


async def test_background_work_starts_though_its_frame_never_comes(story, monkeypatch):
    async with drive(story.directory) as app:
        results = []
        job = BackgroundJob(app.screen, results.append)
        monkeypatch.setattr(app.screen, "call_after_refresh", lambda callback: None)
        job.submit(lambda: "done", results.append)
        await app.until(lambda: results)
        assert (results, job.is_busy) == (["done"], False)
