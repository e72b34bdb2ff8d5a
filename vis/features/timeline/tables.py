"""The Timeline's tables of agents, models, tools and gaps, and the order of all its tables."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from transcript.history.nodes import Turn
from transcript.history.outcomes.phases import Kind
from transcript.usage import Usage
from vis.entries.entry_details import usage_facts
from vis.features.timeline.line import TimelineLine, Zoom, agent_prefix, entry_line
from vis.features.timeline.overview import AgentStats, SessionStats
from vis.features.timeline.rankings import slowest_steps
from vis.features.timeline.settings import setting_changes
from vis.features.timeline.summary import agent_detail, agent_label
from vis.features.timeline.table import (
    TimelineTable,
    cost,
    count,
    duration,
    figure,
    money_columns,
    number,
    share,
    tokens,
    when,
)
from vis.kit.panel import Place
from vis.render import figures
from vis.render.blocks import Detail, Facts
from vis.render.row import BAD, NAME, Span
from vis.render.table import Column
from vis.render.unmarked import unmarked

_WAITS: dict[Kind, str] = {"approval": "waited for the user in ", "subagents": "waited in "}


class _Gap(NamedTuple):
    """A time in which no agent worked, and the turn that ended it or waited through it."""

    start: int
    end: int
    agent: AgentStats
    turn: Turn
    words: str


def by_agent(overview: SessionStats) -> TimelineTable[AgentStats]:
    def line(agent: AgentStats) -> TimelineLine:
        zoom = Zoom(agent.id) if agent.track.turns else None
        return TimelineLine(
            agent.id, place=Place(agent.id, None), detail=partial(agent_detail, agent), zoom=zoom
        )

    columns: list[Column[AgentStats]] = money_columns(overview.money, overview.money())
    columns += cost(lambda agent: agent.shares.usage, overview.shares.usage)
    if any(overview.shares.undone):
        columns.append(tokens("undone", lambda agent: agent.shares.undone.total))
    if any(overview.shares.inherited):
        columns.append(tokens("inherited", lambda agent: agent.shares.inherited.total))
    columns += [
        duration("active", lambda agent: agent.active_ms),
        duration("model", lambda agent: agent.time["model"]),
        duration("tool", lambda agent: agent.time["tool"]),
        count("steps", lambda agent: agent.steps),
        count("calls", lambda agent: agent.calls),
    ]
    agents = sorted(overview.agents.values(), key=lambda agent: -agent.shares.usage.uncached)
    return TimelineTable("by agent", agents, agent_label, columns, line)


def by_model(overview: SessionStats) -> TimelineTable[str]:
    def usage(name: str) -> Usage:
        return overview.models[name]

    def hit_rate(name: str) -> str:
        return figures.share(usage(name).cache_share) if usage(name).reported_input else ""

    def line(name: str) -> TimelineLine:
        detail = partial(Detail, name, [Facts(usage_facts(usage(name)))])
        return TimelineLine(name, place=_first_use(overview, name), detail=detail)

    columns: list[Column[str]] = [
        *money_columns(overview.model_money, overview.money()),
        *cost(usage, overview.shares.usage),
        figure("hit rate", lambda name: usage(name).cache_share, hit_rate),
        tokens("into cache", lambda name: usage(name).cache_creation),
        figure("tokens", lambda name: usage(name).total, lambda name: figures.spent(usage(name))),
    ]
    if overview.shares.usage.is_estimate:
        columns.append(tokens("estimated", lambda name: usage(name).estimated.total))
    return TimelineTable("by model", list(overview.models), str, columns, line)


def by_tool(overview: SessionStats) -> TimelineTable[str]:
    """A line leads to the tool's longest call."""
    uses = {name: use for name, (use, _) in overview.tools.items()}

    def line(name: str) -> TimelineLine:
        use, agent = overview.tools[name]
        return entry_line(agent, use.longest)._replace(key=name)

    columns: list[Column[str]] = [
        count("calls", lambda name: uses[name].calls),
        number("failed", lambda name: uses[name].errors, style=BAD),
        duration("time", lambda name: uses[name].ms),
        share(lambda name: uses[name].ms, sum(use.ms for use in uses.values())),
        duration("mean", lambda name: uses[name].ms / max(uses[name].timed, 1)),
        duration("longest", lambda name: uses[name].longest_ms),
    ]
    return TimelineTable("by tool", list(uses), lambda name: (name, "bold"), columns, line)


def longest_gaps(overview: SessionStats) -> TimelineTable[_Gap]:
    def label(gap: _Gap) -> list[Span]:
        name = f"{gap.agent.scene.view.name(gap.turn)} "
        return [gap.words, *agent_prefix(gap.agent), (name, NAME), unmarked(gap.turn.label)]

    def line(gap: _Gap) -> TimelineLine:
        return entry_line(gap.agent, gap.turn)._replace(key=gap.start)

    columns: list[Column[_Gap]] = [
        duration("lasted", lambda gap: gap.end - gap.start, "bold"),
        when(lambda gap: overview.recorded(gap.start)),
    ]
    gaps = [gap for times in overview.axis.longest_gaps for gap in islice(_explain_gap(overview, *times), 1)]
    return TimelineTable("longest gaps", gaps, label, columns, line)


def _explain_gap(overview: SessionStats, start: int, end: int) -> Iterator[_Gap]:
    """Yield the explanations of a gap, the best first."""
    agents = [agent for agent in overview.agents.values() if agent.track.turns]
    following = [(agent, bisect_left(agent.track.turn_times, (end, 0))) for agent in agents]
    for kind, words in _WAITS.items():
        for agent, index in following:
            waits = agent.track.lane[kind]
            if index and waits.until(end) - waits.until(start) > (end - start) / 2:
                yield _Gap(start, end, agent, agent.track.turns[index - 1], words)
    later = [(agent, index) for agent, index in following if index < len(agent.track.turns)]
    for agent, index in sorted(later, key=lambda pair: pair[0].track.turn_times[pair[1]]):
        yield _Gap(start, end, agent, agent.track.turns[index], "idle before ")


def _first_use(overview: SessionStats, model: str) -> Place | None:
    for agent in overview.agents.values():
        view = agent.scene.view
        since = view.tree.forked_line.at(view.at)
        spends = view.tree.ledger.between(since, view.at) if model in agent.models else []
        if spend := next((each for each in spends if each.model_at(view.at) == model), None):
            return Place(agent.id, (spend.step or spend).line)
    return None


TABLES: dict[str, tuple[Callable[[SessionStats], TimelineTable[Any]], ...]] = {
    "agents": (by_agent, by_model, setting_changes),
    "tools": (by_tool,),
    "steps": (slowest_steps, longest_gaps),
}
"""The tables of each part of the Timeline, in the order that the panel and `stats` show them."""
