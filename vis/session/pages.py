"""A scene as the JSON page that `show --json` and the API give."""

from transcript.history.nodes import Item, Turn
from transcript.stream import entities
from transcript.stream.delegation import with_subagent_usage
from transcript.stream.grades import Grade
from transcript.stream.model import Entity, pending_interactions, serialise
from transcript.stream.pagination import PageQuery
from transcript.values import Json, present
from vis.render.batches import InBatches
from vis.session.scene import Scene
from vis.session.session import Session
from vis.session.spending.costs import subagent_usage


def descriptors(session: Session) -> list[Entity]:
    return [
        present(agentId=info.agent_id, type=info.type, parentAgentId=info.parent, label=info.swarm_item)
        for info in session.state.agents.values()
    ]


def lazy_page(session: Session, scene: Scene, query: PageQuery, grade: Grade) -> Json:
    """A page whose `items` are `InBatches`, and read only when they are reached."""
    view, bodies = scene.view, scene.bodies
    nodes, has_more = entities.page_items(view, query)
    _load_descendants(session, scene.agent_id)
    items = InBatches(lambda some: (serialise(_item(scene, node, grade), bodies) for node in some), nodes)
    tables = entities.tables(view)
    with session.lock:
        seq = session.stream.seq(scene.agent_id)
    return {
        "agent_id": scene.agent_id,
        "items": items,
        "has_more": has_more,
        **serialise(tables, bodies),
        "agents": descriptors(session),
        "pending_interactions": pending_interactions(tables),
        "seq": seq,
    }


def _item(scene: Scene, node: Item, grade: Grade) -> Entity:
    item = entities.item(scene.view, node, with_steps=grade != "turn")
    return with_subagent_usage(item, subagent_usage(scene, node)) if isinstance(node, Turn) else item


def _load_descendants(session: Session, agent_id: str) -> None:
    """Load the subagents that the costs of an agent's turns include."""
    waiting, seen = [agent_id], {agent_id}
    while waiting:
        scene = session.load(waiting.pop())
        found = [
            name for name in (scene.runs if scene else ()) if name in session.agents and name not in seen
        ]
        seen.update(found)
        waiting += found
