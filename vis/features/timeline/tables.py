"""The tables of the Timeline. Each function gives its header and then its lines."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from heapq import nlargest
from itertools import chain, islice
from operator import itemgetter

from transcript.history.nodes import Step
from transcript.history.phases import KINDS, Kind, calls_in, step_end, step_phases
from transcript.usage import Usage
from vis.entries.entry_details import usage_facts
from vis.features.timeline import events
from vis.features.timeline.line import WHEN, Line, Table, Zoom, agent_prefix, entry_line, step_label, when
from vis.features.timeline.overview import Measured, Overview
from vis.features.timeline.summary import agent_detail, agent_label
from vis.features.timeline.track import Track, lane_of
from vis.kit.panel import Place
from vis.render import figures
from vis.render.blocks import Detail, Facts
from vis.render.charts import share_bar
from vis.render.row import BAD, NAME, Span, muted
from vis.session.costs import uncached

TOP = 10
_WAITS: dict[Kind, str] = {"approval": "waited for the user in ", "subagents": "waited in "}
_SHARE = "share   "


def by_agent(overview: Overview) -> list[Line]:
    agents = sorted(overview.agents.values(), key=lambda agent: -agent.shares.usage.total)
    spent = overview.shares
    parts = [name for name in ("undone", "inherited") if any(getattr(spent, name))]
    table = Table(
        "by agent", ["tokens", _SHARE, *parts, "cached", "active", "model", "tool", "steps", "calls"]
    )

    def line(agent: Measured) -> Line:
        def values() -> list[Span]:
            usage = agent.shares.usage
            return [
                *_spend(usage, spent.usage),
                *(_tokens(getattr(agent.shares, name).total) for name in parts),
                _cached(usage),
                *map(_time, (agent.active_ms, agent.time["model"], agent.time["tool"])),
                *(f"{count:,}" for count in (agent.steps, agent.calls)),
            ]

        return Line(
            agent.id,
            lambda width: table.row(agent_label(agent), values())(width),
            Place(agent.id, None),
            partial(agent_detail, agent),
            Zoom(agent.id) if agent.track.turns else None,
            header=table.header,
        )

    return table.with_lines([line(agent) for agent in agents])


def by_model(overview: Overview) -> list[Line]:
    headings = ["tokens", _SHARE, "cached", "new input", "from cache", "into cache", "output"]
    any_estimate = overview.shares.usage.is_estimate
    table = Table("by model", headings + ["estimated"] * any_estimate)
    lines = []
    for name, usage in overview.models.items():
        reported = usage.minus(usage.estimated)
        counts = [reported.input_other, reported.cache_read, reported.cache_creation, reported.output]
        counts += [usage.estimated.total] * any_estimate
        draw = table.row(
            [name], [*_spend(usage, overview.shares.usage), _cached(usage), *map(_tokens, counts)]
        )
        detail = partial(Detail, name, [Facts(usage_facts(usage))])
        lines.append(Line(("model", name), draw, _first_use(overview, name), detail, header=table.header))
    return table.with_lines(lines)


def by_tool(overview: Overview) -> list[Line]:
    """A line leads to the tool's longest call."""
    table = Table("by tool", ["calls", "failed", "time", _SHARE, "mean", "longest", "results"])
    all_ms = sum(use.ms for use, _ in overview.tools.values())
    lines = []
    for name, (use, agent) in overview.tools.items():
        values: list[Span] = [f"{use.calls:,}", (f"{use.errors:,}" if use.errors else "", BAD), _time(use.ms)]
        values += [
            share_bar(use.ms / max(all_ms, 1)),
            _time(use.ms / max(use.timed, 1)),
            _time(use.longest_ms),
        ]
        draw = table.row([(name, "bold")], [*values, figures.size(use.result_bytes)])
        lines.append(entry_line(agent, use.longest, draw, table.header)._replace(key=("tool", name)))
    return table.with_lines(lines)


def slowest_steps(overview: Overview) -> list[Line]:
    table = Table("slowest steps", ["took", *KINDS])
    lines = []
    for ms, agent, step in _top(overview, lambda track: (track.step_ms, track.steps)):
        view = agent.scene.view
        lane = lane_of(step_phases(view, step, step_end(view, step, agent.now)))
        values: list[Span] = [(_time(ms), "bold"), *(_time(lane[kind].total) for kind in KINDS)]
        lines.append(entry_line(agent, step, table.row(_described(agent, step), values), table.header))
    return table.with_lines(lines)


def costliest_steps(overview: Overview) -> list[Line]:
    table = Table("costliest steps", ["not cached", "output", "cached", "tokens"])
    lines = []
    for cost, agent, step in _top(overview, lambda track: (uncached(track.usages), track.metered)):
        usage = agent.scene.view.step_usage(step) or Usage()
        values = (_tokens(cost), "bold"), _tokens(usage.output), _cached(usage), figures.spent(usage)
        lines.append(entry_line(agent, step, table.row(_described(agent, step), values), table.header))
    return table.with_lines(lines)


def longest_gaps(overview: Overview) -> list[Line]:
    """When no agent worked. A line leads to the turn that ended the gap, or that waited through it."""
    table = Table("longest gaps", ["lasted", WHEN])
    lines = []
    for start, end in overview.axis.longest_gaps:
        for agent, turn_index, words in islice(_after_gap(overview, start, end), 1):
            turn = agent.track.turns[turn_index]
            name = f"{agent.scene.view.name(turn)} "
            label = [words, *agent_prefix(agent), (name, NAME), turn.label]
            draw = table.row(label, [(_time(end - start), "bold"), when(start)])
            lines.append(entry_line(agent, turn, draw, table.header)._replace(key=("gap", start)))
    return table.with_lines(lines)


def _after_gap(overview: Overview, start: int, end: int) -> Iterator[tuple[Measured, int, str]]:
    agents = [agent for agent in overview.agents.values() if agent.track.turns]
    following = [(agent, bisect_left(agent.track.turns, end, key=lambda turn: turn.time)) for agent in agents]
    for kind, words in _WAITS.items():
        for agent, index in following:
            waits = agent.track.lane[kind]
            if index and waits.until(end) - waits.until(start) > (end - start) / 2:
                yield agent, index - 1, words
    later = [(agent, index) for agent, index in following if index < len(agent.track.turns)]
    for agent, index in sorted(later, key=lambda pair: pair[0].track.turns[pair[1]].time):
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


def _described(agent: Measured, step: Step) -> list[Span]:
    if not (calls := calls_in(agent.scene.view, step)):
        return [*step_label(agent, step), muted("reply to "), step.turn.label]
    call = max(calls, key=lambda call: call.result_time - call.time)
    more = f"+{len(calls) - 1} " if calls[1:] else ""
    subject = agent.scene.session.shorten_path(call.label)
    return [*step_label(agent, step), (f"{call.name} ", "bold"), muted(more), subject]


def _first_use(overview: Overview, model: str) -> Place | None:
    for agent in overview.agents.values():
        view = agent.scene.view
        since = view.tree.forked_line.at(view.at)
        spends = view.tree.ledger.between(since, view.at) if model in agent.models else []
        if spend := next((each for each in spends if each.model_at(view.at) == model), None):
            return Place(agent.id, (spend.step or spend).line)
    return None


def _spend(usage: Usage, whole: Usage) -> list[Span]:
    return [(figures.spent(usage), "bold"), share_bar(usage.total / max(whole.total, 1))]


def _cached(usage: Usage) -> str:
    return figures.share(usage.cache_share) if usage.reported_input else ""


def _tokens(count: int) -> str:
    return figures.tokens(count) if count else ""


def _time(ms: float) -> str:
    return figures.duration(ms) if ms else ""


TABLES: dict[str, tuple[Callable[[Overview], list[Line]], ...]] = {
    "agents": (by_agent,),
    "models": (by_model, events.setting_changes),
    "tools": (by_tool,),
    "steps": (slowest_steps, costliest_steps, longest_gaps),
    "cache": (events.cache_misses, events.context_cuts),
}
"""By part of the Timeline, in the order in which the keys go through them and `stats` prints them."""
