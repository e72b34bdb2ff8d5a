import threading
from contextlib import asynccontextmanager

import pytest

from tests.support import DEMO_NOW, PATIENCE, Driver, open_session
from transcript.history import journal_end
from vis.app.app import KimiVis
from vis.session import tail_preview


@pytest.fixture
def long_session(built, monkeypatch):
    monkeypatch.setattr(tail_preview, "SMALLEST_JOURNAL", 0)
    monkeypatch.setattr(journal_end, "END_BYTES", (20_000,))
    for number in range(80):
        built.main.turn(f"prompt {number}", tools=[("Bash", {"command": f"echo {number}"}, f"said {number}")])
    return built


@asynccontextmanager
async def half_read(built):
    """The app, and a function that lets the journal be folded and waits for that."""
    session = open_session(built.save(), assume_running=True, clock=lambda: DEMO_NOW)
    may_load, load = threading.Event(), session.load
    session.load = lambda *arguments: may_load.wait(PATIENCE) and load(*arguments)
    app = KimiVis(built.directory.parents[2], session, clock=lambda: DEMO_NOW)
    async with app.run_test(size=(140, 40)) as pilot:
        driver = Driver(pilot)

        async def finish():
            may_load.set()
            await driver.until(lambda: "Reading main" not in driver.text)
            await driver.settle()

        await driver.until("Reading main")
        await driver.settle()
        yield driver, finish
    assert app.errors == []


def cursor_on_screen(driver):
    lines = enumerate(driver.text.splitlines())
    return next((y, line.split("▌")[1][:28]) for y, line in lines if "│▌" in line)


@pytest.mark.parametrize("keys", ["", "k", "KKK", "KK jj", "K "])
async def test_keys_work_meanwhile_and_the_cursor_stays_put(long_session, keys):
    async with half_read(long_session) as (driver, finish):
        assert "t79 prompt 79" in driver.text
        assert "t60 " not in driver.text
        start = cursor_on_screen(driver)
        await driver.press(*(key.replace(" ", "space") for key in keys))
        before = cursor_on_screen(driver)
        assert (before != start) == bool(keys)
        await finish()
        assert "t60 " in driver.text
        assert cursor_on_screen(driver) == before


async def test_the_detail_shows_a_call_meanwhile_without_a_line_number(long_session):
    async with half_read(long_session) as (driver, finish):
        await driver.press("K", "j")
        assert "said 79" in driver.text
        assert "· line" not in driver.text
        await finish()
        assert "said 79" in driver.text
        assert "· line" in driver.text


async def test_a_key_that_needs_the_whole_journal_waits_for_it(long_session):
    async with half_read(long_session) as (driver, finish):
        driver.send("g")
        await finish()
        assert "t0 prompt 0" in driver.cursor_line


async def test_the_selected_row_outlasts_a_visit_to_another_panel(long_session):
    async with half_read(long_session) as (driver, finish):
        await driver.press("K", "K", "2")
        assert "t78" not in driver.text
        await driver.press("1")
        assert "t78" in driver.cursor_line
        await driver.press("2")
        await finish()
        await driver.press("1")
        assert "t78" in driver.cursor_line


async def test_an_end_that_settles_nothing_gives_the_progress_screen(long_session):
    long_session.main.undo(40)
    async with half_read(long_session) as (driver, finish):
        assert "t39" not in driver.text
        await finish()
        assert "t39 prompt 39" in driver.text
