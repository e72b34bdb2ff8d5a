"""Going from a row to the subagent that it started, or to a fork's parent session."""

from functools import partial

from transcript.history.nodes import Marker
from vis.disk.locate import MAIN
from vis.kit.panel import Open, Place, Reaction
from vis.session.relations import fork_point, parent_spec
from vis.session.scene import Scene
from vis.session.session import Session


def subagent_place(scene: Scene, agent_id: str, time: int) -> Place | str:
    """The subagent's first turn after this time. One subagent can serve several calls."""
    agent = scene.session.agents.get(agent_id)
    if agent is None:
        return f"{agent_id} has no journal in this session"
    turns = agent.scene.view.turns if agent.scene else []
    turn = next((turn for turn in turns if turn.time >= time), None)
    return Place(agent_id, turn.shown_line if turn and turn is not turns[-1] else None)


def open_parent(scene: Scene, fork: Marker) -> Reaction:
    if (spec := parent_spec(scene.session)) is None:
        return "state.json does not say which session this one was forked from."
    return Open(spec, then=partial(_point_in, scene, fork))


def _point_in(scene: Scene, fork: Marker, parent: Session) -> Reaction:
    agent_id = scene.agent_id if scene.agent_id in parent.agents else MAIN
    line = fork_point(scene, fork.line, parent.present(agent_id))
    return (
        Place(agent_id, line) if line else "This is the parent, but it no longer has the point of the fork."
    )
