"""`make screenshots`: draws each view of the demo as an SVG."""

import asyncio
import os
import re
import tempfile
import time
from pathlib import Path

from tests.support import DEMO_NOW, demo_directory, drive
from vis.demo.neighbours import write_neighbours

WIDE = (150, 38)
PICTURES = {
    "turns": (WIDE, "g J space j j j j j j j j"),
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
    "review": ((120, 30), "V"),
    "why": ((120, 30), "g J space j j j j j j j j w"),
    "profile": ((130, 30), "$"),
    "monitor": ((150, 26), "s"),
    "usage": ((120, 14), "s ctrl+t left"),
    "small": ((80, 24), "T left_square_bracket left_square_bracket"),
}


async def draw(directory: Path, name: str) -> None:
    size, keys = PICTURES[name]
    async with drive(directory, size=size) as app:
        await app.until("⚠")
        await app.press(*keys.split())
        svg = app.app.export_screenshot(title="kimi-vis --demo")
    # Rich links to a web font; a picture in the docs should fetch nothing.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.S)
    svg = svg.replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, Consolas, monospace")
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)  # or librsvg drops leading blanks
    Path(__file__).with_name(f"{name}.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    os.environ["TZ"] = "UTC"
    time.tzset()
    with tempfile.TemporaryDirectory() as home:
        session = demo_directory(Path(home))
        write_neighbours(Path(home), DEMO_NOW)
        for picture in PICTURES:
            asyncio.run(draw(session, picture))
