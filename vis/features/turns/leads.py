"""Where Enter goes from an entry: to a subagent, an undone branch or a fork's parent."""

from functools import partial

from transcript.history.nodes import Call, Marker, TaskRef
from transcript.history.outline import Entry
from vis.kit.panel import Choose, Place, Reaction
from vis.kit.relatives import open_parent, subagent_place
from vis.session.scene import Scene


def lead_of(scene: Scene, entry: Entry) -> Reaction:
    if isinstance(entry, Marker) and entry.name == "fork":
        return open_parent(scene, entry)
    if isinstance(entry, Marker) and entry.branch:
        return Place(scene.agent_id, None, scene.tree.branch.at(entry.line - 1).name)
    if isinstance(entry, TaskRef) and (agent_id := scene.view.task_info(entry.task).agent_id):
        return subagent_place(scene, agent_id, entry.time)
    if not isinstance(entry, Call) or not (agents := scene.view.call_agents(entry)):
        return None
    options = [(each, partial(subagent_place, scene, each, entry.time)) for each in agents]
    return Choose("subagent", options) if agents[1:] else options[0][1]()
