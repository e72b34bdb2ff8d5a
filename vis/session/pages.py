"""A scene as the JSON page that `show --json` and the API give."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from transcript.history.nodes import Item, Turn
from transcript.stream import entities
from transcript.stream.grades import Grade
from transcript.stream.model import Entity, pending_interactions, serialise
from transcript.stream.pagination import PageQuery
from transcript.values import Json, present
from vis.session.costs import load_descendants, subagent_usage
from vis.session.scene import Scene
from vis.session.session import Session


@dataclass
class LazyItems:
    """A list whose items are made, and read from the journal, only when they are reached."""

    make: Callable[[Any], Entity]
    sources: Sequence[Any]

    def __iter__(self) -> Iterator[Entity]:
        return map(self.make, self.sources)


def descriptors(session: Session) -> list[Entity]:
    return [
        present(agentId=info.agent_id, type=info.type, parentAgentId=info.parent, label=info.swarm_item)
        for info in session.state.agents.values()
    ]


def lazy_page(session: Session, scene: Scene, query: PageQuery, grade: Grade) -> Json:
    """A page whose `items` are `LazyItems`."""
    view, bodies = scene.view, scene.bodies
    nodes, has_more = entities.page_items(view, query)
    load_descendants(session, scene.agent_id)
    items = LazyItems(lambda node: serialise(_item(scene, node, grade), bodies), nodes)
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
    if isinstance(node, Turn) and any(usage := subagent_usage(scene, node)):
        item["subagentUsage"] = entities.turn_tokens(usage)
    return item
