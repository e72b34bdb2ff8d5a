"""Whether something is undone: in its own agent, or because the turn that asked for it is."""

from itertools import pairwise

from transcript.history.runs import asking_line
from transcript.history.undos import is_left_behind
from vis.session.scene import Scene
from vis.session.session import Session

LineRange = tuple[int, int]
"""A range of lines: the first number is excluded, and the second is included."""


def is_undone(scene: Scene, agent_id: str, line: int) -> bool:
    """Whether a line of any agent is undone at the scene's position. Its ancestors must be loaded."""
    agent = scene.peer(agent_id)
    for _ in scene.session.agents:  # damaged state can make an agent its own ancestor
        if agent is None or not agent.view.has(line):
            return False
        if is_left_behind(agent.view, line):
            return True
        owner = scene.session.parent(agent.agent_id)
        if owner is None or (parent := scene.peer(owner.id)) is None:
            return False
        agent, line = parent, asking_line(parent.runs.get(agent.agent_id, []), agent.tree, line)
    return False


def how_undone(scene: Scene, line: int) -> str:
    """Describe how a line of the scene's agent was undone. Empty if it is not undone."""
    if is_left_behind(scene.view, line):
        return f"it is on branch {scene.tree.branch.at(line).name}"
    return "with the turn that asked for it" if is_undone(scene, scene.agent_id, line) else ""


def undone_ranges(scene: Scene, agent_id: str) -> list[LineRange]:
    """All the lines of an agent for which `is_undone` holds, in order."""
    if (agent := scene.peer(agent_id)) is None:
        return []
    edges = {edge for span in agent.view.chain.spans for edge in (span.after, span.last)}
    edges.update(
        edge for each in agent.tree.lasting.until(agent.view.at) for edge in (each.line - 1, each.line)
    )
    if scene.session.parent(agent_id):
        edges.update(turn.line - 1 for turn in agent.tree.turns.until(agent.view.at))
    return [(after, last) for after, last in pairwise(sorted(edges)) if is_undone(scene, agent_id, after + 1)]


def load_ancestors(session: Session, agent_id: str) -> None:
    seen = {agent_id}
    while (parent := session.parent(agent_id)) and parent.id not in seen:
        seen.add(agent_id := parent.id)
        session.present(agent_id)
