"""What happened to the cache, the context and the settings, in order of time."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from transcript.history.nodes import Marker
from transcript.history.tree import Settings
from vis.disk.locate import MAIN
from vis.features.timeline.line import TimelineLine, agent_prefix, entry_line, step_label
from vis.features.timeline.overview import Measured, Overview
from vis.features.timeline.plot import MARKS, MISS
from vis.features.timeline.summary import drop_cause
from vis.features.timeline.table import WHEN, Figure, Table, count, tokens, when
from vis.kit.panel import Place
from vis.render import figures
from vis.render.blocks import Detail, Facts
from vis.render.row import NAME, Span, muted
from vis.session.spending.cache import Drop


def cache_misses(overview: Overview) -> list[TimelineLine]:
    table = Table("cache stopped hitting", ["tokens lost", "steps", WHEN])

    def label(agent: Measured, drop: Drop) -> list[Span]:
        lasts = muted("; no hit since" if drop.lasts else "")
        return [MISS, " ", *step_label(agent, drop.step), drop_cause(agent, drop), lasts]

    lines = []
    for agent, drop in sorted(overview.drops, key=lambda pair: pair[1].step.time):
        values = [tokens(drop.tokens), count(drop.steps), when(drop.step.time)]
        lines.append(
            entry_line(agent, drop.step, table.row(partial(label, agent, drop), values), table.header)
        )
    return table.with_lines(lines)


def context_cuts(overview: Overview) -> list[TimelineLine]:
    table = Table("context cut", ["before", "after", WHEN])

    def label(agent: Measured, cut: Marker) -> list[Span]:
        return [MARKS[cut.name], " ", *agent_prefix(agent), cut.name, *_near_turn(agent, cut.line - 1)]

    cuts = [(agent, cut) for agent in overview.agents.values() for cut in agent.track.cuts]
    lines = []
    for agent, cut in sorted(cuts, key=lambda pair: pair[1].time):
        sizes = (agent.scene.tree.context_tokens.at(line) for line in (cut.line - 1, cut.line))
        values = [*(Figure(size, figures.tokens(size)) for size in sizes), when(cut.time)]
        lines.append(entry_line(agent, cut, table.row(partial(label, agent, cut), values), table.header))
    return table.with_lines(lines)


def setting_changes(overview: Overview) -> list[TimelineLine]:
    """The main agent's changes of settings, and any other's between its first step and its last."""
    table = Table("changes of model and permission", [])
    lines = []
    for agent in overview.agents.values():
        for line, change in sorted(_changes(agent)):
            label = [*agent_prefix(agent), change, *_near_turn(agent, line)]
            detail = partial(_settings_detail, agent, line)
            key, place = (agent.id, line, change), Place(agent.id, line)
            lines.append(TimelineLine(key, table.row(label, []), place, detail, header=table.header))
    return table.with_lines(lines)


def _changes(agent: Measured) -> Iterator[tuple[int, str]]:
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


def _settings_detail(agent: Measured, line: int) -> Detail:
    scene = agent.scene
    settings = scene.tree.settings.at(line)
    prompt = scene.bodies.record(settings.system_prompt_line).get("systemPrompt")
    facts = [
        *_named(settings, scene.tree.permission.at(line)).items(),
        ("system prompt", figures.count(len(prompt), "character") if isinstance(prompt, str) else ""),
        ("since", figures.clock(scene.bodies.time_at(line), date=True)),
    ]
    return Detail("settings", [Facts(facts)], f"line {line}")


def _near_turn(agent: Measured, line: int) -> list[Span]:
    if (turn := agent.scene.tree.last_turn.at(line)) is None:
        return [muted(" at the start")]
    view = agent.scene.view
    ending, step = view.happened(turn.ending), view.last_step(turn)
    goes_on = line < (ending.line if ending else step.line if step else 0)
    return [muted(" in " if goes_on else " after "), (view.name(turn), NAME)]
