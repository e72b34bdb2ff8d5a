"""A scene as the JSON page that `show --json` and the API give."""

from transcript.history.nodes import Item, Turn
from transcript.stream import entities
from transcript.stream.delegation import with_subagent_usage
from transcript.stream.grades import Grade
from transcript.stream.model import Entity, pending_interactions, serialise_lazily
from transcript.stream.pagination import PageQuery
from transcript.values import Json, present
from vis.session.scene import Scene
from vis.session.session import Session
from vis.session.spending.costs import subagent_usage


def descriptors(session: Session) -> list[Entity]:
    return [
        present(agentId=info.agent_id, type=info.type, parentAgentId=info.parent, label=info.swarm_item)
        for info in session.state.agents.values()
    ]


def lazy_page(session: Session, scene: Scene, query: PageQuery, grade: Grade) -> Json:
    """Build a page whose `items` are an iterator: each is read from the journal when it is reached."""
    view = scene.view
    nodes, has_more = entities.page_items(view, query)
    _load_descendants(session, scene.agent_id)

    def item(node: Item) -> Entity:
        entity = entities.item(view, node, with_steps=grade != "turn")
        return with_subagent_usage(entity, subagent_usage(scene, node)) if isinstance(node, Turn) else entity

    tables = entities.tables(view)
    with session.lock:
        seq = session.stream.seq(scene.agent_id)
    page = {
        "agent_id": scene.agent_id,
        "items": map(item, nodes),
        "has_more": has_more,
        **tables,
        "agents": descriptors(session),
        "pending_interactions": pending_interactions(tables),
        "seq": seq,
    }
    return serialise_lazily(page, scene.bodies)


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
