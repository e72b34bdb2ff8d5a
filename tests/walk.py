"""A seeded random walk over every key. On sessions of your own: `python -m tests.walk SESSION_DIR...`."""

import asyncio
import random
import sys
from pathlib import Path

from tests.support import drive
from vis.app.keys import COMMANDS
from vis.app.session_screen import SessionScreen

SIZES = [(80, 24), (110, 30), (180, 50), (30, 8)]
MOVING = ["j", "k", "k", "k", "g", "G", "pageup", "pagedown", "enter", "enter", "tab"]
LEAVING = {"q", "s", "o", "i"}
KEYS = [each.key for group in COMMANDS.values() for each in group if each.key not in LEAVING]


async def walk(directory, seed, steps):
    """Raises if any view or action did."""
    rng = random.Random(seed)
    async with drive(directory, size=SIZES[seed % len(SIZES)]) as app:
        for _ in range(steps):
            if not isinstance(app.screen, SessionScreen):
                await app.press(*rng.choice([["e", "enter"], ["down", "enter"], ["escape"]]))
            elif rng.random() < 0.03:
                await app.pilot.resize_terminal(*rng.choice(SIZES))
            else:
                own = [key for each in app.screen.view.keys for key in each.keys.split(",")]
                await app.press(rng.choice(rng.choice([KEYS, KEYS, MOVING, own or MOVING])))
            assert app.text.strip()


if __name__ == "__main__":
    for number, path in enumerate(sys.argv[1:]):
        for seed in (number, number + 1):
            asyncio.run(walk(Path(path).resolve(), seed, 60))
        print("walked", path, flush=True)
