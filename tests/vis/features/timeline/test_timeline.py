import re
from functools import partial

import pytest

from tests.support import demo_directory, drive, open_session
from vis.demo.builder.session import usage
from vis.features.timeline.panel import Timeline
from vis.render.row import fit, row_text


def drawn(view, scene, width=120):
    return [row_text(view.draw(scene, row, width)) for row in view.rows(scene)]


def line_with(lines, text):
    return next(line for line in lines if text in line)


def cells(line, glyphs):
    return {index for index, glyph in enumerate(line) if glyph in glyphs}


def present(built):
    return open_session(built.save()).load_all()[0]


@pytest.fixture
def busy(built):
    """Two subagents side by side, a day's pause, and a turn whose cache has gone cold."""
    main = built.main
    main.prompt("Delegate")
    main.step(usage(500, 10, 20_000))
    children = [main.spawn(f"agent-{number}", f"Job {number}") for number in (0, 1)]
    journals = [built.agent(child.id) for child in children]
    calls = []
    for journal in journals:
        journal.prompt("Work")
        journal.step()
        calls.append(journal.call("Bash", {"command": "make"}))
    main.wait(30_000)
    for journal, call, child in zip(journals, calls, children, strict=True):
        journal.result(call)
        journal.end_turn()
        main.end_subagent(child)
    main.end_turn()
    main.wait(86_400_000)
    main.prompt("Deploy")
    main.step(usage(21_000, 10))
    main.wait(10_000)
    approval = main.ask_approval("Bash", {"command": "deploy"})
    main.wait(10_000)
    call = main.resolve(approval)
    main.wait(40_000)
    main.result(call)
    main.end_turn()
    return built


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_snapshot(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await app.press("4")
        snapshot(f"timeline_{size[0]}x{size[1]}", app.text)


def test_lanes_show_parallel_work_and_each_kind_of_time_without_colour(busy):
    lines = drawn(Timeline(), present(busy))
    main, first, second = (line_with(lines, f"✓ {name} ") for name in ("main", "agent-0", "agent-1"))
    assert re.search("─{15,}.*≈+.*▇{4,}.*\\?{4,}▒{20,}", main)
    assert len(cells(main, "≈")) <= 4
    assert len(cells(first, "▒") & cells(second, "▒") & cells(main, "─")) >= 15


def test_the_first_lines_say_when_the_cache_stopped_and_why(busy):
    lines = drawn(Timeline(), present(busy))
    assert "stopped at main t1.1 after a pause of 24h00m" in lines[2]
    assert max(cells(line_with(lines, "cache share"), "✗")) == min(cells(line_with(lines, "t1 Deploy"), "▇"))


def test_a_past_position_shows_nothing_later(busy):
    now, view = present(busy), Timeline()
    assert any("Deploy" in line for line in drawn(view, now))
    past = now.session.agents["main"].scene_at(now.tree.turns.values[0].ending.line)
    lines = drawn(view, past)
    assert "never stopped hitting" in lines[2]
    assert not any("Deploy" in line for line in lines)


def test_compactions_and_undos_are_marked(built):
    built.main.turn("One", usage=usage(50_000))
    built.main.turn("Two", usage=usage(60_000))
    built.main.undo()
    built.main.turn("Three", usage=usage(70_000))
    built.main.compact("Summary")
    built.main.turn("Four", usage=usage(10_000))
    scene, view = present(built), Timeline()
    lines = drawn(view, scene)
    marks, undone, later = (line_with(lines, text) for text in ("↶ undo", "t1 ", "t2 "))
    assert max(cells(undone, "▇")) <= marks.rindex("↶") <= min(cells(later, "▇")) < marks.rindex("≡")
    assert "(undone) Two" in line_with(lines, "t1 ")


def test_every_line_fits_any_width(busy):
    scene, view = present(busy), Timeline()
    for key in [partial(view.turn_to, 1)] * 7 + [view.zoom_to_shared] * 2:
        for row in view.rows(scene):
            for width in (1, 20, 77, 200):
                assert sum(each.cell_length for each in fit(view.draw(scene, row, width), width)) == width
        key(scene, None)


async def test_zooming_from_many_turns_to_one_and_back(built):
    for number in range(120):
        built.main.turn(f"Prompt {number}")
    async with drive(built.save()) as app:
        await app.press("4", "G")
        assert "t110–t119" in app.cursor_line
        await app.press("space", "j", "j", "space")
        assert "t112 Prompt 112" in app.cursor_line
        assert "step 1" in app.text
        await app.press("u")
        assert "t112" in app.cursor_line
        assert "t113" in app.text
        await app.press("u")
        assert "t110–t119" in app.cursor_line


async def test_a_turn_shows_start_offsets_and_enter_leads_to_turns_and_back(busy):
    async with drive(busy.save()) as app:
        await app.press("4", "z", "j", "j")
        assert re.search(r"Bash deploy +\?+▒+ +\+1[01]s +40s", app.cursor_line)
        await app.press("enter")
        assert app.screen.navigator.position.panel == "Turns"
        assert "Bash deploy" in app.cursor_line
        await app.press("escape")
        assert "▒" in app.cursor_line


async def test_the_turn_selected_in_turns_is_marked_and_one_key_away(busy):
    async with drive(busy.save()) as app:
        await app.press("g", "4")
        assert "▲ here" in app.text
        await app.press("z")
        assert "t0 Delegate" in app.cursor_line
        await app.press("j", "j", "j", "enter")
        assert app.screen.navigator.position.agent_id == "agent-0"


async def test_tables_lead_to_the_longest_call_and_the_slowest_step(busy):
    async with drive(busy.save()) as app:
        await app.press("4", "l", "l")
        assert re.search("Bash +3 +1m40s", app.cursor_line)
        await app.press("enter")
        assert "Bash deploy" in app.cursor_line
        await app.press("escape", "l")
        assert re.search("t1.1 Bash deploy +1m0[01]s +1[01]s +40s +10s", app.cursor_line)
        assert re.search("idle before main t1 Deploy +24h00m", app.text)


def test_the_peak_of_the_context_stands_over_the_time_of_its_step(built):
    built.main.prompt("Slow")
    built.main.tool("Bash", {"command": "make"}, ms=60_000, usage=usage(1000))
    built.main.end_turn()
    built.main.turn("Large", usage=usage(200_000))
    for _ in range(10):
        built.main.turn("Small", usage=usage(1000))
    lines = drawn(Timeline(), present(built))
    top = line_with(lines, "context of main")
    assert set() < cells(top, "▁▂▃▄▅▆▇█░") <= cells(line_with(lines, "t1 Large"), "▇")


async def test_a_table_can_be_sorted_by_another_column(built):
    built.main.turn("Cached", usage=usage(100, 10, 900_000))
    built.agent("agent-0").turn("Fresh", usage=usage(50_000, 10))
    async with drive(built.save()) as app:
        await app.press("4", "l")
        assert "agent-0" in app.cursor_line
        await app.press("S", "down", "down", "down", "enter", "j")
        assert "▾cached" in app.text
        assert "main" in app.cursor_line


async def test_a_running_call_grows_with_the_clock_and_new_turns_arrive(built):
    main = built.main
    built.presence()
    main.prompt("Wait")
    main.step()
    call = main.call("Bash", {"command": "sleep"})
    async with drive(built.save(), now=lambda: main.now + 1000) as app:
        await app.press("4")
        main.wait(120_000)
        await app.until("tool 2m0")
        main.result(call)
        main.end_turn()
        main.turn("Arrived")
        built.save()
        await app.until("t1 Arrived")


async def test_a_session_without_turns_says_so(built):
    async with drive(built.save()) as app:
        await app.press("4", "space", "u", "z", "l", "space", "h")
        assert "No turns yet." in app.text
