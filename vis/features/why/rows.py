"""How an explanation reads, as rows for the command and the panel."""

from collections.abc import Iterator

from transcript.history.nodes import Call, Reply
from vis.features.context.heading import approximation_rows
from vis.features.why.explanation import Explanation, Piece, external_pieces
from vis.features.why.origins import Source
from vis.features.why.places import place_words
from vis.render.row import BRANCH, NAME, WARN, Row, Span, muted
from vis.render.unmarked import unmarked
from vis.session.scene import Scene

ALL_EXTERNAL = "Every piece with a source was first seen in a web page or an MCP result."
_MOST_NAMED = 5
_PASSED = {"summary": "a summary", "subagent_prompt": "the subagent's prompt"}


def explanation_rows(explanation: Explanation) -> Iterator[Row]:
    yield from heading_rows(explanation)
    yield from approximation_rows(explanation.approximate)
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
    scene, step, call = explanation.scene, explanation.step, explanation.call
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
        context = "what is known of its context" if explanation.approximate else "its context"
        return f"the model's own: not in {context}", BRANCH
    return lead + _origin_words(explanation.scene, piece.origin), WARN if piece.is_external else ""


def passer_words(via: Source) -> str:
    return f"through {_PASSED.get(via.kind) or f'the report of {via.name}'}"


def _origin_words(scene: Scene, origin: Source) -> str:
    if origin.kind == "result":
        return (
            f"the result of {_call_words(scene, origin.call)}" if origin.call else f"a result ({origin.name})"
        )
    if origin.kind == "prompt":
        return origin.name
    return "the model's own words" if origin.kind == "model" else f"instructions ({origin.name})"


def _call_words(scene: Scene, call: Call) -> str:
    return f"{call.name} {scene.session.shorten_path(call.label)}"
