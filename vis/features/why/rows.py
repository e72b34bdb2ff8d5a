"""How an explanation and a trace read, as rows for the commands and for panels."""

from collections.abc import Iterator

from transcript.history.nodes import Reply
from vis.features.why.explanation import Explanation, Piece, external_pieces
from vis.features.why.origins import Source
from vis.features.why.trace import AgentTrace, Elsewhere, Stay
from vis.render import figures
from vis.render.row import BRANCH, GOOD, NAME, WARN, Row, Span, muted
from vis.session.scene import Scene
from vis.session.undone import is_undone

_MOST_NAMED = 5
_LEFT = {
    "compaction": "dropped by a compaction, and not in its summary",
    "undo": "removed by an undo",
    "clear": "removed by a clear",
    "replaced": "replaced",
}
_PASSED = {"summary": "a summary", "subagent_prompt": "the subagent's prompt"}


def explanation_rows(explanation: Explanation) -> Iterator[Row]:
    yield from heading_rows(explanation)
    yield Row([])
    if not explanation.pieces:
        yield Row([muted("It has no text to follow.")])
    for piece in explanation.pieces:
        yield from piece_rows(explanation, piece)
    if external_pieces(explanation):
        yield Row([])
        yield Row([("Every piece with a source was first seen in a web page or an MCP result.", WARN)])


def heading_rows(explanation: Explanation) -> Iterator[Row]:
    """The call, with the prompt and the thinking that led to it."""
    scene, step, call, _ = explanation
    subject: list[Span] = [(call.name, "bold"), f" {call.label}"] if call else []
    yield Row([(f"{scene.agent_id} {scene.view.step_name(step)} ", NAME), *subject])
    yield Row([muted("prompt    "), step.turn.label], indent=2)
    replies = [frame for frame in step.frames if isinstance(frame, Reply)]
    for name, is_thinking in (("thinking  ", True), ("said      ", False)):
        if label := next((each.label for each in replies if each.thinking == is_thinking), ""):
            yield Row([muted(name), label], indent=2)


def piece_rows(explanation: Explanation, piece: Piece) -> Iterator[Row]:
    scene, origin = explanation.scene, piece.origin
    yield Row([(piece.text, "bold")])
    if origin.kind == "model" and origin.agent_id == scene.agent_id and origin.line >= explanation.step.line:
        yield Row([("the model's own: nothing in its context had it", BRANCH)], indent=2)
        return
    words = (f"first seen in {_origin_words(scene, origin)}", WARN if piece.is_external else "")
    yield Row([words], [muted(_place(scene, origin.agent_id, origin.line))], indent=2)
    for via in piece.via[:_MOST_NAMED]:
        passer = _PASSED.get(via.kind) or f"the report of {via.name}"
        yield Row([muted(f"through {passer}")], [muted(_place(scene, via.agent_id, via.line))], indent=2)
    if more := piece.via[_MOST_NAMED:]:
        yield Row([muted(f"and through {len(more):,} more")], indent=2)


def _origin_words(scene: Scene, origin: Source) -> str:
    if origin.kind == "result":
        return (
            f"the result of {origin.call.name} {origin.call.label}"
            if origin.call
            else f"a result ({origin.name})"
        )
    if origin.kind == "prompt":
        return "a prompt" if scene.session.parent(origin.agent_id) else "your prompt"
    return "the model's own words" if origin.kind == "model" else f"instructions ({origin.name})"


def _place(scene: Scene, agent_id: str, line: int) -> str:
    """The agent is named if it is not the scene's own."""
    agent = "" if agent_id == scene.agent_id else f"{agent_id} "
    holder = scene.peer(agent_id) or scene
    turn = holder.tree.turn_at(line)
    step = holder.tree.step_at(line) if turn and not (turn.ending and turn.ending.line < line) else None
    return f"{agent}{holder.view.name(turn, step) + ', ' if turn else ''}line {line}"


def stay_rows(stay: Stay) -> Iterator[Row]:
    scene, steps, entered, left = stay
    first, last = scene.view.step_name(steps[0]), scene.view.step_name(steps[-1])
    span = f"from {first} to {last}" if len(steps) > 1 else f"at {first}"
    undone = "undone" if is_undone(scene, scene.agent_id, steps[-1].line) else ""
    requests = muted(figures.count(len(steps), "request"))
    yield Row([(f"{scene.agent_id} ", NAME), f"in the context {span}"], [requests, (undone, BRANCH)])
    kind, name = entered.value
    holder = {"result": f"the result of {name}", "tool_definition": f"the description of {name}"}.get(kind)
    holder = holder or (f"instructions ({name})" if kind == "instructions" else f"the {name}")
    yield Row([f"came in with {holder}"], [muted(_place(scene, scene.agent_id, entered.line))], indent=2)
    if left:
        yield Row([(_LEFT[left.reason], WARN)], [muted(_place(scene, scene.agent_id, left.line))], indent=2)
    else:
        yield Row([("still in the context", GOOD)], indent=2)


def trace_rows(traces: list[AgentTrace], elsewhere: list[Elsewhere]) -> Iterator[Row]:
    stays = [stay for trace in traces for stay in trace.stays]
    for stay in stays:
        yield from stay_rows(stay)
    if not stays:
        yield Row(["No request had this text." if elsewhere else "This text is nowhere in the session."])
    elif without := [trace.scene.agent_id for trace in traces if not trace.stays]:
        more = f" and {len(without) - _MOST_NAMED:,} more" if without[_MOST_NAMED:] else ""
        yield Row([muted(f"{', '.join(without[:_MOST_NAMED])}{more} never got it")])
    for place in elsewhere:
        yield Row([(f"{place.agent_id} ", NAME), place.path or f"line {place.line}"])
        yield Row([place.why], indent=2)
