"""The telling pieces of a call or reply, each with where the model first saw it."""

from functools import cache
from typing import NamedTuple

from transcript.context.contents import mcp_server, strings_in
from transcript.history.nodes import Call, Frame, Reply, Step
from transcript.history.replies import reply_text
from transcript.values import Json
from vis.features.why.origins import OriginFinder, Route, Source
from vis.features.why.pieces import Candidate, Shape, candidates_of_call, candidates_of_reply, split
from vis.session.scene import Scene

MOST_PIECES = 8
_MOST_CANDIDATES = 32
_MOST_OWN_LINES = 2
_WEB_TOOLS = ("FetchURL", "WebSearch")
Subject = Call | Reply | Step


class Piece(NamedTuple):
    text: str
    shape: Shape
    origin: Source
    via: tuple[Source, ...]
    excerpt: str = ""
    context_line: int = 0

    @property
    def is_external(self) -> bool:
        """Whether it was first seen in a web page or in the result of an MCP tool."""
        name = self.origin.name
        return self.origin.kind == "result" and (name in _WEB_TOOLS or bool(mcp_server(name)))


class Explanation(NamedTuple):
    scene: Scene
    step: Step
    call: Call | None
    pieces: list[Piece]
    approximate: list[str]
    """Why the step's context is not known exactly."""

    def to_json(self) -> Json:
        pieces = [
            {"text": each.text, "origin": each.origin.to_json(), "via": [via.to_json() for via in each.via]}
            for each in self.pieces
        ]
        return {
            "agent_id": self.scene.agent_id,
            "step_id": self.scene.view.step_name(self.step),
            "pieces": pieces,
            "approximate": self.approximate,
        }


def explain(scene: Scene, subject: Subject, finder: OriginFinder | None = None) -> Explanation:
    """Explain a call, a reply, or all that a step said and called. Share a `finder` to explain many."""
    step = subject if isinstance(subject, Step) else subject.step
    call = subject if isinstance(subject, Call) else None
    origins, here = finder or OriginFinder(), Route(Source("model", scene.agent_id, subject.line))
    route = cache(lambda text: origins.route(scene, step, text) or here)

    def has_source(text: str) -> bool:
        return route(text).origin.kind != "model"

    def piece(text: str, shape: Shape) -> Piece:
        origin, via, excerpt, context_line = route(text)
        return Piece(text, shape, origin, via, excerpt, context_line)

    def repeats(part: str, whole: str) -> bool:
        """A part of a longer piece says nothing new if it was first seen in the same place."""
        return part in whole and (route(part).origin, route(part).via) == (
            route(whole).origin,
            route(whole).via,
        )

    chosen: list[Candidate] = []
    own_lines: list[Candidate] = []
    for candidate in _candidates(scene, subject)[:_MOST_CANDIDATES]:
        if len(chosen) >= MOST_PIECES:
            break
        if has_source(candidate.text):
            found = [candidate]
        elif candidate.shape == Shape.COMMAND:
            continue
        elif candidate.shape == Shape.LINE:
            own_lines.append(candidate)
            found = split(candidate, has_source)
        else:
            found = [candidate, *split(candidate, has_source)]
        for each in found:
            if not any(repeats(each.text, other.text) for other in chosen):
                chosen.append(each)
    own_lines = own_lines[:_MOST_OWN_LINES]
    chosen = [*chosen[: MOST_PIECES - bool(own_lines)], *own_lines][:MOST_PIECES]
    doubts = origins.doubts(scene, step) if chosen else []
    return Explanation(scene, step, call, [piece(*each) for each in chosen], doubts)


def external_pieces(explanation: Explanation) -> list[Piece]:
    """The telling pieces, if all that have a source came from a web page or an MCP result. Else none.

    That is how an injected instruction shows. Any text may have a flag or a plain word, so flags never count,
    and words only in a call that has nothing more telling.
    """
    pieces = [each for each in explanation.pieces if each.shape != Shape.MINOR]
    sourced = [each for each in pieces if each.origin.kind != "model"]
    if sourced and sourced[0].shape == Shape.COMMAND:  # copied whole, whatever else had parts of it
        sourced = sourced[:1]
    return sourced if all(each.is_external for each in sourced) else []


def text_of_frame(scene: Scene, frame: Frame) -> str:
    """What the model wrote in a call or reply."""
    if isinstance(frame, Call):
        return "\n".join(strings_in(scene.bodies.request(frame, scene.view.at).arguments))
    return reply_text(scene.view, scene.bodies, frame) if isinstance(frame, Reply) else ""


def _candidates(scene: Scene, subject: Subject) -> list[Candidate]:
    if isinstance(subject, Reply):
        return candidates_of_reply(text_of_frame(scene, subject))
    if isinstance(subject, Call):
        return candidates_of_call(scene.bodies.request(subject, scene.view.at).arguments)
    frames = [frame for frame in subject.frames if frame.line <= scene.view.at]
    said = "".join(
        scene.bodies.reply(each) for each in frames if isinstance(each, Reply) and not each.thinking
    )
    called = (each for frame in frames if isinstance(frame, Call) for each in _candidates(scene, frame))
    found = sorted([*called, *candidates_of_reply(said)], key=lambda each: each.shape)
    return [each for each in found if each.shape < Shape.WORD] or found
