"""`kimi-vis wait`: returns when a session's work stops or it needs the user, and says which."""

import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import click

from transcript.history.outcomes.activity import activity_of
from vis.disk.errors import SessionError
from vis.disk.liveness import State
from vis.disk.locate import MAIN
from vis.kit import options
from vis.kit.opening import open_session
from vis.kit.output import print_json, print_rows
from vis.render.row import Row
from vis.session import collector
from vis.session.following.status import SessionStatus, session_status
from vis.session.following.watcher import follow
from vis.session.following.work_end import WorkWatch
from vis.session.session import Session


@click.command("wait", short_help="Wait until a session stops or needs you.")
@options.session
@click.option("--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Give up then, with status 1.")
@options.as_json
@options.home
def command(spec: str, timeout: float | None, as_json: bool, home: Path) -> None:
    """Wait until the work has stopped, background agents and goals included, or an agent needs you.

    The first word says which: finished, needs_you, blocked, failed, cancelled, interrupted, unknown or
    timeout.
    """
    deadline = None if timeout is None else time.monotonic() + timeout
    session = open_session(spec, home, assume_running=True)
    session.present(MAIN, readable=True)
    session.load_all()
    collector.resume()
    status, outcome, message = _wait(session, deadline)
    end, view = session.derived(WorkWatch).end, status.scene.view
    words = end.last_words if end else ""
    if as_json:
        print_json(
            {
                "session_id": session.id,
                "outcome": outcome,
                "state": status.state.value,
                "agent_id": status.scene.agent_id,
                "turn_id": view.name(view.last_turn) if view.last_turn else None,
                "message": message,
                "last_words": words or None,
            }
        )
    else:
        line = message if message.startswith(outcome) else f"{outcome}: {message}"
        print_rows(Row([text]) for text in (line, words) if text)
    if outcome == "timeout":
        sys.exit(1)


def _wait(session: Session, deadline: float | None) -> tuple[SessionStatus, str, str]:
    """Return the last status, the outcome, and a message that explains it."""
    watch = session.derived(WorkWatch)
    watch.check(session.news_after)
    with closing(follow(session, threading.Event())) as changes:
        while True:
            next(changes)
            session.notices.clear()
            if session.deleted:
                raise SessionError(f"session {session.id} has been deleted")
            status = session_status(session, session.clock())
            assert status
            doing = f"{status.scene.agent_id} is " + ": ".join(activity_of(status.scene.view).words)
            if status.state is State.NEEDS_YOU:
                return status, "needs_you", doing
            if status.state is State.UNKNOWN:
                return status, "unknown", "a turn is open and silent, and no process can be checked"
            if watch.end:
                return status, watch.end.outcome, watch.end.message
            if deadline is not None and time.monotonic() >= deadline:
                return status, "timeout", doing.removesuffix(": ")
