"""The Timeline's tables of events: cache misses, context cuts and changes of settings."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from transcript.context.preamble import system_prompt
from transcript.history.nodes import Marker
from transcript.history.prompt_cache import CacheDrop
from transcript.history.tree import Settings
from transcript.history.view import View
from vis.disk.locate import MAIN
from vis.features.timeline.line import TimelineLine, agent_prefix, entry_line, step_label
from vis.features.timeline.overview import AgentStats, SessionStats
from vis.features.timeline.plot import MARKS, MISS
from vis.features.timeline.summary import drop_cause
from vis.features.timeline.table import TimelineTable, count, figure, tokens, when
from vis.kit.panel import Place
from vis.render import figures
from vis.render.blocks import Detail, Facts
from vis.render.row import NAME, Span, muted
from vis.render.table import Column

T = TypeVar("T")


class _AgentEvent(NamedTuple, Generic[T]):
    agent: AgentStats
    event: T


def cache_misses(overview: SessionStats) -> TimelineTable[_AgentEvent[CacheDrop]]:
    def label(each: _AgentEvent[CacheDrop]) -> list[Span]:
        agent, drop = each
        lasts = muted("; no hit since" if drop.lasts else "")
        return [MISS, " ", *step_label(agent, drop.step), drop_cause(agent, drop), lasts]

    columns: list[Column[_AgentEvent[CacheDrop]]] = [
        tokens("tokens lost", lambda each: each.event.tokens),
        count("steps", lambda each: each.event.steps),
        when(lambda each: each.event.step.time),
    ]
    drops = sorted((_AgentEvent(*pair) for pair in overview.drops), key=lambda each: each.event.step.time)
    return TimelineTable(
        "cache stopped hitting", drops, label, columns, lambda each: entry_line(each.agent, each.event.step)
    )


def context_cuts(overview: SessionStats) -> TimelineTable[_AgentEvent[Marker]]:
    def label(each: _AgentEvent[Marker]) -> list[Span]:
        agent, cut = each
        return [MARKS[cut.name], " ", *agent_prefix(agent), cut.name, *_near_turn(agent, cut.line - 1)]

    def size_column(name: str, offset: int) -> Column[_AgentEvent[Marker]]:
        def size(each: _AgentEvent[Marker]) -> int:
            return each.agent.scene.tree.context_tokens.at(each.event.line + offset)

        return figure(name, size, lambda each: figures.tokens(size(each)))

    columns = [size_column("before", -1), size_column("after", 0)]
    columns.append(when(lambda each: each.event.time))
    cuts = [_AgentEvent(agent, cut) for agent in overview.agents.values() for cut in agent.track.cuts]
    cuts.sort(key=lambda each: each.event.time)
    return TimelineTable("context cut", cuts, label, columns, lambda each: entry_line(*each))


def setting_changes(overview: SessionStats) -> TimelineTable[tuple[AgentStats, int, str]]:
    """List the main agent's changes of settings, and a subagent's between its first and last step."""

    def label(change: tuple[AgentStats, int, str]) -> list[Span]:
        agent, line, words = change
        return [*agent_prefix(agent), words, *_near_turn(agent, line)]

    def line_of(change: tuple[AgentStats, int, str]) -> TimelineLine:
        agent, line, _ = change
        detail = partial(_settings_detail, agent, line)
        return TimelineLine((agent.id, line), place=Place(agent.id, line), detail=detail)

    changes = [(agent, *change) for agent in overview.agents.values() for change in _changes(agent)]
    return TimelineTable("changes of model and permission", changes, label, [], line_of)


def _changes(agent: AgentStats) -> Iterator[tuple[int, str]]:
    tree, at = agent.scene.tree, agent.scene.view.at
    if agent.id != MAIN:
        at = agent.track.steps[-1].line if agent.track.steps else 0
    begun = agent.track.turns[0].line if agent.track.turns else at
    lines = sorted(
        {line for fact in (tree.settings, tree.permission) for line in fact.lines[: fact.count(at)]}
    )
    first = max(line for line in lines if line <= begun)
    moments = [line for line in lines if line >= first]
    if agent.id == MAIN:
        moments.insert(0, 0)  # so that its first settings count as a change
    states = [(line, _named(tree.settings.at(line), tree.permission.at(line))) for line in moments]
    for (_, old), (line, new) in pairwise(states):
        changed = (name for name in new if new[name] != old[name])
        words = [
            f"{name} {old[name]} → {new[name]}" if old[name] else f"{name} {new[name]}" for name in changed
        ]
        if words:
            yield line, ", ".join(words)


def _named(settings: Settings, permission: str) -> dict[str, str]:
    return {
        "model": settings.model,
        "thinking": settings.thinking_effort,
        "profile": settings.profile,
        "permission": permission,
    }


def _settings_detail(agent: AgentStats, line: int) -> Detail:
    scene = agent.scene
    settings = scene.tree.settings.at(line)
    prompt = system_prompt(View(scene.tree, line, running=False), scene.bodies, request_line=0).text
    facts = [
        *_named(settings, scene.tree.permission.at(line)).items(),
        ("system prompt", figures.count(len(prompt), "character") if prompt else ""),
        ("since", figures.clock(scene.bodies.time_at(line), date=True)),
    ]
    return Detail("settings", [Facts(facts)], f"line {line}")


def _near_turn(agent: AgentStats, line: int) -> list[Span]:
    if (turn := agent.scene.tree.last_turn.at(line)) is None:
        return [muted(" at the start")]
    view = agent.scene.view
    ending, step = view.happened(turn.ending), view.last_step(turn)
    goes_on = line < (ending.line if ending else step.line if step else 0)
    return [muted(" in " if goes_on else " after "), (view.name(turn), NAME)]
