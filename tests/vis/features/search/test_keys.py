import pytest

from tests.support import demo_directory, drive
from vis.features.search import keys as search_keys
from vis.features.search import query as search_query
from vis.kit.panel import Position


@pytest.fixture
def walruses(built):
    built.main.turn("first walrus")
    built.main.turn("dropped walrus")
    built.main.undo()
    built.main.turn("look", tools=[("Bash", {"command": "ls"}, "seal\n" * 200 + "a folded walrus\n")])
    built.main.turn("thanks")
    built.agent("agent-0").turn("help", "a helpful walrus")
    return built.save()


async def look_for(app, text):
    await app.press("slash")
    app.screen.query_one("Input").value = text
    await app.press("enter")


async def test_hits_are_stepped_through_across_branches_and_agents(walruses):
    async with drive(walruses) as app:
        await look_for(app, "walrus")
        assert "1 of 4" in app.text
        assert "first walrus" in app.cursor_line
        await app.press("n")
        assert "2 of 4" in app.text
        assert "a folded walrus" in app.text
        await app.press("n")
        assert "dropped walrus" in app.cursor_line
        await app.press("n")
        assert app.screen.navigator.position.agent_id == "agent-0"
        await app.press("n", "N")
        assert "4 of 4" in app.text
        await app.press("escape")
        assert "of 4" not in app.text


async def test_it_starts_at_the_current_place_and_marks_matches(walruses):
    journal = (walruses / "agents/main/wire.jsonl").read_text("utf-8").split("\n")
    line = next(number for number, text in enumerate(journal, 1) if '"look"' in text)
    async with drive(walruses, position=Position("main", line=line + 1)) as app:
        await look_for(app, "re:wal+rus")
        assert "2 of 4" in app.text
        strips = app.screen._compositor.render_strips()
        marked = [each.text for strip in strips for each in strip if each.style and each.style.underline]
        assert marked.count("walrus") == 3  # two rows and the detail


async def test_the_list_of_hits_leads_back_to_turns(walruses):
    async with drive(walruses) as app:
        await app.press("0")
        assert "No search yet" in app.text
        await look_for(app, "walrus")
        await app.press("n")
        assert "✓ Bash ls" in app.cursor_line
        await app.press("n")
        assert "dropped walrus" in app.cursor_line
        assert "undone" in app.cursor_line
        await app.press("G", "enter")
        assert app.screen.navigator.position.panel == "Turns"
        assert "a helpful walrus" in app.cursor_line
        assert "4 of 4" in app.text


async def test_a_hit_says_its_tool_file_and_outcome_and_the_prompt_behind_a_subagent(built):
    built.main.prompt("Tidy the **zoo**")
    child = built.main.spawn("agent-1", "Rename it", "Rename")
    built.agent("agent-1").turn(
        "Rename it", tools=[("Edit", {"path": "pens/pool.py"}, "No walrus here", True)]
    )
    built.main.end_subagent(child)
    async with drive(built.save(), size=(170, 40)) as app:
        await app.press("0")
        await look_for(app, "walrus")
        assert "✗ Edit pens/pool.py" in app.cursor_line
        assert "for t0 Tidy the zoo" in app.cursor_line
        assert "agent-1 t0 Rename it" in app.text


async def test_new_records_join_the_hits(built, walruses):
    async with drive(walruses) as app:
        await look_for(app, "walrus")
        built.main.turn("one more walrus")
        built.save()
        await app.until("1 of 5")


async def test_searches_that_end_badly_say_so(built, monkeypatch):
    monkeypatch.setattr(search_keys, "MAX_HITS", 2)
    monkeypatch.setattr(search_query, "REGEX_SECONDS", 0.01)
    for _ in range(3):
        built.main.turn("walrus " + "a" * 60 + "!")
    told = {
        "narwhal": ("Not found: narwhal", "no hits"),
        "walrus": ("stopped at 2 hits", "1 of 2 · stopped early"),
        "re:(a|aa)+b$": ("the regex took", "stopped early"),
        "re:(": ("not a valid regex", ""),
    }
    built.main.turn("a" * 60 + "b!")
    async with drive(built.save()) as app:
        for typed, (notice, remark) in told.items():
            await look_for(app, typed)
            assert notice in list(app.app._notifications)[-1].message
            assert remark in app.text


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_snapshot(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await look_for(app, "test")
        await app.press("0")
        snapshot(f"hits_{size[0]}x{size[1]}", app.text)
