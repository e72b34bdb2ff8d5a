"""How a trace reads, as rows for the command and the panel, and as a sentence for Turns."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.context.carried import Departure
from vis.features.context.heading import approximation_rows
from vis.features.why.places import is_over, place_words
from vis.features.why.trace import SessionTrace, Stay
from vis.render import figures
from vis.render.row import BRANCH, GOOD, NAME, WARN, Row, Span, muted
from vis.session.scene import Scene
from vis.session.undone import is_undone

_MOST_NAMED = 5
_LEFT = {
    "compaction": "dropped by the compaction{when}, not in its summary",
    "undo": "removed by the undo{when}",
    "clear": "removed by the clear{when}",
    "replaced": "replaced{when}",
}


class TraceRow(NamedTuple):
    """A row, and the place that it is about."""

    row: Row
    agent_id: str = ""
    line: int | None = None


def trace_rows(trace: SessionTrace) -> Iterator[TraceRow]:
    for stay in trace.stays:
        yield from _stay_rows(stay)
    if not trace.stays:
        yield TraceRow(
            Row(["No request had this text." if trace.elsewhere else "This text is nowhere in the session."])
        )
    elif without := _never_got_it(trace):
        yield TraceRow(Row([muted(without)]))
    for agent_id, line, path, why in trace.elsewhere:
        yield TraceRow(Row([(f"{agent_id} ", NAME), path or f"line {line}"]), agent_id, line)
        yield TraceRow(Row([why], indent=2), agent_id, line)
    yield from map(TraceRow, approximation_rows(trace.approximate))


def trace_sentence(trace: SessionTrace, scene: Scene) -> str:
    """The last stay that a scene shows, and the agents that never got the text."""
    reached = [agent_id for agent_id, agent in trace.agents.items() if agent.stays]
    if scene.agent_id not in reached:
        return f"never reached {scene.agent_id}, only {_listed(reached)}" if reached else "was in no request"
    stays = trace.agents[scene.agent_id].stays
    stay = next((each for each in reversed(stays) if scene.shows(each.steps[0].line)), stays[-1])
    ending = departure_words(stay.scene, stay.left) if stay.left else "and still is"
    others = figures.count(len(stays) - 1, "other stay") if stays[1:] else ""
    return "; ".join(filter(None, [f"was {_span_words(stay)}, {ending}", others, _never_got_it(trace)]))


def departure_words(scene: Scene, left: Departure) -> str:
    turn = scene.tree.turn_at(left.line - 1)
    when = f" {'after' if is_over(turn, left.line) else 'in'} {scene.view.name(turn)}" if turn else ""
    return _LEFT[left.reason].format(when=when)


def _never_got_it(trace: SessionTrace) -> str:
    without = [agent_id for agent_id, agent in trace.agents.items() if not agent.stays]
    return f"{_listed(without)} never got it" if without else ""


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _span_words(stay: Stay) -> str:
    first, last = (stay.scene.view.step_name(step) for step in (stay.steps[0], stay.steps[-1]))
    return f"in the context from {first} to {last}" if len(stay.steps) > 1 else f"in the context at {first}"


def _stay_rows(stay: Stay) -> Iterator[TraceRow]:
    scene, steps, entered, left = stay
    agent_id = scene.agent_id

    def placed(words: Span, line: int) -> TraceRow:
        return TraceRow(Row([words], [muted(place_words(scene, agent_id, line))], indent=2), agent_id, line)

    undone = "undone" if is_undone(scene, agent_id, steps[-1].line) else ""
    counts: list[Span] = [muted(figures.count(len(steps), "request")), (undone, BRANCH)]
    yield TraceRow(Row([(f"{agent_id} ", NAME), _span_words(stay)], counts), agent_id, steps[0].line)
    kind, name = entered.value
    holder = {"result": f"the result of {name}", "tool_definition": f"the description of {name}"}.get(kind)
    holder = holder or (f"instructions ({name})" if kind == "instructions" else f"the {name}")
    yield placed(f"came in with {holder}", entered.line)
    if left:
        yield placed((departure_words(scene, left), WARN), left.line)
    else:
        yield TraceRow(Row([("still in the context", GOOD)], indent=2), agent_id, steps[-1].line)
