"""What every view and command is given: one agent of a session, at one position."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol, TypeVar

from transcript.history.bodies import Bodies
from transcript.history.positions import line_at_time
from transcript.history.runs import Run, runs_by_agent
from transcript.history.undos import is_left_behind
from transcript.history.view import View
from transcript.stamped import Stamped
from transcript.usage import Usage
from vis.disk.files import SessionFiles
from vis.disk.liveness import Liveness, LivenessCheck
from vis.disk.locate import SessionSource
from vis.disk.state import SessionState

T = TypeVar("T")


class AgentFacts(Protocol):
    """What a scene may read of an `Agent`."""

    @property
    def id(self) -> str: ...
    @property
    def scene(self) -> "Scene | None": ...
    @property
    def trouble(self) -> str: ...
    @property
    def is_busy(self) -> bool: ...
    def scene_at(self, line: int, *, between_turns: bool = False) -> "Scene": ...


class SessionFacts(Protocol):
    """What a scene may read of its `Session`. Code that loads, follows or subscribes is given the session."""

    @property
    def id(self) -> str: ...
    @property
    def title(self) -> str: ...
    @property
    def source(self) -> SessionSource: ...
    @property
    def files(self) -> SessionFiles: ...
    @property
    def state(self) -> SessionState: ...
    @property
    def agents(self) -> Mapping[str, AgentFacts]: ...
    @property
    def loaded_count(self) -> int: ...
    @property
    def revision(self) -> int: ...
    @property
    def deleted(self) -> bool: ...
    @property
    def liveness(self) -> Liveness: ...
    @property
    def liveness_check(self) -> LivenessCheck: ...
    @property
    def busy_agents(self) -> Sequence[str]: ...
    def derived(self, make: "Callable[[SessionFacts], T]") -> T: ...
    def clock(self) -> int: ...
    def parent(self, agent_id: str) -> AgentFacts | None: ...
    def children(self, agent_id: str) -> Sequence[AgentFacts]: ...
    def bodies_of(self, agent_id: str) -> Bodies: ...
    def shorten_path(self, path: str) -> str: ...


class Scene:
    """An agent at a position. It never changes, and may be read from any thread."""

    def __init__(
        self, session: SessionFacts, agent_id: str, view: View, bodies: Bodies, *, is_present: bool
    ) -> None:
        self.session = session
        self.agent_id = agent_id
        self.view = view
        self.tree = view.tree
        self.bodies = bodies
        self.is_present = is_present
        self._past_peers: dict[str, Scene | None] = {}

    @property
    def now(self) -> "Scene":
        """The same agent's present, as far as the session has read it."""
        return self.session.agents[self.agent_id].scene or self

    @cached_property
    def time(self) -> int:
        """When the view's last record was written; 0 if the journal does not say."""
        return self.bodies.time_at(self.view.at)

    @cached_property
    def usage(self) -> Usage:
        """`View.own_usage`, kept because every header adds it up over all agents."""
        return self.view.own_usage

    @property
    def runs(self) -> dict[str, list[Run]]:
        """The calls in which this agent gave work to each of its subagents."""
        return runs_by_agent(self.view)

    @cached_property
    def askings(self) -> Stamped[str]:
        """`runs` in the order of their lines, each as the id of its subagent."""
        askings: Stamped[str] = Stamped()
        for line, agent_id in sorted((run.line, name) for name, runs in self.runs.items() for run in runs):
            askings.add(line, agent_id)
        return askings

    def shows(self, line: int) -> bool:
        """Whether a line is on this branch and not after this position.

        The present also shows future lines.
        """
        return self.is_present if line > self.view.at else not is_left_behind(self.view, line)

    def peer(self, agent_id: str) -> "Scene | None":
        """Another agent at the same moment, if it has been loaded and existed then."""
        if agent_id == self.agent_id:
            return self
        agent = self.session.agents.get(agent_id)
        now = agent.scene if agent else None
        if agent is None or now is None or self.is_present:
            return now
        if agent_id not in self._past_peers:
            line = line_at_time(now.tree, self.time)
            was_over = line == now.view.at and not agent.is_busy
            self._past_peers[agent_id] = (now if was_over else agent.scene_at(line)) if line else None
        return self._past_peers[agent_id]

    def peers(self) -> Iterator["Scene"]:
        """Every agent that `peer` gives, this one included."""
        return filter(None, map(self.peer, self.session.agents))
