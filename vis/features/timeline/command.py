"""`kimi-vis stats`: where the tokens and the time went."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from transcript.history.nodes import Step
from transcript.values import Json
from vis.features.timeline.costliest import Costly, Node, costliest_steps, costliest_turns
from vis.features.timeline.overview import AgentStats, SessionStats, measure
from vis.features.timeline.track import ToolUse
from vis.kit import options
from vis.kit.opening import open_all_agents, open_session
from vis.kit.output import print_json, print_rows, terminal_width
from vis.session.scene import Scene
from vis.session.spending.money import Money, money_json

if TYPE_CHECKING:
    from vis.render.row import Row

MAX_TABLE_ROWS = 30
_PIPED_WIDTH = 120


@click.command("stats", short_help="Print where the tokens and the time went.")
@options.session
@options.as_json
@options.home
def command(spec: str, home: Path, as_json: bool = False) -> None:
    """Print tokens, time and tools, over every agent and branch."""
    session = open_session(spec, home)
    open_all_agents(session)
    scene = session.present(session.source.agent)
    overview = measure(scene)
    if as_json:
        print_json(_report(overview))
    else:
        print_rows(_rows(scene, overview, terminal_width() or _PIPED_WIDTH))


def _report(overview: SessionStats) -> Json:
    return {
        "agents": {agent.id: _figures(agent, overview.money(agent)) for agent in overview.agents.values()},
        "total": _figures(overview, overview.money()),
        "models": {name: usage.to_json() for name, usage in overview.models.items()},
        "tools": {name: _tool(use) for name, (use, _) in overview.tools.items()},
        "money_by_model": {name: money_json(overview.model_money(name)) for name in overview.models},
        "costliest_turns": list(map(_costly, costliest_turns(overview))),
        "costliest_steps": list(map(_costly, costliest_steps(overview))),
    }


def _costly(costly: Costly[Node]) -> Json:
    agent, node, usage = costly
    view = agent.scene.view
    name = {"step_id": view.step_name(node)} if isinstance(node, Step) else {"turn_id": view.name(node)}
    return {
        "agent_id": agent.id,
        **name,
        "line": int(node.line),
        "usage": usage.to_json(),
        "undone": any(after < node.line <= last for after, last in agent.undone),
        "inherited": node.line < view.tree.forked_line.at(view.at),
    }


def _figures(whole: AgentStats | SessionStats, money: Money | None) -> Json:
    wall = whole.wall_ms
    times = {"wall": wall, "active": whole.active_ms, "idle": wall - whole.active_ms}
    return {
        **whole.shares.to_json(),
        "money": money_json(money),
        "unmetered_requests": whole.unmetered.requests,
        "unmetered_unsure": whole.unmetered.unsure,
        "turns": whole.turns,
        "steps": whole.steps,
        "calls": whole.calls,
        "failed_calls": whole.errors,
        "inherited_turns": whole.inherited.turns,
        "inherited_steps": whole.inherited.steps,
        "inherited_calls": whole.inherited.calls,
        "inherited_active_ms": whole.inherited_ms,
        "peak_context": whole.peak_context,
        "time": {f"{name}_ms": ms for name, ms in (*times.items(), *whole.time.items())},
    }


def _tool(use: ToolUse) -> Json:
    return {
        "calls": use.calls,
        "failed_calls": use.errors,
        "total_ms": use.ms,
        "mean_ms": round(use.ms / use.timed) if use.timed else None,
        "longest_ms": use.longest_ms if use.timed else None,
        "result_bytes": use.result_bytes,
    }


def _rows(scene: Scene, overview: SessionStats, width: int) -> Iterator["Row"]:
    from vis.features.timeline.line import Zoom
    from vis.features.timeline.rankings import costly_steps_table, costly_turns_table
    from vis.features.timeline.summary import summary_lines
    from vis.features.timeline.tables import TABLES
    from vis.features.timeline.waterfall import Waterfall
    from vis.render.row import Row, muted

    yield Row([(scene.session.title, "bold"), muted(f"  {scene.session.id}")])
    sections = [summary_lines(overview)]
    if overview.has_turns:
        waterfall = Waterfall(overview, Zoom(scene.agent_id), whole=True)
        sections += [waterfall.plot(None), [waterfall.header, *waterfall.lanes()]]
        sections += [table(overview).lines() for part in TABLES.values() for table in part]
        sections += [costly_turns_table(overview).lines(), costly_steps_table(overview).lines()]
    for lines in filter(None, sections):
        yield Row([])
        yield from (line.draw(width) for line in lines[: MAX_TABLE_ROWS + 1])
        if (more := len(lines) - MAX_TABLE_ROWS - 1) > 0:
            yield Row([muted(f"and {more:,} more, which the Timeline view lists")])
