"""`kimi-vis tail`: what happens in a session, as it happens."""

import atexit
import signal
import sys
import threading
from functools import partial
from pathlib import Path

import click

from transcript.stream.grades import EVERY_AGENT, GRADES, Grade, grade_of
from transcript.stream.model import serialise, serialise_lazily
from transcript.stream.publisher import Event
from vis.disk.locate import MAIN, is_agent_id
from vis.kit import options
from vis.kit.opening import open_session, warn_of_flaws
from vis.kit.output import discard, print_rows, reader_has_gone, stream_json, warn
from vis.session import collector
from vis.session.following.watcher import follow
from vis.session.session import Session

_GRACE_SECONDS = 1


@click.command("tail", short_help="Follow a session as it runs.")
@options.session
@click.option("--agent", "agents", metavar="ID", multiple=True, help="Only this agent; may be repeated.")
@click.option(
    "--grade", type=click.Choice(GRADES), default="delta", show_default=True, help="How much detail."
)
@options.as_json
@options.home
def command(spec: str, agents: tuple[str, ...], grade: Grade, as_json: bool, home: Path) -> None:
    """Print what every agent does, until interrupted. With --json, the stream of ops."""
    session = open_session(spec, home)
    session.present(MAIN)
    if set(agents) - session.agents.keys():
        session.load_all()  # any agent can show that the session runs
    for agent_id in agents:
        if agent_id not in session.agents and session.liveness.running and is_agent_id(agent_id):
            warn(f"there is no agent {agent_id} yet")
        else:
            session.agent(agent_id)
    stop = _stop_on_signals()
    grades = dict.fromkeys(agents or [EVERY_AGENT], grade)
    if as_json:  # its reader need not wait for the subagents' journals
        listener = partial(_print_event, session)
        subscription = session.stream.subscribe(listener, {MAIN: grade_of(grades, MAIN)}, tail_turns=None)
    session.load_all()
    for agent in session.agents.values():
        if agent.trouble:
            warn(agent.trouble)
        elif agent.scene:
            warn_of_flaws(agent.scene)
    if as_json:
        subscription.set_grades(grades)
    else:
        from vis.features.tail.feed import Feed

        feed = Feed(session, grades)
        print_rows(feed.opening())
    collector.resume()
    for _ in follow(session, stop):
        if not as_json:
            print_rows(feed.news())
        while session.notices:
            notice = session.notices.pop(0)
            if notice.kind == "files":
                warn(f"{notice.agent_id}: {notice.text}")
                collector.free_dropped()  # a journal that is read again leaves its old tree behind
        if reader_has_gone():
            return


def _stop_on_signals() -> threading.Event:
    """Return an event that signals set.

    The current output is finished first, unless its reader is too slow.
    """
    stop = threading.Event()

    def give_up(*_: object) -> None:
        discard(sys.stdout)
        discard(sys.stderr)

    def finish(*_: object) -> None:
        if hasattr(signal, "alarm") and not stop.is_set():
            signal.signal(signal.SIGALRM, give_up)
            signal.alarm(_GRACE_SECONDS)
            atexit.register(signal.alarm, 0)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish)
    return stop


def _print_event(session: Session, event: Event) -> None:
    bodies = session.bodies_of(event["agent_id"])
    if snapshot := event.get("snapshot"):
        stream_json(event | {"snapshot": serialise_lazily(snapshot, bodies)})
    else:
        stream_json(serialise(event, bodies))
