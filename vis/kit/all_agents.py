"""Loading every agent of the session that a command was given."""

from vis.kit.opening import warn_of_flaws
from vis.kit.output import warn
from vis.session.scene import Scene
from vis.session.session import Session


def open_all_agents(session: Session) -> list[Scene]:
    """Each agent's present, with a warning for each damaged journal. Raises SessionError."""
    session.present(session.source.agent, readable=True)
    scenes = session.load_all()
    for scene in scenes:
        warn_of_flaws(scene)
        if trouble := session.agents[scene.agent_id].trouble:
            warn(trouble)
    return scenes
