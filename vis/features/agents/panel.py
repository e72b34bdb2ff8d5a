"""The agent tree: each agent's task, state and tokens."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from vis.disk.locate import MAIN
from vis.entries.entry_details import input_blocks, usage_facts
from vis.entries.status import brief_status, status_spans, task_of
from vis.kit.panel import Panel
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, Heading, Words
from vis.render.row import BAD, Row, Span, muted
from vis.session.scene import Scene

_MAX_DEPTH = 6


class AgentRow(NamedTuple):
    agent_id: str
    depth: int


class Agents(Panel[AgentRow]):
    def version(self, scene: Scene) -> object:
        session = scene.session
        return session.state if scene.is_present else (scene, session.loaded_count)

    def rows(self, scene: Scene) -> Sequence[AgentRow]:
        children = defaultdict(list)
        for info in scene.session.state.agents.values():
            if scene.is_present or scene.peer(info.agent_id):
                children[info.parent].append(info.agent_id)
        rows, waiting = [], [AgentRow(MAIN, 0)]
        while waiting:
            rows.append(row := waiting.pop())
            waiting += [AgentRow(child, row.depth + 1) for child in reversed(children[row.agent_id])]
        return rows

    def draw(self, scene: Scene, row: AgentRow, width: int) -> Row:
        indent, peer = min(row.depth, _MAX_DEPTH), scene.peer(row.agent_id)
        if peer is None:
            return Row([muted(f"· {row.agent_id}")], [muted("…")], indent)
        mark, doing = brief_status(peer, scene.session.clock())
        if scene.session.agents[row.agent_id].trouble:
            mark, doing = ("⚠", BAD), ("unreadable", BAD)
        name: list[Span] = [(MAIN, "bold")]
        if row.agent_id != MAIN:
            name = [muted(row.agent_id.removeprefix("agent-")), " ", task_of(peer)]
        return Row([mark, " ", *name], [doing, muted(f"{figures.spent(peer.usage):>4}")], indent)

    def detail(self, scene: Scene, row: AgentRow) -> Detail | None:
        if (peer := scene.peer(row.agent_id)) is None:
            return None
        info, view = scene.session.state.agents[row.agent_id], peer.view
        settings = peer.tree.settings.at(view.at)
        facts: list[tuple[str, Span]] = [
            ("trouble", (scene.session.agents[row.agent_id].trouble, BAD)),
            ("profile", "side question" if info.side_question else info.profile or settings.profile),
            ("started by", info.parent or ""),
            ("forked from", info.forked_from or ""),
            ("model", view.model),
            ("thinking", settings.thinking_effort),
            ("permission", peer.tree.permission.at(view.at)),
            ("turns", str(len(view.turns))),
            ("context", f"{peer.tree.context_tokens.at(view.at):,}"),
        ]
        blocks: list[Block] = [Words(status_spans(peer, scene.session.clock()))]
        if row.agent_id != MAIN and view.last_turn:
            blocks += [Heading("task"), *input_blocks(peer, view.last_turn.input_line)]
        return Detail(row.agent_id, [*blocks, Heading("agent"), Facts([*facts, *usage_facts(peer.usage)])])
