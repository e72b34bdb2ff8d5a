"""The top-ten tables: the slowest steps, and for `stats` the costliest turns and steps."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import chain
from typing import NamedTuple

from transcript.history.nodes import Step, Turn
from transcript.history.outcomes.phases import KINDS, Kind, step_end, step_phases
from vis.features.timeline.causes import cost_cause, time_cause
from vis.features.timeline.costliest import TOP, Costly, costliest_steps, costliest_turns
from vis.features.timeline.line import agent_prefix, branch_remark, entry_line, step_label
from vis.features.timeline.overview import AgentStats, SessionStats
from vis.features.timeline.table import TimelineTable, cost, count, duration, number, token_kinds, tokens
from vis.features.timeline.track import Lane, lane_of
from vis.render import figures
from vis.render.row import NAME, Span
from vis.render.table import Column
from vis.render.unmarked import unmarked
from vis.session.spending.costs import subagent_usage, tokens_per_second


class _TimedStep(NamedTuple):
    agent: AgentStats
    step: Step
    ms: int


def slowest_steps(overview: SessionStats) -> TimelineTable[_TimedStep]:
    def time_in(kind: Kind) -> Column[_TimedStep]:
        return duration(kind, lambda each: _lane(each)[kind].total)

    def label(each: _TimedStep) -> list[Span]:
        return [*step_label(each.agent, each.step), *time_cause(each.agent, each.step, _lane(each))]

    def at_least(lowest: int = 0) -> Iterator[_TimedStep]:
        for agent in overview.agents.values():
            timed = zip(agent.track.steps, agent.track.step_ms, strict=True)
            yield from (_TimedStep(agent, step, ms) for step, ms in timed if ms >= lowest)

    columns: list[Column[_TimedStep]] = [
        duration("took", lambda each: each.ms, "bold"),
        *map(time_in, KINDS),
        number(
            "tok/s", lambda each: tokens_per_second(each.agent.scene.view, each.step) or 0, "{:,.0f}".format
        ),
    ]
    times = chain.from_iterable(agent.track.step_ms for agent in overview.agents.values())
    top = nlargest(TOP, at_least(max(min(nlargest(TOP, times), default=0), 1)), lambda each: each.ms)
    return TimelineTable(
        "slowest steps", top, label, columns, lambda each: entry_line(each.agent, each.step), at_least
    )


def costly_turns_table(overview: SessionStats) -> TimelineTable[Costly[Turn]]:
    def subagent_share(each: Costly[Turn]) -> float:
        return subagent_usage(each.agent.scene, each.node).uncached / max(each.usage.uncached, 1)

    def label(each: Costly[Turn]) -> list[Span]:
        agent, turn, _ = each
        name = f"{agent.scene.view.name(turn)} "
        return [*agent_prefix(agent), (name, NAME), branch_remark(agent, turn), unmarked(turn.label)]

    columns: list[Column[Costly[Turn]]] = cost(lambda each: each.usage, overview.shares.usage)
    columns += [
        number("subagents", subagent_share, figures.share),
        duration("took", lambda each: each.agent.scene.view.turn_duration(each.node) or 0),
        count("steps", lambda each: len(each.agent.scene.view.steps(each.node))),
    ]
    top = costliest_turns(overview)
    return TimelineTable("costliest turns", top, label, columns, lambda each: entry_line(*each[:2]))


def costly_steps_table(overview: SessionStats) -> TimelineTable[Costly[Step]]:
    def label(each: Costly[Step]) -> list[Span]:
        return [*step_label(each.agent, each.node), *cost_cause(*each)]

    columns: list[Column[Costly[Step]]] = [tokens("not cached", lambda each: each.usage.uncached, "bold")]
    columns += token_kinds(lambda each: each.usage)
    top = costliest_steps(overview)
    return TimelineTable("costliest steps", top, label, columns, lambda each: entry_line(*each[:2]))


def _lane(each: _TimedStep) -> Lane:
    view = each.agent.scene.view
    return lane_of(step_phases(view, each.step, step_end(view, each.step, each.agent.now)))
