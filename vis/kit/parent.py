"""Following a fork's row to the session that it came from."""

from functools import partial

from transcript.history.nodes import Marker
from vis.disk.locate import MAIN
from vis.kit.panel import Open, Place, Reaction
from vis.session.relations import fork_point, parent_spec
from vis.session.scene import Scene
from vis.session.session import Session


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
