"""In which requests a text was, and when and why it left."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from transcript.context.carried import Content, Departure, Part, RequestHistory
from transcript.context.contents import content_kind, content_name, sent_text
from transcript.context.preamble import TOOLS_NOT_RECORDED
from transcript.history.nodes import Step
from transcript.values import Json
from vis.features.search.query import Query
from vis.features.search.run import Hit, search
from vis.session.scene import Scene
from vis.session.session import Session

_MOST_PLACES = 5


class Holder(NamedTuple):
    """The kind and the name of a part that has the text."""

    kind: str
    name: str


class Stay(NamedTuple):
    """An unbroken run of one agent's requests that had the text."""

    scene: Scene
    steps: list[Step]
    entered: Part[Holder]
    left: Departure | None

    def to_json(self) -> Json:
        return {
            "agent_id": self.scene.agent_id,
            "steps": list(map(self.scene.view.step_name, self.steps)),
            "entered": {"line": int(self.entered.line), "kind": self.entered.value.kind},
            "left": self.left and {"line": int(self.left.line), "reason": self.left.reason},
        }


class AgentTrace:
    def __init__(self, scene: Scene, stays: list[Stay], *, is_in_context: bool, lacks_tools: bool) -> None:
        self.scene = scene
        self.stays = stays
        self.is_in_context = is_in_context
        """Whether the agent's next request would have the text."""
        self.lacks_tools = lacks_tools
        self.step_lines = {step.line for stay in stays for step in stay.steps}
        self.entry_lines = {stay.entered.line for stay in stays}
        self.exit_lines = {stay.left.line for stay in stays if stay.left}


class Elsewhere(NamedTuple):
    """A place in the session that has the text, although no request had it."""

    agent_id: str
    line: int | None
    path: str
    why: str


class SessionTrace(NamedTuple):
    agents: dict[str, AgentTrace]
    elsewhere: list[Elsewhere]
    """Empty if any request had the text."""

    @property
    def stays(self) -> list[Stay]:
        return [stay for agent in self.agents.values() for stay in agent.stays]

    @property
    def approximate(self) -> list[str]:
        """Why a request may have had the text although no stay says so."""
        return [TOOLS_NOT_RECORDED] if any(agent.lacks_tools for agent in self.agents.values()) else []

    def to_json(self, text: str) -> Json:
        places = [place._asdict() for place in self.elsewhere]
        stays = [stay.to_json() for stay in self.stays]
        return {"text": text, "stays": stays, "elsewhere": places, "approximate": self.approximate}

    def is_current(self, scene: Scene) -> bool:
        old = self.agents.get(scene.agent_id)
        return old is not None and old.scene.tree is scene.tree and old.scene.view.at == scene.view.at


def trace_session(
    session: Session,
    scenes: list[Scene],
    query: Query,
    earlier: SessionTrace | None = None,
    report: Callable[[str], object] = lambda agent_id: None,
) -> SessionTrace:
    """Trace the agents that changed since `earlier`. `report` is called often, and may raise to stop."""
    agents = {
        scene.agent_id: earlier.agents[scene.agent_id]
        if earlier and earlier.is_current(scene)
        else _trace_agent(scene, query, report)
        for scene in scenes
    }
    has_stays = any(agent.stays for agent in agents.values())
    return SessionTrace(agents, [] if has_stays else _places_elsewhere(session, query, agents.values()))


def _trace_agent(scene: Scene, query: Query, report: Callable[[str], object]) -> AgentTrace:
    def read(content: Content) -> Holder | None:
        report(scene.agent_id)
        if not query.is_in(sent_text(content)):
            return None
        kind = content_kind(content)
        return Holder(kind, content_name(content, kind))

    history = RequestHistory(scene.view, scene.bodies, read)
    is_in_context = any(part.bounds[-1] == len(history.requests) for part in history.parts)
    return AgentTrace(
        scene, list(_stays(scene, history)), is_in_context=is_in_context, lacks_tools=history.lacks_tools
    )


def _stays(scene: Scene, history: RequestHistory[Holder]) -> Iterator[Stay]:
    holders, stay = 0, None
    for index, request in enumerate(history.requests):
        holders += len(request.added) - len(request.removed)
        if stay and not holders:
            yield stay._replace(left=history.departure(request.removed, index, or_any=True))
            stay = None
        elif holders and request.step:
            stay = stay or Stay(scene, [], request.added[0], None)
            stay.steps.append(request.step)
    if stay:
        yield stay


def _places_elsewhere(session: Session, query: Query, traces: Iterable[AgentTrace]) -> list[Elsewhere]:
    """The first few places that hold a text which no request had."""
    waiting = {trace.scene.agent_id for trace in traces if trace.is_in_context}
    hits = islice(search(session, query, lambda trouble: None), _MOST_PLACES)
    return [Elsewhere(hit.agent_id, hit.line, hit.path, _why_unsent(hit, waiting)) for hit in hits]


def _why_unsent(hit: Hit, waiting: set[str]) -> str:
    if hit.path:
        return "it is in a file beside the journal, and the model got only a part of that file, or none"
    if hit.agent_id in waiting:
        return "it is in the context, but no recorded request has come since"
    if hit.undone:
        return "it was undone, and no request had it before that"
    return "it was dropped before the next request, or this record is not sent to the model"
