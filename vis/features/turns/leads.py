"""Where Enter leads from an entry: a subagent, the branch that an undo left, or a fork's parent."""

from functools import partial

from transcript.history.nodes import Call, Marker, TaskRef
from transcript.history.outline import Entry
from vis.kit.panel import Choose, Place, Reaction
from vis.kit.parent import open_parent
from vis.session.scene import Scene


def lead_of(scene: Scene, entry: Entry) -> Reaction:
    if isinstance(entry, Marker) and entry.name == "fork":
        return open_parent(scene, entry)
    if isinstance(entry, Marker) and entry.branch:
        return Place(scene.agent_id, None, scene.tree.branch.at(entry.line - 1).name)
    if isinstance(entry, TaskRef) and (agent_id := scene.view.task_info(entry.task).agent_id):
        return _subagent_place(scene, agent_id, entry.time)
    if not isinstance(entry, Call) or not (agents := scene.view.call_agents(entry)):
        return None
    options = [(each, partial(_subagent_place, scene, each, entry.time)) for each in agents]
    return Choose("subagent", options) if agents[1:] else options[0][1]()


def _subagent_place(scene: Scene, agent_id: str, time: int) -> Place | str:
    """One subagent can serve several calls, so go to the turn that began next after this time."""
    agent = scene.session.agents.get(agent_id)
    if agent is None:
        return f"{agent_id} has no journal in this session"
    turns = agent.scene.view.turns if agent.scene else []
    turn = next((turn for turn in turns if turn.time >= time), None)
    return Place(agent_id, turn.shown_line if turn and turn is not turns[-1] else None)
