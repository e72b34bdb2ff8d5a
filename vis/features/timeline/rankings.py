"""The Timeline's top-ten tables: the costliest turns, and the slowest and costliest steps."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from heapq import nlargest
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

from transcript.history.nodes import Step, Turn
from transcript.history.outcomes.phases import KINDS, Kind, step_end, step_phases
from transcript.usage import Usage
from vis.features.timeline.causes import cost_cause, time_cause
from vis.features.timeline.line import agent_prefix, branch_remark, entry_line, step_label
from vis.features.timeline.overview import AgentStats, SessionStats
from vis.features.timeline.table import TOP, TimelineTable, cost, count, duration, number, token_kinds, tokens
from vis.features.timeline.track import Lane, lane_of
from vis.render import figures
from vis.render.row import NAME, Span
from vis.render.table import Column
from vis.render.unmarked import unmarked
from vis.session.spending.costs import TurnCost, tokens_per_second, turn_cost

Node = TypeVar("Node", Turn, Step)


class _Ranked(NamedTuple, Generic[Node]):
    agent: AgentStats
    node: Node
    score: int


def costliest_turns(overview: SessionStats) -> TimelineTable[_Ranked[Turn]]:
    """A subagent's turns are not listed, as they count with the turns that asked for them."""

    @cache
    def spent(each: _Ranked[Turn]) -> TurnCost:
        return turn_cost(each.agent.scene, each.node)

    def subagent_share(each: _Ranked[Turn]) -> float:
        return spent(each).subagents.uncached / max(spent(each).whole.uncached, 1)

    def label(each: _Ranked[Turn]) -> list[Span]:
        agent, turn, _ = each
        name = f"{agent.scene.view.name(turn)} "
        return [*agent_prefix(agent), (name, NAME), branch_remark(agent, turn), unmarked(turn.label)]

    columns: list[Column[_Ranked[Turn]]] = cost(lambda each: spent(each).whole, overview.shares.usage)
    columns += [
        number("subagents", subagent_share, figures.share),
        duration("took", lambda each: each.agent.scene.view.turn_duration(each.node) or 0),
        count("steps", lambda each: len(each.agent.scene.view.steps(each.node))),
    ]
    asked = {name for agent in overview.agents.values() for name in agent.scene.runs}
    costs = [(agent, _turn_costs(agent)) for agent in overview.agents.values() if agent.id not in asked]
    scored = [(agent, list(each), list(each.values())) for agent, each in costs]
    return _top_ten("costliest turns", scored, label, columns)


def slowest_steps(overview: SessionStats) -> TimelineTable[_Ranked[Step]]:
    def time_in(kind: Kind) -> Column[_Ranked[Step]]:
        return duration(kind, lambda each: _lane(each)[kind].total)

    def label(each: _Ranked[Step]) -> list[Span]:
        return [*step_label(each.agent, each.node), *time_cause(each.agent, each.node, _lane(each))]

    columns: list[Column[_Ranked[Step]]] = [
        duration("took", lambda each: each.score, "bold"),
        *map(time_in, KINDS),
        number(
            "tok/s", lambda each: tokens_per_second(each.agent.scene.view, each.node) or 0, "{:,.0f}".format
        ),
    ]
    scored = [(agent, agent.track.steps, agent.track.step_ms) for agent in overview.agents.values()]
    return _top_ten("slowest steps", scored, label, columns)


def costliest_steps(overview: SessionStats) -> TimelineTable[_Ranked[Step]]:
    def label(each: _Ranked[Step]) -> list[Span]:
        return [*step_label(each.agent, each.node), *cost_cause(each.agent, each.node, _usage(each))]

    columns: list[Column[_Ranked[Step]]] = [
        tokens("not cached", lambda each: each.score, "bold"),
        *token_kinds(_usage),
    ]
    scored = [(agent, agent.track.metered, agent.uncached) for agent in overview.agents.values()]
    return _top_ten("costliest steps", scored, label, columns)


def _top_ten(
    title: str,
    scored: list[tuple[AgentStats, list[Node], list[int]]],
    label: Callable[[_Ranked[Node]], list[Span]],
    columns: list[Column[_Ranked[Node]]],
) -> TimelineTable[_Ranked[Node]]:
    """`scored` has each agent's nodes and their scores, which are the values of the first column."""

    def at_least(lowest: int = 0) -> Iterator[_Ranked[Node]]:
        for agent, nodes, scores in scored:
            yield from (
                _Ranked(agent, nodes[at], score) for at, score in enumerate(scores) if score >= lowest
            )

    tenth = min(nlargest(TOP, chain.from_iterable(scores for _, _, scores in scored)), default=0)
    top = nlargest(TOP, at_least(max(tenth, 1)), lambda each: each.score)
    return TimelineTable(title, top, label, columns, lambda each: entry_line(each.agent, each.node), at_least)


def _turn_costs(agent: AgentStats) -> Counter[Turn]:
    """Return each turn's uncached tokens. Only a turn that spent some outside its steps needs `turn_cost`."""
    scene, costs = agent.scene, Counter(dict.fromkeys(agent.track.turns, 0))
    for step, spent in zip(agent.track.metered, agent.uncached, strict=True):
        costs[step.turn] += spent
    lines = [*scene.askings.lines, *scene.tree.ledger.stepless.lines]
    for turn in costs.keys() & map(scene.tree.turn_at, lines):
        costs[turn] = turn_cost(scene, turn).whole.uncached
    return costs


def _lane(each: _Ranked[Step]) -> Lane:
    view, step = each.agent.scene.view, each.node
    return lane_of(step_phases(view, step, step_end(view, step, each.agent.now)))


def _usage(each: _Ranked[Step]) -> Usage:
    return each.agent.scene.view.step_usage(each.node) or Usage()
