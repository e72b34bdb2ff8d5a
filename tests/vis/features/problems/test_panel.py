import pytest

from tests.support import demo_directory, drive


def failing(command):
    return "Bash", {"command": command}, f"{command}: not found", True


@pytest.fixture
def troubled(built):
    """In time order: `one` in main, `two` in a subagent, `three` undone, and `four` twice."""
    main = built.main
    main.turn("first", tools=[failing("one")])
    main.prompt("delegate")
    main.step()
    child = main.spawn("agent-0", "help")
    built.agent("agent-0").turn("help", tools=[failing("two")])
    main.end_subagent(child)
    main.end_turn()
    main.turn("mistake", tools=[failing("three")])
    main.undo()
    main.turn("last", tools=[failing("four")] * 2)
    return built.save()


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_snapshot(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await app.press("8")
        snapshot(f"problems_{size[0]}x{size[1]}", app.text)


async def test_e_goes_through_all_agents_and_branches_in_time_order_and_wraps(troubled):
    async with drive(troubled) as app:
        visited = []
        for key in "eeeeeEE":
            await app.press(key)
            visited.append(app.cursor_line.split("Bash ")[1].split()[0])
        assert visited == ["one", "two", "three", "four", "one", "four", "three"]
        [notice] = app.app._notifications
        assert notice.message == "3 of 4 · undone · failed: Bash three: three: not found"


async def test_e_starts_from_the_selected_row(troubled):
    async with drive(troubled) as app:
        await app.press("g", "J", "e")
        assert "Bash two" in app.cursor_line


async def test_the_view_unfolds_repeats_and_leads_to_turns(troubled):
    async with drive(troubled) as app:
        await app.press("8", "G")
        assert "Bash three" in app.cursor_line
        assert "undone" in app.cursor_line
        await app.press("k")
        assert "failed ×2  Bash four" in app.cursor_line
        await app.press("space", "j", "j")
        assert "t3.2" in app.cursor_line
        await app.press("enter")
        assert app.screen.navigator.position.panel == "Turns"
        assert "t3.2 · line" in app.text


async def test_the_count_and_the_view_are_live_and_honour_the_past(built):
    built.main.turn("fine")
    async with drive(built.save()) as app:
        await app.press("e")
        assert [each.message[:22] for each in app.app._notifications] == ["No errors or warnings."]
        await app.press("8")
        assert "No problems in any agent or branch." in app.text
        built.main.turn("bad", tools=[failing("one"), failing("two")])
        built.save()
        await app.until("Problems ⚠ 2")
        await app.until("Bash two")
        await app.press("comma", "comma")
        assert "Problems ⚠ 1" in app.text
        assert "Bash one" in app.text
        assert "Bash two" not in app.text


async def test_enter_opens_the_backup_that_holds_lost_history(built):
    built.main.turn("kept")
    kept = built.main.bytes()
    built.main.turn("lost for good")
    built.save()
    built.wire().rename(built.wire().with_name("wire.jsonl.bak"))
    built.wire().write_bytes(kept)
    async with drive(built.directory) as app:
        await app.press("8")
        assert "lost history" in app.cursor_line
        await app.press("enter")
        await app.until("t1 lost for good")
