"""Opening the session that a command was given."""

from pathlib import Path

import click

from vis.disk.locate import locate
from vis.kit.output import warn
from vis.session.flaws import flaw_warnings, load_all_agents
from vis.session.resolve import resolve
from vis.session.scene import Scene
from vis.session.session import Session


def open_session(spec: str, home: Path, *, assume_running: bool = False) -> Session:
    """Open a session, which is closed when the command ends."""
    session = Session(locate(spec, home), assume_running=assume_running)
    click.get_current_context().call_on_close(session.close)
    return session


def open_scene(
    session: Session,
    agent: str | None,
    branch: str | None = None,
    at: str | None = None,
    *,
    before_reply: bool = False,
) -> Scene:
    now = session.present(agent or session.source.agent, readable=True)
    warn_of_flaws(now)
    return resolve(now, branch, at, before_reply=before_reply)


def open_all_agents(session: Session) -> list[Scene]:
    return load_all_agents(session, warn)


def warn_of_flaws(scene: Scene) -> None:
    for text in flaw_warnings(scene):
        warn(text)
