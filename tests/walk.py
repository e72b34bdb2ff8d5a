"""A seeded random walk over every key. On sessions of your own: `python -m tests.walk SESSION_DIR...`."""

import asyncio
import os
import random
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.support import drive
from vis.app.app import KimiVis
from vis.app.keys import SESSION_KEYS
from vis.app.session_screen import SessionScreen

SIZES = [(80, 24), (110, 30), (180, 50), (30, 8)]
MOVING = ["j", "k", "k", "k", "g", "G", "pageup", "pagedown", "enter", "enter", "enter", "tab", "escape"]
KEYS = [key.names[0] for key in SESSION_KEYS]
OTHERS = [
    *("up", "down", "left", "right", "home", "end", "backspace", "delete", "shift+tab", "f1", "é", "海"),
    *(f"ctrl+{letter}" for letter in "acdefgknpquvwxyz"),
    *"bcdhlmpuvwxzFJK",
]
LONGEST_BURST = 8


def outcome(app):
    """What keys have led to, less the notices."""
    screen = app.screen
    place = (screen.navigator.position, screen.focused.id) if isinstance(screen, SessionScreen) else None
    return [type(each) for each in app.app.screen_stack], place, app.app.clipboard, app.text


@contextmanager
def _contained():
    """Quitting does nothing, no viewer starts, and what is saved goes to a folder that is thrown away."""
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        patch.dict(os.environ, HOME=folder),
        patch.object(KimiVis, "exit", return_value=None),
        patch("vis.features.media.keys.open_copy"),
    ):
        yield


async def walk(directory, seed, steps):
    """Raises if any panel or action did."""
    rng, typed = random.Random(seed), []
    with _contained():
        async with drive(directory, size=SIZES[seed % len(SIZES)]) as app:
            for _ in range(steps):
                if isinstance(app.screen, SessionScreen):
                    own = [key for each in app.screen.host.panel.keys for key in each.names]
                    kinds = [KEYS, KEYS, MOVING, MOVING, own or MOVING, OTHERS]
                else:
                    kinds = [["enter", "escape"], ["enter", "escape"], KEYS, MOVING, OTHERS]
                length = rng.choice([1, rng.randint(2, LONGEST_BURST)])
                typed.append([rng.choice(rng.choice(kinds)) for _ in range(length)])
                await app.burst(*typed[-1])
                if rng.random() < 0.03:
                    await app.pilot.resize_terminal(*rng.choice(SIZES))
                assert app.text.strip(), typed
                assert len(app.app.screen_stack) > 1, typed


if __name__ == "__main__":
    for number, path in enumerate(sys.argv[1:]):
        for seed in (number, number + 1):
            asyncio.run(walk(Path(path).resolve(), seed, 60))
        print("walked", path, flush=True)
