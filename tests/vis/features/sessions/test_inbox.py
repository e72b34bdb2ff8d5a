"""The monitor as an inbox: new sessions, previews, the header's count, and resuming."""

import os
import re
import shutil

import pytest

from tests.homes import add, ask, running, three_sessions
from tests.support import drive
from vis.app.app import KimiVis
from vis.app.session_screen import SessionScreen
from vis.features.sessions import board


@pytest.fixture(autouse=True)
def quick_and_quiet(monkeypatch):
    monkeypatch.setattr(board, "POLL_SECONDS", 0.05)
    monkeypatch.delenv("VTE_VERSION", raising=False)


@pytest.fixture
def launched(home, tmp_path, monkeypatch):
    """The programs that the app has run."""
    calls = []
    monkeypatch.setenv("KIMI_CODE_HOME", str(home))
    monkeypatch.setattr(shutil, "which", lambda name: str(tmp_path / name))
    monkeypatch.setattr(KimiVis, "run_program", lambda app, command, cwd, _: calls.append((command, cwd)))
    return calls


def told(app):
    return " ".join(each.message for each in app.app._notifications)


async def test_ended_work_stays_marked_with_its_question_and_findings_until_it_is_opened(home):
    built = running(home, "dddd", "Tidy up")
    running(home, "eeee", "Port the tests")
    async with drive(home=home) as app:
        await app.until("2 working")
        built.main.tool("Bash", {"command": "git push --force"}, "ok")
        built.main.reply("It is tidy. Shall I tag it?")
        built.main.end_turn()
        built.save()
        await app.until("1 new")
        shutil.rmtree(built.directory / "presence")
        await app.until(lambda: len(app.app.sessions.followed) == 1 and "Risky commands" in app.text)
        await app.until(lambda: re.search(r"★ closed +Tidy up.* ⚑ 1 “Shall I tag it\?”", app.text))
        await app.press("enter")
        assert app.screen.session.id == "session_dddd"
        await app.press("s")
        assert "★" not in app.text
        await app.press("enter")
        assert app.screen.session.id == "session_dddd", "the cursor has gone with it"


async def test_the_preview_has_the_question_that_ends_a_long_reply(home):
    built = running(home, "dddd", "Tidy up")
    built.main.reply("One more thing.\n\n" * 30 + "Shall I tag it, or would you like to read it first?")
    built.main.end_turn()
    built.save()
    async with drive(home=home, size=(80, 24)) as app:
        await app.until("Shall I tag it, or would you like to read it first?")


async def test_work_that_ends_on_the_screen_is_not_new(home):
    built = running(home, "dddd", "Tidy up")
    async with drive(home=home) as app:
        await app.press("enter")
        built.main.reply("It is tidy.")
        built.main.end_turn()
        built.save()
        await app.until(lambda: app.app.sessions._holds[0].follower.watch.end)
        await app.settle()
        await app.press("s")
        await app.until("○ idle")
        assert "★" not in app.text


@pytest.mark.parametrize(("size", "count"), [((200, 50), 4), ((80, 24), 1)])
async def test_a_large_terminal_previews_all_working_sessions(home, size, count):
    for name in ("aaaa", "bbbb", "cccc", "dddd"):
        running(home, name, f"Task {name}")
    async with drive(home=home, size=size) as app:
        await app.until(lambda: app.text.count("╭─ Task") == count)


async def test_the_header_counts_other_sessions_without_the_monitor(home):
    shown, other = add(home, "aaaa", "Fix paging", 5), running(home, "dddd", "Tidy up")
    approval = ask(other)
    (home / "locks/sessions").mkdir(parents=True, exist_ok=True)
    (home / "locks/sessions/session_dddd.lock").write_text("{}")
    async with drive(shown.directory, size=(80, 24)) as app:
        await app.until(lambda: "1 needs you" in app.text.splitlines()[0])
        other.main.resolve(approval)
        other.save()
        await app.until(lambda: "needs you" not in app.text)


async def test_a_closed_session_is_resumed_in_its_directory(home, tmp_path, launched):
    (project := tmp_path / "a; b").mkdir()
    add(home, "aaaa", "Fix paging", 30, cwd=str(project))
    async with drive(home=home) as app:
        await app.press("ctrl+r")
    assert launched == [([str(tmp_path / "kimi"), "--session", "session_aaaa"], str(project))]


async def test_open_homeless_and_foreign_sessions_are_not_resumed(home, tmp_path, launched, monkeypatch):
    running(home, "dddd", "Tidy up")
    add(home, "aaaa", "Moved", 30, cwd=str(tmp_path / "gone"))
    add(home, "bbbb", "Theirs", 60, cwd=str(tmp_path))
    async with drive(home=home) as app:
        await app.press("ctrl+r")
        assert re.search(f"it is open in .*process {os.getpid()}", told(app))
        await app.press("down", "ctrl+r")
        assert "gone is not here" in told(app)
        monkeypatch.setenv("KIMI_CODE_HOME", str(tmp_path / "mine"))
        await app.press("down", "ctrl+r")
        assert "not one of your own" in told(app)
    assert launched == []


async def test_hits_have_a_date_and_a_folder_and_coming_back_keeps_the_cursor(home):
    three_sessions(home)
    async with drive(home=home) as app:
        await app.press("slash", *"done", "enter")
        assert re.search(r"\d{4}-\d\d-\d\d cards +Gift cards", app.text)
        await app.press("down", "down", "down", "enter")
        await app.until(lambda: isinstance(app.screen, SessionScreen))
        await app.press("s", "slash")
        assert app.screen.rows.cursor == 3
