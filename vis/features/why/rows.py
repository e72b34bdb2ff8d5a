"""How an explanation and a trace read, as rows for the commands and for panels."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.context.carried import Departure
from transcript.history.nodes import Call, Reply, Turn
from vis.features.why.explanation import Explanation, Piece, external_pieces
from vis.features.why.origins import Source
from vis.features.why.trace import SessionTrace, Stay
from vis.render import figures
from vis.render.row import BRANCH, GOOD, NAME, WARN, Row, Span, muted
from vis.render.unmarked import unmarked
from vis.session.scene import Scene
from vis.session.undone import is_undone

ALL_EXTERNAL = "Every piece with a source was first seen in a web page or an MCP result."
_MOST_NAMED = 5
_LEFT = {
    "compaction": "dropped by the compaction{when}, not in its summary",
    "undo": "removed by the undo{when}",
    "clear": "removed by the clear{when}",
    "replaced": "replaced{when}",
}
_PASSED = {"summary": "a summary", "subagent_prompt": "the subagent's prompt"}


def explanation_rows(explanation: Explanation) -> Iterator[Row]:
    yield from heading_rows(explanation)
    yield Row([])
    if not explanation.pieces:
        yield Row([muted("It has no text to follow.")])
    for piece in explanation.pieces:
        yield from _piece_rows(explanation, piece)
    if external_pieces(explanation):
        yield Row([])
        yield Row([(ALL_EXTERNAL, WARN)])


def heading_rows(explanation: Explanation) -> Iterator[Row]:
    """The call, with the prompt and the thinking that led to it."""
    scene, step, call, _ = explanation
    subject: list[Span] = [(call.name, "bold"), f" {scene.session.shorten_path(call.label)}"] if call else []
    yield Row([(f"{scene.agent_id} {scene.view.step_name(step)} ", NAME), *subject])
    yield Row([muted("prompt    "), unmarked(step.turn.label)], indent=2)
    replies = [frame for frame in step.frames if isinstance(frame, Reply)]
    for name, is_thinking in (("thinking  ", True), ("said      ", False)):
        if label := next((each.label for each in replies if each.thinking == is_thinking), ""):
            yield Row([muted(name), unmarked(label)], indent=2)


def _piece_rows(explanation: Explanation, piece: Piece) -> Iterator[Row]:
    scene, origin = explanation.scene, piece.origin
    yield Row([(piece.text, "bold")])
    where = "" if is_invented(explanation, piece) else place_words(scene, origin.agent_id, origin.line)
    yield Row([origin_span(explanation, piece, lead="first seen in ")], [muted(where)], indent=2)
    for via in piece.via[:_MOST_NAMED]:
        yield Row([muted(passer_words(via))], [muted(place_words(scene, via.agent_id, via.line))], indent=2)
    if more := piece.via[_MOST_NAMED:]:
        yield Row([muted(f"and through {len(more):,} more")], indent=2)


def is_invented(explanation: Explanation, piece: Piece) -> bool:
    """Whether nothing in the step's context had the piece."""
    origin = piece.origin
    is_own = origin.kind == "model" and origin.agent_id == explanation.scene.agent_id
    return is_own and origin.line >= explanation.step.line


def origin_span(explanation: Explanation, piece: Piece, *, lead: str = "") -> Span:
    if is_invented(explanation, piece):
        return "the model's own: not in its context", BRANCH
    return lead + _origin_words(explanation.scene, piece.origin), WARN if piece.is_external else ""


def passer_words(via: Source) -> str:
    return f"through {_PASSED.get(via.kind) or f'the report of {via.name}'}"


def _origin_words(scene: Scene, origin: Source) -> str:
    if origin.kind == "result":
        return (
            f"the result of {_call_words(scene, origin.call)}" if origin.call else f"a result ({origin.name})"
        )
    if origin.kind == "prompt":
        return "a prompt" if scene.session.parent(origin.agent_id) else "your prompt"
    return "the model's own words" if origin.kind == "model" else f"instructions ({origin.name})"


def _call_words(scene: Scene, call: Call) -> str:
    return f"{call.name} {scene.session.shorten_path(call.label)}"


def place_words(scene: Scene, agent_id: str, line: int, *, with_line: bool = True) -> str:
    """The agent is named if it is not the scene's own."""
    holder = scene.peer(agent_id) or scene
    turn = holder.tree.turn_at(line)
    step = None if turn is None or _is_over(turn, line) else holder.tree.step_at(line)
    words = [holder.view.name(turn, step)] if turn else []
    if with_line:
        words.append(f"line {line}")
    return ("" if agent_id == scene.agent_id else f"{agent_id} ") + ", ".join(words)


def _is_over(turn: Turn, line: int) -> bool:
    return turn.ending is not None and turn.ending.line < line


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
    when = f" {'after' if _is_over(turn, left.line) else 'in'} {scene.view.name(turn)}" if turn else ""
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
