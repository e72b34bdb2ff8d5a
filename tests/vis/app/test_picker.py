import os
import re
import shutil

import pytest

from tests.support import DEMO_NOW, demo_directory, drive, run, run_json, run_process
from vis.app import picker
from vis.app.session_screen import SessionScreen
from vis.demo.builder.session import SessionBuilder
from vis.disk import home_index as shelves
from vis.disk.home_index import HomeIndex

MINUTE = 60_000


def add(home, name, title, minutes_ago, *, cwd="/srv/shop", turns=1, **state):
    built = SessionBuilder(home, f"session_{name}", title, cwd, start=DEMO_NOW - (minutes_ago + 20) * MINUTE)
    built.state.update(state)
    for _ in range(turns):
        built.main.turn(f"about {name}", f"All done with {name}.")
    built.save()
    os.utime(built.wire(), (0, built.clock.now / 1000))
    return built


@pytest.fixture
def three(home):
    return [
        add(home, "aaaa", "Fix paging", 5),
        add(home, "bbbb", "Gift cards", 90, cwd="/srv/cards", turns=9, forkedFrom="session_aaaa"),
        add(home, "cccc", "[b]Ship[/b] it", 3000, custom={"imported_from": "codex"}),
    ]


def order(app):
    return re.findall(r"\dm  ([a-d]{4}) ", app.text)


async def test_filter_and_open(home, three):
    async with drive(home=home) as app:
        assert "[b]Ship[/b] it  imported from codex" in app.text
        assert "All done with aaaa." in app.text
        await app.press(*"CARDS fork")
        assert "1 of 3 sessions" in app.text
        await app.press("z")
        assert "No session matches." in app.text
        await app.press("enter", "escape", "down", "enter")
        assert app.screen.session.id == "session_bbbb"
        await app.press("s", "escape")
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
        assert order(app) == ["cccc", "dddd", "bbbb", "aaaa"]
        await app.press("tab")
        assert order(app)[0] == "bbbb"
        await app.press("escape")
        assert app.app.return_code == 0


async def test_it_refreshes_and_the_cursor_keeps_its_session(home, three, monkeypatch):
    monkeypatch.setattr(picker, "REFRESH_SECONDS", 0.1)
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


def test_a_large_home_starts_with_its_newest(home, three, monkeypatch):
    monkeypatch.setattr(shelves, "FIRST_SCAN", 2)
    index = HomeIndex(home, home, lambda: DEMO_NOW)
    index.scan()
    assert [card.entry.id[-1] for card in index.arranged("", "newest")] == ["a", "b"]
    assert index.total == 3
    while index.unread:
        index.read([], 1)
    assert [card.summary.title[:3] for card in index.arranged("", "newest")] == ["Fix", "Gif", "[b]"]


def test_rows_in_sight_are_read_first(home, three):
    index = HomeIndex(home, home, lambda: DEMO_NOW)
    index.scan()
    index.read(index.arranged("", "newest")[2:], 0)
    assert [card.summary is not None for card in index.arranged("", "newest")] == [False, False, True]


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_snapshot(home, three, snapshot, size):
    demo_directory(home)
    three[0].file("agents/main/wire.jsonl", '{"type":"tu', append=True)
    three[0].save()
    async with drive(home=home, size=size) as app:
        snapshot(f"picker_{size[0]}x{size[1]}", app.text)


def test_list(home, three):
    lines = run("list", "--home", home).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["session_aaaa", "session_bbbb", "session_cccc"]
    assert lines[1].endswith("1  /srv/cards  Gift cards  fork of aaaa")
    fork = run_json("list", "--home", home)[1]
    assert (fork["title"], fork["cwd"], fork["running"]) == ("Gift cards", "/srv/cards", False)
    assert (fork["forked_from"], fork["health"], fork["path"]) == (
        "session_aaaa",
        "ok",
        str(three[1].directory),
    )


def test_list_of_an_empty_home(home):
    result = run("list", "--home", home)
    assert (result.exit_code, result.stdout) == (0, "")
    assert str(home) in result.stderr
    assert run_json("list", "--home", home) == []


@pytest.mark.parametrize("typed", ["kimi-vis bb", "kimi-vis show bb", "kimi-vis search text bb"])
def test_session_ids_are_completed(home, three, typed):
    asked = {"_KIMI_VIS_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    done = run_process(env={**os.environ, **asked, "KIMI_CODE_HOME": str(home)})
    assert done.stdout.split() == ["plain,bbbb"]


async def test_a_folder_that_cannot_be_read_is_counted(home, three, monkeypatch):
    def scandir(path, real=os.scandir):
        if path == three[1].directory.parent:
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    async with drive(home=home) as app:
        await app.until("1 folder cannot be read")
        assert "2 sessions" in app.text
