"""The tables of the Timeline. Each function gives its header and then its lines."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from heapq import nlargest
from itertools import chain, islice
from operator import itemgetter

from transcript.history.nodes import Step, Turn
from transcript.history.phases import KINDS, Kind, step_end, step_phases
from transcript.usage import Usage
from vis.entries.entry_details import usage_facts
from vis.features.timeline import events
from vis.features.timeline.causes import cost_cause, time_cause
from vis.features.timeline.line import Line, Zoom, agent_prefix, entry_line, standing, step_label
from vis.features.timeline.overview import Measured, Overview
from vis.features.timeline.summary import agent_detail, agent_label
from vis.features.timeline.table import (
    SHARE,
    SPLIT,
    WHEN,
    Figure,
    Table,
    count,
    share,
    spent,
    split,
    time,
    tokens,
    when,
)
from vis.features.timeline.track import Track, lane_of
from vis.kit.panel import Place
from vis.render import figures
from vis.render.blocks import Detail, Facts
from vis.render.row import BAD, NAME
from vis.render.unmarked import unmarked
from vis.session.costs import subagent_usage, tokens_per_second, turn_cost, uncached

TOP = 10
_WAITS: dict[Kind, str] = {"approval": "waited for the user in ", "subagents": "waited in "}
_COST = ("not cached", SHARE, *SPLIT)


def by_agent(overview: Overview) -> list[Line]:
    parts = [name for name in ("undone", "inherited") if any(getattr(overview.shares, name))]
    table = Table("by agent", [*_COST, *parts, "active", "model", "tool", "steps", "calls"])
    lines = []
    for agent in sorted(overview.agents.values(), key=lambda agent: -agent.shares.usage.uncached):
        values = [
            *_cost(agent.shares.usage, overview),
            *(tokens(getattr(agent.shares, name).total) for name in parts),
            *map(time, (agent.active_ms, agent.time["model"], agent.time["tool"])),
            *map(count, (agent.steps, agent.calls)),
        ]
        draw, detail = table.row(partial(agent_label, agent), values), partial(agent_detail, agent)
        zoom = Zoom(agent.id) if agent.track.turns else None
        lines.append(Line(agent.id, draw, Place(agent.id, None), detail, zoom, header=table.header))
    return table.with_lines(lines)


def by_model(overview: Overview) -> list[Line]:
    any_estimate = overview.shares.usage.is_estimate
    table = Table("by model", [*_COST, "hit rate", "into cache", "tokens", *["estimated"] * any_estimate])
    lines = []
    for name, usage in overview.models.items():
        hits = Figure(usage.cache_share, figures.share(usage.cache_share) if usage.reported_input else "")
        values = [*_cost(usage, overview), hits, tokens(usage.cache_creation), spent(usage)]
        draw = table.row([name], values + [tokens(usage.estimated.total)] * any_estimate)
        detail = partial(Detail, name, [Facts(usage_facts(usage))])
        lines.append(Line(("model", name), draw, _first_use(overview, name), detail, header=table.header))
    return table.with_lines(lines)


def by_tool(overview: Overview) -> list[Line]:
    """A line leads to the tool's longest call."""
    table = Table("by tool", ["calls", "failed", "time", SHARE, "mean", "longest", "results"])
    all_ms = sum(use.ms for use, _ in overview.tools.values())
    lines = []
    for name, (use, agent) in overview.tools.items():
        values = [count(use.calls), count(use.errors, BAD), time(use.ms), share(use.ms, all_ms)]
        values += [time(use.ms / max(use.timed, 1)), time(use.longest_ms)]
        draw = table.row(
            [(name, "bold")], [*values, Figure(use.result_bytes, figures.size(use.result_bytes))]
        )
        lines.append(entry_line(agent, use.longest, draw, table.header)._replace(key=("tool", name)))
    return table.with_lines(lines)


def costliest_turns(overview: Overview) -> list[Line]:
    """A subagent's turns are not listed, as they count with the turns that asked for them."""
    table = Table("costliest turns", [*_COST, "subagents", "took", "steps"])
    asked = {name for agent in overview.agents.values() for name in agent.scene.runs}
    agents = (agent for agent in overview.agents.values() if agent.id not in asked)
    scored = ((cost, agent, turn) for agent in agents for turn, cost in _turn_costs(agent).items())
    lines = []
    for _, agent, turn in nlargest(TOP, scored, itemgetter(0)):
        view, cost = agent.scene.view, turn_cost(agent.scene, turn)
        delegated = cost.subagents.uncached / max(cost.whole.uncached, 1)
        values = [
            *_cost(cost.whole, overview),
            Figure(delegated, figures.share(delegated) if delegated else ""),
        ]
        values += [time(view.turn_duration(turn) or 0), count(len(view.steps(turn)))]
        label = [
            *agent_prefix(agent),
            (f"{view.name(turn)} ", NAME),
            standing(agent, turn),
            unmarked(turn.label),
        ]
        lines.append(entry_line(agent, turn, table.row(label, values), table.header))
    return table.with_lines(lines)


def slowest_steps(overview: Overview) -> list[Line]:
    table = Table("slowest steps", ["took", *KINDS, "tok/s"])
    lines = []
    for ms, agent, step in _top(overview, lambda track: (track.step_ms, track.steps)):
        view = agent.scene.view
        lane, rate = (
            lane_of(step_phases(view, step, step_end(view, step, agent.now))),
            tokens_per_second(view, step),
        )
        values = [
            time(ms).bold,
            *(time(lane[kind].total) for kind in KINDS),
            Figure(rate or 0, f"{rate:,.0f}" if rate else ""),
        ]
        label = [*step_label(agent, step), *time_cause(agent, step, lane)]
        lines.append(entry_line(agent, step, table.row(label, values), table.header))
    return table.with_lines(lines)


def costliest_steps(overview: Overview) -> list[Line]:
    table = Table("costliest steps", ["not cached", *SPLIT])
    lines = []
    for cost, agent, step in _top(overview, lambda track: (uncached(track.usages), track.metered)):
        usage = agent.scene.view.step_usage(step) or Usage()
        label = [*step_label(agent, step), *cost_cause(agent, step, usage)]
        lines.append(
            entry_line(agent, step, table.row(label, [tokens(cost).bold, *split(usage)]), table.header)
        )
    return table.with_lines(lines)


def longest_gaps(overview: Overview) -> list[Line]:
    """When no agent worked. A line leads to the turn that ended the gap, or that waited through it."""
    table = Table("longest gaps", ["lasted", WHEN])
    lines = []
    for start, end in overview.axis.longest_gaps:
        for agent, turn_index, words in islice(_after_gap(overview, start, end), 1):
            turn = agent.track.turns[turn_index]
            name = f"{agent.scene.view.name(turn)} "
            label = [words, *agent_prefix(agent), (name, NAME), unmarked(turn.label)]
            draw = table.row(label, [time(end - start).bold, when(overview.recorded(start))])
            lines.append(entry_line(agent, turn, draw, table.header)._replace(key=("gap", start)))
    return table.with_lines(lines)


def _turn_costs(agent: Measured) -> Counter[Turn]:
    scene, costs = agent.scene, Counter[Turn]()
    for step, cost in zip(agent.track.metered, uncached(agent.track.usages), strict=True):
        costs[step.turn] += cost
    for turn in dict.fromkeys(filter(None, map(scene.tree.turn_at, scene.askings.lines))):
        costs[turn] += subagent_usage(scene, turn).uncached
    return costs


def _after_gap(overview: Overview, start: int, end: int) -> Iterator[tuple[Measured, int, str]]:
    agents = [agent for agent in overview.agents.values() if agent.track.turns]
    following = [(agent, bisect_left(agent.track.turn_times, (end, 0))) for agent in agents]
    for kind, words in _WAITS.items():
        for agent, index in following:
            waits = agent.track.lane[kind]
            if index and waits.until(end) - waits.until(start) > (end - start) / 2:
                yield agent, index - 1, words
    later = [(agent, index) for agent, index in following if index < len(agent.track.turns)]
    for agent, index in sorted(later, key=lambda pair: pair[0].track.turn_times[pair[1]]):
        yield agent, index, "idle before "


def _top(
    overview: Overview, scored: Callable[[Track], tuple[list[int], list[Step]]]
) -> list[tuple[int, Measured, Step]]:
    agents = [(agent, *scored(agent.track)) for agent in overview.agents.values()]
    lowest = max(min(nlargest(TOP, chain.from_iterable(scores for _, scores, _ in agents)), default=0), 1)
    best = (
        (score, agent, steps[index])
        for agent, scores, steps in agents
        for index, score in enumerate(scores)
        if score >= lowest
    )
    return nlargest(TOP, best, itemgetter(0))


def _first_use(overview: Overview, model: str) -> Place | None:
    for agent in overview.agents.values():
        view = agent.scene.view
        since = view.tree.forked_line.at(view.at)
        spends = view.tree.ledger.between(since, view.at) if model in agent.models else []
        if spend := next((each for each in spends if each.model_at(view.at) == model), None):
            return Place(agent.id, (spend.step or spend).line)
    return None


def _cost(usage: Usage, overview: Overview) -> list[Figure]:
    return [tokens(usage.uncached).bold, share(usage.uncached, overview.shares.usage.uncached), *split(usage)]


TABLES: dict[str, tuple[Callable[[Overview], list[Line]], ...]] = {
    "turns": (costliest_turns,),
    "agents": (by_agent,),
    "models": (by_model, events.setting_changes),
    "tools": (by_tool,),
    "steps": (slowest_steps, costliest_steps, longest_gaps),
    "cache": (events.cache_misses, events.context_cuts),
}
"""By part of the Timeline, in the order in which the keys go through them and `stats` prints them."""
