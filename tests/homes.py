"""Sessions to fill a home with."""

import os

from tests.support import DEMO_NOW
from vis.demo.builder.session import SessionBuilder
from vis.disk.summaries import HomeScan

MINUTE = 60_000


def add(home, name, title, minutes_ago, *, cwd="/srv/shop", turns=1, **state):
    built = SessionBuilder(home, f"session_{name}", title, cwd, start=DEMO_NOW - (minutes_ago + 20) * MINUTE)
    built.state.update(state)
    for _ in range(turns):
        built.main.turn(f"about {name}", f"All done with {name}.")
    built.save()
    os.utime(built.wire(), (0, built.clock.now / 1000))
    return built


def three_sessions(home):
    return [
        add(home, "aaaa", "Fix paging", 5),
        add(home, "bbbb", "Gift cards", 90, cwd="/srv/cards", turns=9, forkedFrom="session_aaaa"),
        add(home, "cccc", "[b]Ship[/b] it", 3000, custom={"imported_from": "codex"}),
    ]


def running(home, name, title, prompt="", **options):
    """A session that this process has open, in the middle of its first turn."""
    built = SessionBuilder(
        home, f"session_{name}", title, "/srv/shop", start=DEMO_NOW - 2 * MINUTE, **options
    )
    built.presence()
    built.main.prompt(prompt or f"about {name}")
    built.save()
    return built


def ask(built, journal=None):
    approval = (journal or built.main).ask_approval("Bash", {"command": "rm -r build"})
    built.save()
    return approval


def list_sessions(home, now=None, on_trouble=lambda trouble: None):
    """The summaries of a home's sessions, newest first."""
    listing = HomeScan(home)
    for trouble in listing.troubles:
        on_trouble(trouble)
    return [listing.summarise(entry, now) for entry in listing.entries]
