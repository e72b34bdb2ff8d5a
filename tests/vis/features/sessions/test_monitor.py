import os
import re
import shutil
from types import SimpleNamespace

import pytest

from tests.homes import add, ask, list_sessions, running, three_sessions
from tests.support import DEMO_NOW, Driver, demo_directory, drive
from vis.app.app import KimiVis
from vis.app.session_screen import SessionScreen
from vis.disk.summaries import HomeScan
from vis.features.sessions import board, home_index
from vis.features.sessions.cards import Card
from vis.features.sessions.totals import TotalsCache
from vis.kit.panel import Position


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(board, "POLL_SECONDS", 0.05)


@pytest.fixture
def codes(monkeypatch):
    """What the app has sent to the terminal beside its screen."""
    written = []
    monkeypatch.delenv("VTE_VERSION", raising=False)
    monkeypatch.setattr(KimiVis, "write_codes", lambda app, text: written.append(text))
    return written


@pytest.fixture
def three(home):
    return three_sessions(home)


def order(app):
    return re.findall(r" ([a-f]{4}) +│$", app.text.partition("╰")[0], re.M)


def row(app, title):
    return next((line for line in app.text.partition("╰")[0].splitlines() if title in line), "")


def rings(codes):
    return [each for each in codes if each.startswith("\a")]


async def test_in_a_copied_home_an_enter_that_was_typed_ahead_opens_the_newest(home, three, monkeypatch):
    monkeypatch.setattr(home_index, "FIRST_SCAN", 1)
    for copied_at, built in enumerate(three, DEMO_NOW // 1000):
        os.utime(built.wire(), (copied_at, copied_at))
    monkeypatch.setattr("vis.app.typeahead.PAUSE_SECONDS", 60)
    app = KimiVis(home, clock=lambda: DEMO_NOW)
    async with app.run_test() as pilot:
        driver = Driver(pilot)
        driver.send("enter")
        await driver.until(lambda: isinstance(app.screen, SessionScreen))
        assert app.screen.session.id == "session_aaaa"


async def test_filter_and_open(home, three):
    async with drive(home=home, size=(160, 40)) as app:
        assert "[b]Ship[/b] it  imported from codex" in app.text
        assert "All done with aaaa." in app.text
        await app.press(*"CARDS fork")
        assert "1 of 3 sessions" in app.text
        await app.press("z")
        assert "No session matches." in app.text
        await app.press("enter", "escape", "down", "enter")
        assert app.screen.session.id == "session_bbbb"
        await app.press("s")
        assert order(app) == ["aaaa", "bbbb", "cccc"]
        await app.press("escape")
        assert app.screen.session.id == "session_bbbb"


async def test_this_directory_first_and_sorting(home, tmp_path, monkeypatch):
    add(home, "aaaa", "New", 5)
    add(home, "bbbb", "Large", 10, turns=9)
    add(home, "cccc", "Old", 20)
    add(home, "dddd", "Local", 15, cwd=str(tmp_path))
    monkeypatch.chdir(tmp_path)
    async with drive(home=home) as app:
        assert order(app) == ["dddd", "aaaa", "bbbb", "cccc"]
        assert "(here)" in app.text
        await app.press("tab")
        assert order(app) == ["aaaa", "bbbb", "dddd", "cccc"]
        await app.press("tab")
        assert order(app) == ["cccc", "dddd", "bbbb", "aaaa"]
        await app.press("tab")
        assert "Large" in app.text.splitlines()[3]
        await app.press("escape")
        assert app.app.return_code == 0


async def test_it_refreshes_and_the_cursor_keeps_its_session(home, three):
    async with drive(home=home) as app:
        await app.press("down")
        add(home, "dddd", "Just begun", 0)
        shutil.rmtree(three[2].directory)
        await app.until(lambda: "Just begun" in app.text and "Ship" not in app.text)
        await app.press("enter")
        assert app.screen.session.id == "session_bbbb"


async def test_an_empty_home_offers_the_demo(home):
    async with drive(home=home, size=(120, 40)) as app:
        assert str(home / "sessions") in app.text
        await app.press("enter")
        assert isinstance(app.screen, SessionScreen)
        assert app.screen.session.files.root.is_dir()


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_snapshot(home, three, snapshot, size):
    demo_directory(home)
    three[0].file("agents/main/wire.jsonl", '{"type":"tu', append=True)
    three[0].save()
    ask(running(home, "dddd", "Tidy up"))
    running(home, "eeee", "Port the tests")
    async with drive(home=home, size=size) as app:
        snapshot(f"monitor_{size[0]}x{size[1]}", app.text)


async def test_a_folder_that_cannot_be_read_is_counted(home, three, monkeypatch):
    def scandir(path, real=os.scandir):
        if str(path) == str(three[1].directory.parent):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    async with drive(home=home) as app:
        await app.until("1 folder cannot be read")
        assert "2 sessions" in app.text


async def test_those_that_need_the_user_come_first_and_typing_filters_by_state(home, three):
    asking = running(home, "dddd", "Tidy up")
    asking.main.spawn("agent-0", "Clean up")
    child = asking.agent("agent-0")
    child.prompt("Clean up")
    approval = ask(asking, child)
    running(home, "eeee", "Port the tests")
    async with drive(home=home) as app:
        assert order(app) == ["dddd", "eeee", "aaaa", "bbbb", "cccc"]
        assert re.search(r"\? needs you .* agent-0 approval Bash rm -r", row(app, "Tidy up"))
        assert re.search(r"● working .* waiting on the model", row(app, "Port the"))
        assert re.search(r"closed .* about bbbb .* 9 ✓ +[\d.]+k", row(app, "Gift cards"))
        await app.press(*"needs")
        assert order(app) == ["dddd"]
        await app.press("enter")
        assert app.screen.navigator.position.agent_id == "agent-0"
        child.resolve(approval)
        asking.save()
        await app.press("s")
        await app.until("No session matches.")


async def test_a_session_is_followed_from_its_start_to_its_end(home, three):
    async with drive(home=home) as app:
        assert app.app.sessions.followed == []
        built = running(home, "dddd", "Tidy up")
        await app.until(lambda: "working" in row(app, "Tidy up"))
        built.main.tool("Bash", {"command": "make tidy"}, "ok")
        built.main.reply("All is tidy now.")
        built.main.end_turn()
        built.save()
        await app.until(lambda: "idle" in row(app, "Tidy up") and "All is tidy now." in app.text)
        assert "Bash make tidy" in app.text
        shutil.rmtree(built.directory / "presence")
        await app.until(lambda: "closed" in row(app, "Tidy up") and not app.app.sessions.followed)


async def test_it_tells_of_an_approval_in_another_session(home, three, codes):
    ask(running(home, "dddd", "Waits already"))
    other = running(home, "eeee", "Port \x1b]0;owned\a the\x9c tests")
    async with drive(home=home) as app:
        await app.press(*"paging", "enter")
        assert codes == []
        approval = ask(other)
        await app.until(lambda: len(codes) == 2)
        assert "waiting for approval: Bash rm -r build" in rings(codes)[0]
        assert codes[1].startswith("\x1b[22;2t\x1b]2;? Port  the\ufffd tests: waiting for approval")
        other.main.resolve(approval)
        other.save()
        await app.until(lambda: codes[-1].endswith("\x1b[23;2t"))
        assert len(rings(codes)) == 1


async def test_an_open_session_rings_only_in_its_present(home, codes):
    built = running(home, "dddd", "Tidy up")
    async with drive(built.directory, position=Position("main", at=built.main.line)) as app:
        approval = ask(built)
        await app.until(
            lambda: any("waiting for approval" in each.message for each in app.app._notifications)
        )
        assert codes == []
        await app.press("f")
        built.main.resolve(approval)
        built.main.end_turn("failed", "Invalid API key")
        built.save()
        await app.until(lambda: len(codes) == 2)
        assert "t0 failed" in rings(codes)[0]
        await app.press("j")
        assert codes[-1].endswith("\x1b[23;2t")


async def test_no_bell_leaves_the_terminal_alone(home, codes):
    built = running(home, "dddd", "Tidy up")
    app = KimiVis(home, clock=lambda: DEMO_NOW, rings=False)
    async with app.run_test() as pilot:
        driver = Driver(pilot)
        await driver.until("working")
        ask(built)
        await driver.until(lambda: app._notifications)
        assert (codes, len(app._notifications)) == ([], 1)


async def test_going_back_to_the_open_session_keeps_its_place(home, three):
    async with drive(home=home) as app:
        await app.press("enter")
        before = app.screen
        await app.press("s", "enter")
        assert app.screen is before


async def test_a_fork_stands_below_its_parent_and_is_compared_with_it(home, three):
    add(home, "dddd", "Another try", 1, forkedFrom="session_cccc")
    async with drive(home=home) as app:
        assert order(app) == ["cccc", "dddd", "aaaa", "bbbb"]
        assert "└ Another try" in app.text
        await app.press("down", "equals_sign")
        assert "= └ Another try" in app.text
        await app.press("equals_sign")
        await app.until(lambda: len(app.app.sessions.followed) == 2)
        assert {each.id for each in app.app.sessions.followed} == {"session_cccc", "session_dddd"}


async def test_enter_on_a_hit_in_any_session_opens_its_place(home, three):
    three[2].main.turn("Where is the walrus?", "Nowhere.")
    three[2].main.undo()
    three[2].main.turn("Never mind", "Fine.")
    three[2].save()
    async with drive(home=home) as app:
        await app.press("slash", *"walrus", "enter")
        assert "1 hit in 1 session" in app.text
        await app.press("enter")
        await app.until(lambda: isinstance(app.screen, SessionScreen) and "walrus" in app.cursor_line)
        assert app.screen.session.id == "session_cccc"
        await app.press("s", "slash")
        assert "1 hit in 1 session" in app.text


async def test_the_longest_wait_is_on_top(home):
    for name, waited in (("aaaa", 20_000), ("bbbb", 90_000), ("cccc", 50_000)):
        built = running(home, name, f"Task {name}")
        built.main.wait(DEMO_NOW - waited - built.main.now)
        ask(built)
    async with drive(home=home) as app:
        assert order(app) == ["bbbb", "cccc", "aaaa"]


def test_a_session_has_no_figures_until_it_has_been_counted(home, three, monkeypatch):
    [summary, *_] = list_sessions(home, DEMO_NOW)
    card = Card(HomeScan(home).entries[0], summary)
    totals, meanwhile = TotalsCache(SimpleNamespace(followed={}), lambda: DEMO_NOW), []
    load = totals.load
    monkeypatch.setattr(totals, "load", lambda card: meanwhile.append(totals.of(card)) or load(card))
    totals.count([card], 1)
    assert meanwhile == [None]
    assert totals.of(card).turns == 1


async def test_the_help_opens_on_the_marks(home, three):
    async with drive(home=home, size=(80, 24)) as app:
        await app.press("?")
        assert "Findings of Review" in app.text
