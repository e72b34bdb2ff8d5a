"""The monitor's preview of a session: what its agents are doing, and its last turn."""

from collections.abc import Sequence

from transcript.history.nodes import Reply, Step
from transcript.history.outline import inside
from vis.disk.liveness import State
from vis.disk.locate import MAIN
from vis.disk.summaries import Health
from vis.entries.entry_details import entry_body
from vis.entries.entry_rows import entry_row
from vis.entries.status import status_spans
from vis.features.sessions.cards import Card
from vis.render import figures
from vis.render.blocks import Block, Detail, Passage, Words, note
from vis.render.row import BAD, NAME, Row, muted
from vis.render.unmarked import unmarked
from vis.session.actions import last_reply
from vis.session.following.status import agent_state
from vis.session.scene import Scene, SessionFacts

_MAX_AGENTS = 3
_MAX_FINDINGS = 3
_MAX_REPLY = 3000
_REPLY_LINES = 5


def session_preview(
    card: Card, session: SessionFacts, now: int, height: int, findings: Sequence[Row]
) -> Detail:
    """Return the session's facts, Review's findings, the newest rows of its last turn, and its last reply."""
    summary = card.summary
    assert summary
    facts = [
        summary.cwd,
        summary.created_at and f"started {figures.clock(summary.created_at, date=True)}",
        figures.count(summary.agent_count, "agent"),
        figures.size(summary.size),
        *(each for each in summary.remarks if each != summary.health.value),
    ]
    blocks: list[Block] = [Row([muted(" · ".join(map(str, filter(None, facts))))])]
    if summary.health is not Health.OK:
        blocks.append(note(f"⚠ {summary.health.value}", BAD))
    if main := session.agents[MAIN].scene:
        blocks += _statuses(main, now)
        if card.end and card.end.last_words and _has_long_reply(main):
            blocks.append(Words([muted("last words  "), card.end.last_words]))
        blocks += findings[:_MAX_FINDINGS]
        if more := len(findings[_MAX_FINDINGS:]):
            blocks.append(Row([muted(f"and {more:,} more in Review")], indent=2))
        blocks += _last_turn(main, height - len(blocks))
    return Detail(unmarked(summary.title or ""), blocks, summary.id)


def _has_long_reply(scene: Scene) -> bool:
    """Whether the end of the last reply may be out of view."""
    reply = last_reply(scene, turn)[0].strip() if (turn := scene.view.last_turn) else ""
    return reply.count("\n") + len(reply) // 60 >= _REPLY_LINES


def _statuses(main: Scene, now: int) -> list[Block]:
    busy = filter(None, map(main.peer, sorted(main.session.busy_agents)))
    states = {scene: agent_state(scene, now) for scene in busy if scene.agent_id != MAIN}
    others = [
        scene for wanted in (State.NEEDS_YOU, State.WORKING) for scene in states if states[scene] is wanted
    ]
    rows: list[Block] = [Row(status_spans(main, now))]
    rows += (
        Row([(f"{each.agent_id} ", NAME), *status_spans(each, now)], indent=2)
        for each in others[:_MAX_AGENTS]
    )
    if more := len(others[_MAX_AGENTS:]):
        rows.append(Row([muted(f"and {figures.count(more, 'more agent')}")], indent=2))
    return rows


def _last_turn(scene: Scene, height: int) -> list[Block]:
    view, turn = scene.view, scene.view.last_turn
    if turn is None:
        return [note("No turns.")]
    entries = [each for each in inside(view, turn) if not isinstance(each, Step)]
    closing: list[Block] = []
    if entries and isinstance(last := entries[-1], Reply) and not last.thinking:
        texts = [each for each in entry_body(scene, entries.pop()) if isinstance(each, Passage)]
        closing = [each._replace(text=each.text[:_MAX_REPLY]) for each in texts]
        height -= min(sum(each.text.strip().count("\n") + 1 for each in texts), _REPLY_LINES)
    room = max(height - 1, 1)
    hidden = len(entries) - room + 1 if len(entries) > room else 0
    rows = [Row([muted(f"⋮ {figures.count(hidden, 'earlier row')}")], indent=2)] if hidden else []
    rows += (entry_row(scene, each)._replace(indent=2) for each in entries[hidden:])
    return [entry_row(scene, turn), *rows, *closing]
