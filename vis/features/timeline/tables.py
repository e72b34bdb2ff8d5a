"""The tables of the Timeline. Each function gives its header and then its lines."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from transcript.history.outcomes.phases import Kind
from vis.entries.entry_details import usage_facts
from vis.features.timeline import events
from vis.features.timeline.line import TimelineLine, Zoom, agent_prefix, entry_line
from vis.features.timeline.overview import Measured, Overview
from vis.features.timeline.rankings import costliest_steps, costliest_turns, slowest_steps
from vis.features.timeline.summary import agent_detail, agent_label
from vis.features.timeline.table import (
    COST,
    SHARE,
    WHEN,
    Figure,
    Table,
    cost,
    count,
    share,
    spent,
    time,
    tokens,
    when,
)
from vis.kit.panel import Place
from vis.render import figures
from vis.render.blocks import Detail, Facts
from vis.render.row import BAD, NAME
from vis.render.unmarked import unmarked

_WAITS: dict[Kind, str] = {"approval": "waited for the user in ", "subagents": "waited in "}


def by_agent(overview: Overview) -> list[TimelineLine]:
    parts = [name for name in ("undone", "inherited") if any(getattr(overview.shares, name))]
    table = Table("by agent", [*COST, *parts, "active", "model", "tool", "steps", "calls"])
    lines = []
    for agent in sorted(overview.agents.values(), key=lambda agent: -agent.shares.usage.uncached):
        values = [
            *cost(agent.shares.usage, overview.shares.usage),
            *(tokens(getattr(agent.shares, name).total) for name in parts),
            *map(time, (agent.active_ms, agent.time["model"], agent.time["tool"])),
            *map(count, (agent.steps, agent.calls)),
        ]
        draw, detail = table.row(partial(agent_label, agent), values), partial(agent_detail, agent)
        zoom = Zoom(agent.id) if agent.track.turns else None
        lines.append(TimelineLine(agent.id, draw, Place(agent.id, None), detail, zoom, header=table.header))
    return table.with_lines(lines)


def by_model(overview: Overview) -> list[TimelineLine]:
    any_estimate = overview.shares.usage.is_estimate
    table = Table("by model", [*COST, "hit rate", "into cache", "tokens", *["estimated"] * any_estimate])
    lines = []
    for name, usage in overview.models.items():
        hits = Figure(usage.cache_share, figures.share(usage.cache_share) if usage.reported_input else "")
        values = [*cost(usage, overview.shares.usage), hits, tokens(usage.cache_creation), spent(usage)]
        draw = table.row([name], values + [tokens(usage.estimated.total)] * any_estimate)
        detail = partial(Detail, name, [Facts(usage_facts(usage))])
        lines.append(
            TimelineLine(("model", name), draw, _first_use(overview, name), detail, header=table.header)
        )
    return table.with_lines(lines)


def by_tool(overview: Overview) -> list[TimelineLine]:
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


def longest_gaps(overview: Overview) -> list[TimelineLine]:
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


def _first_use(overview: Overview, model: str) -> Place | None:
    for agent in overview.agents.values():
        view = agent.scene.view
        since = view.tree.forked_line.at(view.at)
        spends = view.tree.ledger.between(since, view.at) if model in agent.models else []
        if spend := next((each for each in spends if each.model_at(view.at) == model), None):
            return Place(agent.id, (spend.step or spend).line)
    return None


TABLES: dict[str, tuple[Callable[[Overview], list[TimelineLine]], ...]] = {
    "turns": (costliest_turns,),
    "agents": (by_agent,),
    "models": (by_model, events.setting_changes),
    "tools": (by_tool,),
    "steps": (slowest_steps, costliest_steps, longest_gaps),
    "cache": (events.cache_misses, events.context_cuts),
}
"""By part of the Timeline, in the order in which the keys go through them and `stats` prints them."""
