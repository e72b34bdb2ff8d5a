"""A burst of keys does what the same keys do when they are typed slowly."""

import threading

import pytest

from tests.support import DEMO_NOW, Driver, demo_directory, drive, open_session
from tests.walk import outcome
from vis.app import typeahead
from vis.app.app import KimiVis
from vis.demo.builder.session import SessionBuilder
from vis.session.session import Session

BURSTS = {
    "enters in the search prompt": "slash t i d e enter enter enter",
    "keys after the search prompt": "slash t i d e enter n n y",
    "editing in a prompt": "slash t x backspace d e left left i enter escape k",
    "enters in the filter prompt": "7 ampersand t o o l enter enter k",
    "a choice": "F j enter enter k y",
    "closing help": "question_mark pagedown escape escape g",
    "paging in help": "question_mark G k",
    "the palette": "ctrl+p r a w space r e c enter k y",
    "slow views": "8 j enter k 4 j y",
    "runs of moves": "k k k k k k j a j j enter k k y",
    "problems": "e e k y",
    "the detail pane": "g space j tab pagedown",
}


@pytest.mark.parametrize("keys", BURSTS.values(), ids=BURSTS)
async def test_a_burst_ends_where_slow_typing_does(home, keys):
    directory = demo_directory(home)
    async with drive(directory, size=(80, 24)) as app:
        before = outcome(app)
        await app.press(*keys.split())
        slowly = outcome(app)
    async with drive(directory, size=(80, 24)) as app:
        await app.burst(*keys.split())
        assert outcome(app) == slowly != before


async def test_a_burst_goes_through_the_picker_into_the_session(home):
    for title in ("apples", "pears", "plums"):
        built = SessionBuilder(home, title=title, session_id=f"session_{title}")
        built.main.turn(f"Count the {title}", "Seven")
        built.save()
    async with KimiVis(home).run_test() as pilot:
        app = Driver(pilot)
        await app.burst(*"pears", "enter", "g", "y")
        assert "Count the pears" in app.app.clipboard
        await app.burst("s", *"plums", "enter", "enter", "y")
        assert "Seven" in app.app.clipboard
        assert (app.screen.session.title, len(app.app.screen_stack)) == ("plums", 2)


@pytest.fixture
def loading(built, monkeypatch):
    """An app whose session is read only once the event is set."""
    built.main.turn("first")
    built.main.turn("second")
    may_load, load = threading.Event(), Session.load
    monkeypatch.setattr(Session, "load", lambda *given: may_load.wait(0.01) and load(*given))
    session = open_session(built.save(), assume_running=True, clock=lambda: DEMO_NOW)
    yield KimiVis(built.directory.parents[2], session), may_load
    may_load.set()


async def test_keys_wait_for_a_session_that_is_loading(loading):
    kimi_vis, may_load = loading
    async with kimi_vis.run_test() as pilot:
        app = Driver(pilot)
        app.send("g", "y")
        await app.until(lambda: app.screen.is_painted and "Reading main" in app.text)
        may_load.set()
        await app.settle()
        assert "first" in kimi_vis.clipboard


async def test_q_after_a_pause_does_not_wait_behind_other_keys(loading, monkeypatch):
    kimi_vis, _ = loading
    async with kimi_vis.run_test() as pilot:
        app = Driver(pilot)
        app.send("g", "y")
        await app.until(lambda: app.screen.is_painted)
        assert not kimi_vis.typeahead.is_empty
        monkeypatch.setattr(typeahead, "PAUSE_SECONDS", 0)
        app.send("q")
        await app.until(lambda: kimi_vis.return_code == 0)


async def test_ctrl_q_waits_for_no_key_and_none_opens_the_pager(loading, monkeypatch):
    kimi_vis, _ = loading
    monkeypatch.setattr(typeahead, "PAUSE_SECONDS", 60)
    async with kimi_vis.run_test() as pilot:
        app = Driver(pilot)
        await app.until(lambda: getattr(app.screen, "is_painted", False))
        app.send("g", "o", "ctrl+q")
        await app.until(lambda: kimi_vis.return_code == 0)
        assert kimi_vis.typeahead.is_empty


async def test_ctrl_q_is_not_dropped_with_the_keys_that_were_meant_for_the_pager(built):
    async with drive(built.save()) as app:
        app.send("ctrl+q")
        app.app.typeahead.drop()
        await app.until(lambda: app.app.return_code == 0)
