"""Opening the session that a command was given."""

from pathlib import Path

import click

from vis.disk.locate import locate
from vis.kit.output import warn
from vis.session.resolve import resolve
from vis.session.scene import Scene
from vis.session.session import Session

_FLAWS_NAMED = 3
_PASSED_OVER = ("repaired_line", "result_without_call")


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
    """Each agent's present, with a warning for each damaged journal. Raises SessionError."""
    session.present(session.source.agent, readable=True)
    scenes = session.load_all()
    for scene in scenes:
        warn_of_flaws(scene)
        if trouble := session.agents[scene.agent_id].trouble:
            warn(trouble)
    return scenes


def warn_of_flaws(scene: Scene) -> None:
    flaws = [(flaw.line, flaw.message) for flaw in scene.tree.flaws.values if flaw.code not in _PASSED_OVER]
    if torn := scene.view.surroundings.torn_tail:
        flaws.append((torn.line, torn.label))
    for line, message in flaws[:_FLAWS_NAMED]:
        warn(f"{scene.agent_id}, line {line}: {message}")
    if len(flaws) > _FLAWS_NAMED:
        warn(f"{scene.agent_id}: {len(flaws) - _FLAWS_NAMED:,} more such places; `kimi-vis check` lists them")
