"""The Timeline's table of changes of model and permission."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from transcript.context.preamble import system_prompt
from transcript.history.tree import Settings
from transcript.history.view import View
from vis.disk.locate import MAIN
from vis.features.timeline.line import TimelineLine, agent_prefix
from vis.features.timeline.overview import AgentStats, SessionStats
from vis.features.timeline.table import TimelineTable
from vis.kit.panel import Place
from vis.render import figures
from vis.render.blocks import Detail, Facts
from vis.render.row import NAME, Span, muted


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
