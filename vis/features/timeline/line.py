"""A line of the Timeline, which `kimi-vis stats` prints too."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple

from transcript.history.nodes import Step, Turn
from transcript.history.outline import Entry, place_line, record_lines
from vis.entries.entry_details import entry_detail
from vis.features.timeline.overview import AgentStats
from vis.kit.panel import Place
from vis.render.blocks import Detail
from vis.render.row import BRANCH, NAME, Row, Span, muted

NEWEST = 1 << 62


def _blank(width: int) -> Row:
    return Row([])


class Zoom(NamedTuple):
    """A range of an agent's turns, given by the journal lines on which they begin."""

    agent_id: str
    first: int = 0
    last: int = NEWEST


class TimelineLine(NamedTuple):
    key: Hashable
    draw: Callable[[int], Row] = _blank
    place: Place | None = None
    detail: Callable[[], Detail] | None = None
    zoom: Zoom | None = None
    records: Callable[[], Sequence[int]] | None = None
    header: "TimelineLine | None" = None
    """The line that is pinned at the top while this one is the first visible line."""
    columns: Sequence[str] = ()
    """For a table's header, the columns that the table can be sorted by."""


def words_line(key: Hashable, spans: Sequence[Span]) -> TimelineLine:
    return TimelineLine(key, lambda width: Row(spans))


def entry_line(
    agent: AgentStats, entry: Entry, draw: Callable[[int], Row] = _blank, header: TimelineLine | None = None
) -> TimelineLine:
    scene, line = agent.scene, place_line(entry)
    return TimelineLine(
        (agent.id, type(entry).__name__, line),
        draw,
        Place(agent.id, line),
        partial(entry_detail, scene, entry),
        records=partial(record_lines, scene.view, entry),
        header=header,
    )


def branch_remark(agent: AgentStats, node: Turn | Step) -> Span:
    """Return "(undone)" or "(inherited)" if the node is either, and otherwise an empty span."""
    view, line = agent.scene.view, place_line(node)
    if any(after < line <= last for after, last in agent.undone):
        return "(undone) ", BRANCH
    return muted("(inherited) " if line < view.tree.forked_line.at(view.at) else "")


def step_label(agent: AgentStats, step: Step) -> list[Span]:
    return [*agent_prefix(agent), (f"{agent.scene.view.step_name(step)} ", NAME), branch_remark(agent, step)]


def agent_prefix(agent: AgentStats) -> list[Span]:
    return [muted(f"{agent.id} ")] if len(agent.scene.session.agents) > 1 else []
