"""What tests share: folding journals in memory, running commands, and driving the app."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
from click.testing import CliRunner
from textual.events import Key
from textual.keys import REPLACED_KEYS, key_to_character

from transcript.history.bodies import Bodies
from transcript.history.fold import FOLD_ERROR, Fold
from transcript.history.view import View
from transcript.stream import entities
from transcript.stream.model import serialise
from vis.app.app import KimiVis
from vis.cli import cli
from vis.demo.builder.session import START
from vis.demo.play import write_demo
from vis.disk.locate import locate
from vis.session.session import Session

PATIENCE = 30
"""Seconds before a wait for an event fails the test."""
DEMO_NOW = START + 3_600_000


def fold(data, **options):
    """The fold of a journal or of its bytes, and the bodies of it."""
    data = data if isinstance(data, bytes) else data.bytes()
    folded = Fold(**options)
    folded.feed(data)
    folded.pause()
    assert [flaw for flaw in folded.tree.flaws.values if flaw.code == FOLD_ERROR] == []
    return folded, Bodies(folded, lambda start, stop: data[start:stop])


def rebuild(data, *, running=False, at=None):
    """The snapshot of a cold rebuild, bodies included."""
    folded, bodies = fold(data)
    view = View(folded.tree, folded.tree.line if at is None else at, running=running)
    return serialise(entities.snapshot(view), bodies)


def turns_of(page):
    return [item for item in page["items"] if item["kind"] == "turn"]


def frames_of(turn):
    return [frame for step in turn["steps"] for frame in step["frames"]]


def open_session(directory, **options):
    return Session(locate(str(directory), Path(directory)), **options)


def run(*arguments):
    """A command, in this process. Errors that `main` would print are in `.exception`."""
    return CliRunner().invoke(cli, list(map(str, arguments)))


def run_json(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code in (0, 1), result.output
    assert result.exception is None or isinstance(result.exception, SystemExit), repr(result.exception)
    return json.loads(result.stdout)


def command_line(*arguments):
    return [sys.executable, "-m", "vis", *map(str, arguments)]


def run_process(*arguments, **options):
    """A command as users run it, with its exit status and standard error."""
    return subprocess.run(
        command_line(*arguments),
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
        check=False,
        **options,
    )


def symlink(link, target):
    """Make a symbolic link, or skip the test: Windows needs a privilege for it, and Wine makes none."""
    with suppress(OSError if os.name == "nt" else ()):
        link.symlink_to(target, target_is_directory=os.path.isdir(link.parent / target))
    if not link.is_symlink():
        pytest.skip("needs symbolic links")


def demo_directory(home):
    return write_demo(home, DEMO_NOW, live=False).directory


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def screen(self):
        return self.app.screen

    @property
    def text(self):
        """The screen as it is drawn."""
        strips = self.screen._compositor.render_strips()
        return "".join(strip.text.rstrip() + "\n" for strip in strips)

    @property
    def cursor_line(self):
        main = self.screen.main.widget
        return main.render_line(main.cursor - main.top).text

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    def send(self, *keys):
        """All at once, without waiting for any."""
        for key in keys:
            character = key if len(key) == 1 else key_to_character(REPLACED_KEYS.get(key, key))
            self.app.post_message(Key(key, character))

    async def burst(self, *keys):
        self.send(*keys)
        await self.settle()

    async def settle(self):
        """Until no background work is left and its results are drawn."""
        for _ in range(2):
            await self.until(self._is_idle)

    def _is_idle(self):
        backgrounds = getattr(self.screen, "backgrounds", [])
        return self.app.typeahead.is_empty and not any(each.is_busy for each in backgrounds)

    async def until(self, condition):
        """`condition` is a function, or text that must come onto the screen."""
        holds = condition if callable(condition) else lambda: condition in self.text
        try:
            async with asyncio.timeout(PATIENCE):
                await self.pilot.pause()
                while not holds():
                    await self.pilot.pause()
        except TimeoutError:
            raise AssertionError(f"never came: {condition}\n{self.text}") from None


@asynccontextmanager
async def drive(
    directory=None, *, size=(140, 40), now=DEMO_NOW, position=None, home=None, expect_errors=False
):
    """The app on a session with every agent loaded, or on the picker. An error in a view fails the test."""
    clock = now if callable(now) else lambda: now
    session = open_session(directory, assume_running=True, clock=clock) if directory else None
    if session:
        session.load_all()
    app = KimiVis(home or Path(directory).parents[2], session, position, clock=clock)
    async with app.run_test(size=size) as pilot:
        driver = Driver(pilot)
        await driver.until(lambda: getattr(driver.screen, "is_painted", True))
        await driver.settle()
        yield driver
    if app.errors and not expect_errors:
        raise app.errors[0]
