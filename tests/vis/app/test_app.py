"""The app, by keyboard and mouse."""

import shlex
import sys
import threading
from contextlib import nullcontext

import pytest
from textual.events import Key, MouseScrollUp

from tests.support import PATIENCE, Driver, demo_directory, drive, open_session
from vis.app.app import KimiVis
from vis.app.clipboard import MAX_OSC_52_BYTES
from vis.app.pager import pager_command, pager_input
from vis.demo.builder.session import numbered
from vis.features.turns import panel as turns
from vis.kit.panel import Position
from vis.session.session import Session

FAR = 10**13
MARKUP = "[/dim][red]x[/] \x1b]0;title\x07\x1b[2J\x9b"


def detail_text(app):
    pane = app.screen.panes.detail.widget
    return "\n".join(pane.render_line(y).text.rstrip() for y in range(pane.size.height))


def header(app):
    return app.text.partition("\n")[0]


@pytest.fixture
def story(built):
    main = built.main
    built.presence(started_at=FAR)
    main.turn(
        "first", tools=[("Bash", {"command": "make"}, "no rule\nCommand failed with exit code: 2.", True)]
    )
    main.turn("regretted", tools=[("Write", {"path": "left.py", "content": "x"}, "Wrote 1 byte")])
    main.undo()
    main.prompt("delegate")
    main.todos({"write it": "pending"})
    main.end_step()
    child = main.spawn("agent-1", "Look around", "Explore")
    built.agent("agent-1").turn("Look around", "Nothing to see")
    main.end_subagent(child, "Nothing to see")
    main.reply("All **done**")
    main.end_turn()
    built.save()
    return built


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_the_demo(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await app.until("⚠")
        snapshot(f"turns_{size[0]}x{size[1]}", app.text)


async def test_it_opens_on_the_newest_turn_unfolded_with_its_detail(story):
    async with drive(story.directory) as app:
        assert "▸ ✓ t0 first" in app.text
        assert "▾ ✓ t2 delegate" in app.text
        assert "All done" in app.cursor_line
        assert detail_text(app).strip() == "All done"


async def test_folding_by_key_and_by_mouse(story):
    async with drive(story.directory) as app:
        await app.press("g", "space")
        assert "exit 2 · no rule" in app.text
        await app.press("S", "j", "j", "h")
        assert "step 1" in app.cursor_line
        await app.press("h")
        assert app.text.count("exit 2") == 1  # in the step's detail
        await app.press("l", "K")
        assert "exit 2" in app.text
        await app.pilot.click("#rows", offset=(8, 0))
        await app.until(lambda: "exit 2" not in app.text)
        await app.press("J")
        assert "t2 delegate" in app.cursor_line


async def test_enter_goes_into_a_subagent_and_escape_back_to_the_same_row(story):
    async with drive(story.directory) as app:
        await app.press("k")
        row = app.cursor_line
        assert "Agent Explore" in row
        await app.press("enter")
        assert ("agent-1" in header(app), "Nothing to see" in app.cursor_line) == (True, True)
        await app.press("escape")
        assert app.cursor_line == row


async def test_the_agent_tree_is_a_key_away_on_a_small_screen(story):
    async with drive(story.directory, size=(80, 24)) as app:
        assert "agents" not in app.text
        await app.press("a", "j", "enter")
        assert "t0 Look around" in app.text


async def test_undo_points_mark_what_is_about_to_go_and_f_returns(story):
    async with drive(story.directory) as app:
        assert "1 file left changed" in app.text
        await app.press("left_square_bracket")
        assert "branch main" in header(app)
        assert ("t1 regretted" in app.cursor_line, "to be undone" in app.cursor_line) == (True, True)
        assert "delegate" not in app.text
        await app.press("f")
        assert "t2 delegate" in app.text


async def test_going_back_in_time_leaks_nothing_and_counts_what_arrives(story):
    async with drive(story.directory) as app:
        await app.press("comma")
        assert ("as at t2.2" in header(app), "todo 0/1" in header(app)) == (True, True)
        assert "All done" not in app.text
        await app.press("comma", "comma")
        assert ("as at t0.2" in header(app), "todo" in header(app), "Explore" in app.text) == (
            True,
            False,
            False,
        )
        before = story.main.line
        story.main.turn("later")
        story.save()
        await app.until(f"{story.main.line - before} new records")
        assert "later" not in app.text
        await app.press(*["full_stop"] * 4)
        assert ("as at" in header(app), "t3 later" in app.text) == (False, True)


async def test_it_follows_until_the_user_moves_away_and_then_stays_put(story):
    for number in range(60):
        story.main.turn(f"filler {number}")
    async with drive(story.save()) as app:
        story.main.turn("live", "fresh reply")
        story.save()
        await app.until(lambda: "fresh reply" in app.cursor_line)
        await app.press("pageup", "pageup", "space")
        rows = app.screen.main.widget
        before = [rows.render_line(y).text for y in range(rows.size.height)]
        story.main.turn("unseen")
        story.save()
        await app.until("new records")
        assert [rows.render_line(y).text for y in range(rows.size.height)] == before
        await app.press("f")
        assert "unseen" in app.text


async def test_the_wheel_pauses_following_and_a_resize_does_not(story):
    for number in range(60):
        story.main.turn(f"filler {number}")
    async with drive(story.save()) as app:
        await app.pilot.resize_terminal(80, 24)
        story.main.turn("live", "fresh reply")
        story.save()
        await app.until(lambda: "fresh reply" in app.cursor_line)
        rows = app.screen.main.widget
        rows.post_message(MouseScrollUp(rows, 5, 5, 0, 0, 0, shift=False, meta=False, ctrl=False))
        await app.until(lambda: not rows.is_at_end)
        story.main.turn("unseen")
        story.save()
        await app.until("new records")
        assert "unseen" not in app.text


async def test_the_place_outlives_a_replaced_journal(story):
    async with drive(story.directory) as app:
        await app.press("g", "space", "j", "j")
        row, tree, path = app.cursor_line, app.screen.main.scene.tree, story.wire("main")
        path.with_suffix(".new").write_bytes(path.read_bytes())
        path.with_suffix(".new").replace(path)
        await app.until(lambda: app.screen.main.scene.tree is not tree)
        assert app.cursor_line == row
        assert any("read afresh" in each.message for each in app.app._notifications)


async def test_an_approval_in_any_agent_raises_a_notice_and_shows_in_its_row(story):
    async with drive(story.directory, now=lambda: story.clock.now + 5000) as app:
        child = story.agent("agent-1")
        child.prompt("Again")
        child.ask_approval("Bash", {"command": "rm -r build"})
        story.save()
        await app.until("approval 5s")
        assert [each.message for each in app.app._notifications] == [
            "agent-1: waiting for approval: Bash rm -r build"
        ]


async def test_keys_that_are_typed_ahead_act_in_order(story):
    async with drive(story.directory) as app:
        for key in ["a", "j", "k", "enter", "F", "j", "enter"]:
            app.app.post_message(Key(key, None))
        await app.until("filter: errors")
        assert "exit 2" in app.text


async def test_rows_fill_the_width_after_a_change_of_layout(story):
    async with drive(story.directory) as app:
        before = app.text
        await app.press("2", "1")
        assert app.text == before


async def test_a_filter_that_moves_the_cursor_moves_the_shared_line_and_escape_clears_it(story):
    async with drive(story.directory) as app:
        await app.press("k", "F", "j", "enter")
        assert app.screen.navigator.position.line in (None, app.screen.main.row.line)
        await app.press("escape")
        assert "delegate" in app.text
        await app.press("a", "j", "enter", "escape")
        assert "agent-1" not in header(app)


async def test_a_turn_of_700_steps_and_one_huge_line(built):
    built.main.turn("Loop", tools=[("Bash", {"command": f"try {n}"}, "no") for n in range(700)])
    built.main.prompt("Dump")
    built.main.tool("Bash", {"command": "dump"}, "start " + "x" * 3_000_000 + " finish")
    async with drive(built.save()) as app:
        assert "start" in detail_text(app)
        await app.press("enter", "G")
        assert "finish" in detail_text(app)
        await app.press("escape", "g", "space", "J", "k", "k")
        assert "try 699" in app.cursor_line


async def test_agents_that_are_not_loaded_yet_show_progress_and_then_appear(story, home, monkeypatch):
    release, load = threading.Event(), Session.load
    monkeypatch.setattr(Session, "load", lambda *arguments: release.wait(PATIENCE) and load(*arguments))
    async with KimiVis(home, open_session(story.directory)).run_test(size=(140, 40)) as pilot:
        app = Driver(pilot)
        await app.until("Reading main… 0%")
        assert "reading agents 0/2" in app.text
        release.set()
        await app.until("1 Explore")
        assert "t2 delegate" in app.text


async def test_the_filter(story):
    async with drive(story.directory) as app:
        await app.press("F", "j", "enter")
        assert ("filter: errors" in app.text, "exit 2" in app.text, "delegate" in app.text) == (
            True,
            True,
            False,
        )


async def test_raw_copy_and_the_command_for_this_place(story):
    async with drive(story.directory) as app:
        await app.press("g", "space", "j", "y")
        assert app.app.clipboard == "no rule\nCommand failed with exit code: 2."
        await app.press("r")
        assert '"type": "tool.call"' in detail_text(app)
        await app.press("Y")
        row, (_, _, option, line) = app.cursor_line, shlex.split(app.app.clipboard)
    async with drive(story.directory, position=Position("main", line=int(line))) as app:
        assert (option, app.cursor_line) == ("--line", row)


async def test_the_errors_filter_takes_in_a_task_of_an_earlier_turn_that_fails(built):
    built.presence(started_at=FAR)
    built.main.prompt("start it")
    task = built.main.start_task("make slow", "the slow build")
    built.main.end_step()
    built.main.end_turn()
    built.main.turn("meanwhile", tools=[("Bash", {"command": "false"}, "failed", True)])
    async with drive(built.save()) as app:
        await app.press("F", "j", "enter")
        assert "the slow build" not in app.text
        built.main.end_task(task, "failed")
        built.save()
        await app.until("t0 start it")
        assert "the slow build" in app.text


@pytest.mark.parametrize(("more", "said"), [(0, "Asked the terminal"), (1, "Not copied")])
async def test_no_more_is_copied_than_terminals_take(built, more, said):
    text = "é" * (MAX_OSC_52_BYTES // 2 + more)
    built.main.turn("Go", text)
    async with drive(built.save()) as app:
        await app.press("y")
        assert [each.message[: len(said)] for each in app.app._notifications] == [said]
        assert app.app.clipboard == ("" if more else text)


@pytest.mark.parametrize(
    ("setting", "command"),
    [
        ("", ["found/more.com"]),
        ("more /c", ["found/more.com", "/c"]),
        (r"C:\tools\less.exe -R", [r"C:\tools\less.exe", "-R"]),
        (r'"C:\Program Files\less.exe" -R', [r"C:\Program Files\less.exe", "-R"]),
        (r"C:\Program Files\bat.exe", ["found/bat.exe"]),
    ],
)
def test_a_pager_on_windows(monkeypatch, setting, command):
    programs = dict.fromkeys(("more", "more.com"), "found/more.com")
    monkeypatch.setattr("shutil.which", (programs | {r"C:\Program Files\bat.exe": "found/bat.exe"}).get)
    assert pager_command(setting, on_windows=True) == command


def test_only_the_more_of_windows_gets_the_code_page_of_the_console():
    assert pager_input("潮汐🌊", r"C:\Windows\System32\more.COM", "cp936") == "潮汐?\n".encode("gbk")
    assert pager_input("潮汐🌊", "less", "cp936") == "潮汐🌊\n".encode()


async def test_the_pager_gets_plain_text_on_its_input(built, tmp_path, monkeypatch):
    built.main.turn("Go", "safe \x1b[2J$(reboot)")
    saver = "import sys; open(sys.argv[1], 'w').write(sys.stdin.read())"
    monkeypatch.setenv("PAGER", f'"{sys.executable}" -c "{saver}" "{tmp_path / "paged"}"')
    async with drive(built.save()) as app:
        monkeypatch.setattr(app.app, "suspend", nullcontext)
        await app.press("o")
    assert (tmp_path / "paged").read_text() == "safe $(reboot)\n"


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        (
            ("Edit", {"path": "a.py", "old_string": "k\nold", "new_string": "k\nnew"}, "ok"),
            "   k\n - old\n + new",
        ),
        (("Read", {"path": "a.py"}, numbered("x = 1\ny = 2", 41)), "42 y = 2"),
        (("TodoList", {"todos": [{"title": "Ship", "status": "done"}]}, "ok"), "[x] Ship"),
        (("mcp__db__query", {"sql": "select\n1"}, '{"rows":[1]}'), '"rows": ['),
    ],
)
async def test_each_tool_is_shown_in_the_form_that_suits_it(built, call, shown):
    built.main.prompt("Go")
    built.main.tool(*call)
    async with drive(built.save()) as app:
        assert shown in detail_text(app)


async def test_a_result_that_was_moved_to_a_file_is_shown_whole(built):
    built.main.prompt("Go")
    built.main.tool("Bash", {"command": "seq"}, "".join(f"line {n}\n" for n in range(200_000)), moved=True)
    async with drive(built.save()) as app:
        await app.press("enter", "G")
        assert "line 199999" in detail_text(app)


@pytest.mark.parametrize("view", "123456789")
async def test_markup_and_escapes_in_every_field_stay_text(built, view):
    built.state["title"] = MARKUP
    built.main.log(MARKUP, cause=MARKUP)
    built.main.enter_plan()
    built.main.prompt(MARKUP + "\ud83d")
    built.main.start_task(MARKUP, MARKUP)
    built.main.resolve(built.main.propose_plan(MARKUP), "rejected", MARKUP)
    built.main.tool(MARKUP, {"path": MARKUP}, MARKUP, True)
    async with drive(built.save()) as app:
        await app.press(view, "G", "y")
        assert "[/dim][red]x[/]" in header(app)
        assert "\x1b" not in app.text + app.app.clipboard


async def test_an_error_in_a_view_is_a_short_message_without_session_text(story, monkeypatch):
    def fail(scene, entry):
        raise KeyError("secret text")

    monkeypatch.setattr(turns, "entry_row", fail)
    async with drive(story.directory, expect_errors=True) as app:
        assert "could not show this (KeyError" in app.cursor_line
        assert "secret" not in app.text
        await app.press("question_mark")
        assert "Keys here" in app.text


async def test_the_palette_and_the_theme(story):
    async with drive(story.directory) as app:
        await app.press("ctrl+p", *"light or")
        await app.until("Light or dark theme")
        await app.press("enter")
        await app.until(lambda: not app.app.current_theme.dark)


async def test_the_turn_in_view_stays_pinned(built):
    built.main.turn("a long one", tools=[("Read", {"path": f"{n}.py"}, "1\tx") for n in range(50)])
    async with drive(built.save()) as app:
        assert "t0 a long one" in app.screen.main.widget.render_line(0).text
