"""`make screenshots`: draws each view of the demo as an SVG."""

import asyncio
import os
import re
import tempfile
import time
from pathlib import Path

from tests.homes import add, ask, running
from tests.support import demo_directory, drive

WIDE = (150, 38)
PICTURES = {
    "turns": (WIDE, "g J space j j j j j j j j j j"),
    "conversation": ((120, 35), "v g J"),
    "branches": (WIDE, "2 g J"),
    "context": (WIDE, "g J J space j j 3"),
    "timeline": (WIDE, "4"),
    "tasks": ((150, 26), "5"),
    "plans": ((150, 30), "6"),
    "records": ((150, 26), "g J j j j j 7"),
    "problems": ((150, 30), "8"),
    "logs": ((150, 26), "9"),
    "files": (WIDE, "d j j j j j j space"),
    "blame": (WIDE, "d j j j j b"),
    "compare": (WIDE, "2 g J equals_sign K K"),
    "monitor": ((150, 26), "s"),
    "usage": ((120, 14), "s ctrl+t left"),
    "small": ((80, 24), "T left_square_bracket left_square_bracket"),
}


def add_neighbours(home: Path) -> None:
    """Other sessions, for the monitor."""
    asking = running(home, "4be1a07c", "Free some space on the build server", "The disk is full again")
    asking.main.tool("Bash", {"command": "du -sh build"}, "41G build")
    ask(asking)
    running(home, "c93d55e2", "Port the checkout tests", "Move them to pytest")
    add(home, "18f0b6d4", "Gift cards", 90, cwd="/srv/cards", turns=9, lastPrompt="Now add an expiry date")
    add(
        home,
        "e27a913b",
        "Gift cards, with a ledger",
        40,
        cwd="/srv/cards",
        turns=4,
        lastPrompt="Keep every change of balance",
        forkedFrom="session_18f0b6d4",
    )


async def draw(directory: Path, name: str) -> None:
    size, keys = PICTURES[name]
    async with drive(directory, size=size) as app:
        await app.until("⚠")
        await app.press(*keys.split())
        svg = app.app.export_screenshot(title="kimi-vis --demo")
    # Rich links to a web font; a picture in the docs should fetch nothing.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.S)
    svg = svg.replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, Consolas, monospace")
    Path(__file__).with_name(f"{name}.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    os.environ["TZ"] = "UTC"
    time.tzset()
    with tempfile.TemporaryDirectory() as home:
        session = demo_directory(Path(home))
        add_neighbours(Path(home))
        for picture in PICTURES:
            asyncio.run(draw(session, picture))
