"""The tables that list the ten greatest of a session's turns or steps."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from heapq import nlargest
from itertools import chain
from operator import itemgetter
from typing import TypeVar

from transcript.history.nodes import Step, Turn
from transcript.history.outcomes.phases import KINDS, step_end, step_phases
from transcript.usage import Usage
from vis.features.timeline.causes import cost_cause, time_cause
from vis.features.timeline.line import TimelineLine, agent_prefix, entry_line, standing, step_label
from vis.features.timeline.overview import Measured, Overview
from vis.features.timeline.table import COST, SPLIT, Figure, Table, cost, count, split, time, tokens
from vis.features.timeline.track import Lane, lane_of
from vis.render import figures
from vis.render.row import NAME, Span
from vis.render.unmarked import unmarked
from vis.session.spending.costs import tokens_per_second, turn_cost

TOP = 10
Node = TypeVar("Node", Turn, Step)


def costliest_turns(overview: Overview) -> list[TimelineLine]:
    """A subagent's turns are not listed, as they count with the turns that asked for them."""

    def values(agent: Measured, turn: Turn, _: int) -> list[Figure]:
        view, spent = agent.scene.view, turn_cost(agent.scene, turn)
        delegated = spent.subagents.uncached / max(spent.whole.uncached, 1)
        return [
            *cost(spent.whole, overview.shares.usage),
            Figure(delegated, figures.share(delegated) if delegated else ""),
            time(view.turn_duration(turn) or 0),
            count(len(view.steps(turn))),
        ]

    def label(agent: Measured, turn: Turn) -> list[Span]:
        name = f"{agent.scene.view.name(turn)} "
        return [*agent_prefix(agent), (name, NAME), standing(agent, turn), unmarked(turn.label)]

    asked = {name for agent in overview.agents.values() for name in agent.scene.runs}
    costs = [(agent, _turn_costs(agent)) for agent in overview.agents.values() if agent.id not in asked]
    scored = [(agent, list(each), list(each.values())) for agent, each in costs]
    return _ranked(Table("costliest turns", [*COST, "subagents", "took", "steps"]), scored, label, values)


def slowest_steps(overview: Overview) -> list[TimelineLine]:
    def values(agent: Measured, step: Step, ms: int) -> list[Figure]:
        lane, rate = _lane(agent, step), tokens_per_second(agent.scene.view, step)
        speed = Figure(rate or 0, f"{rate:,.0f}" if rate else "")
        return [time(ms).bold, *(time(lane[kind].total) for kind in KINDS), speed]

    def label(agent: Measured, step: Step) -> list[Span]:
        return [*step_label(agent, step), *time_cause(agent, step, _lane(agent, step))]

    scored = [(agent, agent.track.steps, agent.track.step_ms) for agent in overview.agents.values()]
    return _ranked(Table("slowest steps", ["took", *KINDS, "tok/s"]), scored, label, values)


def costliest_steps(overview: Overview) -> list[TimelineLine]:
    def values(agent: Measured, step: Step, not_cached: int) -> list[Figure]:
        return [tokens(not_cached).bold, *split(_usage(agent, step))]

    def label(agent: Measured, step: Step) -> list[Span]:
        return [*step_label(agent, step), *cost_cause(agent, step, _usage(agent, step))]

    scored = [(agent, agent.track.metered, agent.track.series.uncached) for agent in overview.agents.values()]
    return _ranked(Table("costliest steps", ["not cached", *SPLIT]), scored, label, values)


def _ranked(
    table: Table,
    scored: list[tuple[Measured, list[Node], list[int]]],
    label: Callable[[Measured, Node], list[Span]],
    values: Callable[[Measured, Node, int], list[Figure]],
) -> list[TimelineLine]:
    """The scores are the first column, which is known for every node without working out its others."""

    def at_least(lowest: int) -> Iterator[tuple[Measured, Node, int]]:
        for agent, nodes, scores in scored:
            yield from ((agent, nodes[index], score) for index, score in enumerate(scores) if score >= lowest)

    def lines(chosen: Iterable[tuple[Measured, Node, int]]) -> list[TimelineLine]:
        return [
            entry_line(agent, node, table.row(label(agent, node), values(agent, node, score)), table.header)
            for agent, node, score in chosen
        ]

    tenth = min(nlargest(TOP, chain.from_iterable(scores for _, _, scores in scored)), default=0)
    top = lines(nlargest(TOP, at_least(max(tenth, 1)), itemgetter(2)))
    table.top_by = lambda column: (
        lines(nlargest(TOP, at_least(0), lambda each: values(*each)[column].number)) if column else top
    )
    return table.with_lines(top)


def _turn_costs(agent: Measured) -> Counter[Turn]:
    """As `turn_cost`, which is asked only of the turns that spent anything outside their steps."""
    scene, costs = agent.scene, Counter(dict.fromkeys(agent.track.turns, 0))
    for step, spent in zip(agent.track.metered, agent.track.series.uncached, strict=True):
        costs[step.turn] += spent
    lines = [*scene.askings.lines, *scene.tree.ledger.stepless.lines]
    for turn in costs.keys() & map(scene.tree.turn_at, lines):
        costs[turn] = turn_cost(scene, turn).whole.uncached
    return costs


def _lane(agent: Measured, step: Step) -> Lane:
    view = agent.scene.view
    return lane_of(step_phases(view, step, step_end(view, step, agent.now)))


def _usage(agent: Measured, step: Step) -> Usage:
    return agent.scene.view.step_usage(step) or Usage()
