"""The turns and steps that spent the most uncached tokens, for `kimi-vis stats`."""

from collections import Counter
from heapq import nlargest
from typing import Generic, NamedTuple, TypeVar

from transcript.history.nodes import Step, Turn
from transcript.usage import Usage
from vis.features.timeline.overview import AgentStats, SessionStats
from vis.session.spending.costs import turn_cost

TOP = 10
Node = TypeVar("Node", Turn, Step)


class Costly(NamedTuple, Generic[Node]):
    agent: AgentStats
    node: Node
    usage: Usage


def costliest_turns(overview: SessionStats) -> list[Costly[Turn]]:
    """A subagent's turns are not listed, as they count with the turns that asked for them."""
    asked = {name for agent in overview.agents.values() for name in agent.scene.runs}
    scored = (
        (tokens, agent, turn)
        for agent in overview.agents.values()
        if agent.id not in asked
        for turn, tokens in _turn_costs(agent).items()
    )
    top = nlargest(TOP, scored, lambda each: each[0])
    return [Costly(agent, turn, turn_cost(agent.scene, turn).whole) for tokens, agent, turn in top if tokens]


def costliest_steps(overview: SessionStats) -> list[Costly[Step]]:
    candidates = (
        Costly(agent, agent.track.metered[index], agent.track.usages[index])
        for agent in overview.agents.values()
        for index in nlargest(TOP, range(len(agent.uncached)), agent.uncached.__getitem__)
        if agent.uncached[index]
    )
    return nlargest(TOP, candidates, lambda each: each.usage.uncached)


def _turn_costs(agent: AgentStats) -> Counter[Turn]:
    """Return each turn's uncached tokens. Only a turn that spent some outside its steps needs `turn_cost`."""
    scene, costs = agent.scene, Counter(dict.fromkeys(agent.track.turns, 0))
    for step, spent in zip(agent.track.metered, agent.uncached, strict=True):
        costs[step.turn] += spent
    lines = [*scene.askings.lines, *scene.tree.ledger.stepless.lines]
    for turn in costs.keys() & map(scene.tree.turn_at, lines):
        costs[turn] = turn_cost(scene, turn).whole.uncached
    return costs
