"""What a feature can do with nothing but an entry in the catalogue."""

import threading

import pytest

from tests.support import demo_directory, drive
from vis.app import keys, session_screen
from vis.demo.builder.session import SessionBuilder
from vis.disk.errors import SessionError
from vis.kit.host import Extension
from vis.kit.panel import Copy, Open, Position, Show, Work
from vis.render.blocks import Detail, note
from vis.render.keys import Key


@pytest.fixture
def bind(monkeypatch):
    def add(act):
        monkeypatch.setattr(
            session_screen, "SESSION_KEYS", [Key("try", "f5", "Try it", act), *keys.SESSION_KEYS]
        )

    return add


@pytest.fixture
def other(tmp_path):
    built = SessionBuilder(tmp_path / "elsewhere")
    built.main.prompt("Somewhere else")
    built.main.reply("Indeed")
    built.main.end_turn()
    return str(built.save())


async def test_confirmed_work_runs_off_the_ui_thread_and_later_keys_wait_for_it(home, bind):
    threads = []

    def work():
        threads.append(threading.current_thread())
        return Copy("done")

    bind(lambda host: Show(Detail("Sure?", [note("It takes a while.")]), lambda: Work(work)))
    async with drive(demo_directory(home)) as app:
        await app.press("f5")
        assert "It takes a while." in app.text
        await app.press("escape")
        assert threads == []
        await app.burst("f5", "enter")
        assert app.app.clipboard == "done"
        await app.burst("f5", "enter", "Y")
        assert app.app.clipboard.startswith("kimi-vis ")
    assert len(threads) == 2
    assert threading.main_thread() not in threads


async def test_a_refusal_is_a_notice_and_no_bug(home, bind):
    def refuse():
        raise SessionError("there is no room")

    bind(lambda host: Work(refuse))
    async with drive(demo_directory(home)) as app:
        await app.press("f5")
        assert [each.message for each in app.app._notifications] == ["there is no room"]


async def test_a_key_opens_another_session_at_a_position(home, bind, other):
    bind(lambda host: Open(other, Position("main", line=2, panel="Records")))
    async with drive(demo_directory(home)) as app:
        await app.press("f5")
        await app.until(lambda: app.screen.main.row is not None)
        assert app.screen.main.row == 2


async def test_an_extension_follows_a_second_session_in_the_header(home, bind, other):
    class Beside(Extension):
        def __init__(self, host):
            super().__init__(host)
            self.other = host.open_beside(other)

        def badge(self):
            return f"{self.other.loaded_count} read"

    bind(lambda host: host.extension(Beside) and None)
    async with drive(demo_directory(home)) as app:
        await app.press("f5")
        await app.until("1 read")


@pytest.mark.parametrize("size", [(120, 35), (60, 24)])
async def test_a_dialog_is_as_tall_as_its_text_and_scrolls_only_if_the_screen_is_too_low(home, bind, size):
    async with drive(demo_directory(home), size=size) as app:
        room = min(size[0], 72) - 4
        for length, lines in [(room, 2), (room + 1, 3), (100 * room, 101)]:
            bind(lambda host, length=length: Show(Detail("Long", [note("x" * length), note("The end.")])))
            await app.press("f5")
            assert app.screen.query_one("#reading").size.height == min(lines, size[1] * 9 // 10 - 2)
            await app.press("G")
            assert "The end." in app.text
            assert "Esc closes" in app.text
            await app.press("escape")
