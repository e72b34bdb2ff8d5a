"""A line of an agent's journal: how to name it, and a scene that shows it."""

from transcript.history.nodes import Turn
from vis.session.resolve import scene_of_branch
from vis.session.scene import Scene


def place_words(scene: Scene, agent_id: str, line: int, *, with_line: bool = True) -> str:
    """The agent is named if it is not the scene's own."""
    holder = scene.peer(agent_id) or scene
    turn = holder.tree.turn_at(line)
    step = None if turn is None or is_over(turn, line) else holder.tree.step_at(line)
    words = [holder.view.name(turn, step)] if turn else []
    if with_line:
        words.append(f"line {line}")
    return ("" if agent_id == scene.agent_id else f"{agent_id} ") + ", ".join(words)


def is_over(turn: Turn, line: int) -> bool:
    return turn.ending is not None and turn.ending.line < line


def scene_with(scene: Scene, agent_id: str, line: int) -> Scene:
    """A scene of a loaded agent that shows a line: its present, or else the branch that has the line."""
    now = scene.session.agents[agent_id].scene or scene
    return now if now.shows(line) else scene_of_branch(now, now.tree.branch.at(line))
