"""The other sessions of the demo's home, which the monitor shows beside it."""

import os
from pathlib import Path

from vis.demo.beats import MINUTE
from vis.demo.builder.session import SessionBuilder

_DAY = 24 * 60 * MINUTE
_GIFT_CARDS = "session_18f0b6d4"


def write_neighbours(home: Path, now: int) -> None:
    """Write the other sessions: one that waits for the user, one that works, and a closed one with a fork."""
    asking = _running(home, "session_4be1a07c", "Free some space on the build server", "/srv/build", now)
    asking.main.prompt("The disk is full again")
    asking.main.tool("Bash", {"command": "du -sh build"}, "41G build")
    asking.main.ask_approval("Bash", {"command": "rm -r build"})

    working = _running(home, "session_c93d55e2", "Port the checkout tests", "/srv/shop", now)
    working.main.prompt("Move them to pytest")

    parent = _gift_cards(home, _GIFT_CARDS, "Gift cards", now)
    parent.main.turn(
        "Let a card be spent in parts",
        "Each payment now lowers the card's balance.",
        [("Bash", {"command": "pytest -q"}, "14 passed")],
    )

    fork = _gift_cards(home, "session_e27a913b", "Gift cards, with a ledger", now)
    fork.state["forkedFrom"] = _GIFT_CARDS
    fork.main.wait(_DAY)
    fork.main.fork()
    fork.main.turn(
        "Let a card be spent in parts, and keep every change of balance",
        "Each payment is now a row of the ledger, and the balance is their sum.",
        [
            ("Read", {"path": "cards/schema.sql"}, "1\tCREATE TABLE cards"),
            ("Bash", {"command": "pytest -q"}, "17 passed"),
        ],
    )

    for session in (asking, working, parent, fork):
        session.save()
        os.utime(session.wire(), (session.clock.now / 1000,) * 2)


def _running(home: Path, session_id: str, title: str, cwd: str, now: int) -> SessionBuilder:
    session = SessionBuilder(home, session_id, title, cwd, start=now - 2 * MINUTE)
    session.presence()
    return session


def _gift_cards(home: Path, session_id: str, title: str, now: int) -> SessionBuilder:
    """What the fork and its parent share."""
    session = SessionBuilder(home, session_id, title, "/srv/cards", start=now - 2 * _DAY)
    session.main.turn("Where would gift cards fit in?", "Beside the coupons, as a way to pay.")
    session.main.turn("Add a table for them", "The table `cards` has a code and a balance.")
    return session
