"""An open session: its agents, whether it is running, and the stream of its changes."""

import threading
import time
from collections.abc import Callable, Collection, Iterable
from copy import copy
from functools import cached_property

from transcript.derived import HasDerived
from transcript.history.bodies import Bodies
from transcript.stream.publisher import Stream
from vis.disk.errors import SessionError
from vis.disk.liveness import (
    Liveness,
    LivenessCheck,
    Presence,
    check_liveness,
    is_recent,
    read_presence,
    wall_clock,
)
from vis.disk.locate import MAIN, SessionSource
from vis.disk.recorded_paths import shortened_path
from vis.disk.state import read_state
from vis.render.unmarked import unmarked
from vis.session.agent import Agent
from vis.session.notices import Notice, news_at_load, news_between
from vis.session.scene import Scene
from vis.session.spending.subagents import SubagentCosts
from vis.session.surroundings.logged_retries import LoggedRetries
from vis.session.surroundings.reader import undescribed_subagents, unlinked_calls, was_abandoned
from vis.session.surroundings.resumed import lost_subagents
from vis.session.tail_preview import TailPreview, read_tail_preview


class Session(HasDerived):
    """The agents of one session. One thread at a time loads and refreshes; scenes can be read from any."""

    def __init__(
        self, source: SessionSource, *, assume_running: bool = False, clock: Callable[[], int] = wall_clock
    ) -> None:
        """With `assume_running`, open turns stay open for as long as no process is known to be dead."""
        super().__init__()
        self.source = source
        self.id = source.session_id
        self.files = source.files
        self.clock = clock
        self.state = read_state(source)
        self._log = LoggedRetries(self.files)
        self.agents = {name: Agent(self, name, self._log) for name in self.state.agents}
        self.liveness_check = LivenessCheck()
        self.revision = 0
        """Grows whenever any agent gets a new scene."""
        self.reread_count = 0
        """How often a journal has been read again from the start, leaving its old tree as garbage."""
        self.deleted = False
        self.stream = Stream(SubagentCosts(self))
        self.lock = threading.RLock()
        """Held while scenes change and events are delivered. Hold it to subscribe."""
        self.notices: list[Notice] = []
        """Pending notices. The code that follows the session removes them."""
        self.news_after = clock()
        """A journal's first read gives notices only of what it has recorded since this time."""
        self._assume_running = assume_running
        self._reading = threading.RLock()
        self._presence = read_presence(source)
        self._busy: set[Agent] = set()
        self._newest = self.agents[MAIN]

    @property
    def title(self) -> str:
        main = self.agents[MAIN].scene
        turns = main.tree.turns.values if main else []
        return unmarked(self.state.title or (turns[0].label if turns else "")) or self.id

    @property
    def loaded_count(self) -> int:
        return len(self.stream.views)

    @property
    def busy_agents(self) -> list[str]:
        return [agent.id for agent in self._busy.copy()]

    @property
    def liveness(self) -> Liveness:
        return self.liveness_check.liveness

    @cached_property
    def tail_preview(self) -> TailPreview | None:
        """The newest turns of a long main journal, for a screen that is not to wait for `load`."""
        unread = copy(self)  # so that nothing derived from the preview is cached for this session
        unread.agents = {name: Agent(unread, name, self._log) for name in self.agents}
        return read_tail_preview(unread, self._presence, assume_running=self._assume_running)

    def shorten_path(self, path: str) -> str:
        """A path relative to the working directory or the session, where it lies in one of them."""
        return shortened_path(path, self.state.cwd, self.id)

    def agent(self, agent_id: str) -> Agent:
        if agent_id not in self.agents:
            known = ", ".join(list(self.agents)[:12]) + (", …" if len(self.agents) > 12 else "")
            raise SessionError(f"session {self.id} has no agent '{agent_id}'; it has {known}")
        return self.agents[agent_id]

    def bodies_of(self, agent_id: str) -> Bodies:
        """The bodies that the agent's latest events point into."""
        agent = self.agents[agent_id]
        return agent.scene.bodies if agent.scene else agent.bodies

    def parent(self, agent_id: str) -> Agent | None:
        info = self.state.agents.get(agent_id)
        return self.agents.get((info.parent or "") if info else MAIN)

    def children(self, agent_id: str) -> list[Agent]:
        return [self.agents[each.agent_id] for each in self.state.agents.values() if each.parent == agent_id]

    def load(self, agent_id: str, seconds: float | None = None) -> Scene | None:
        """Read an agent's journal, if that has not been done. None if the time ran out first."""
        agent = self.agent(agent_id)
        with self._reading:
            if agent.scene is None:
                agent.read(None if seconds is None else time.monotonic() + seconds)
                self._update_scenes([agent])
        return agent.scene

    def load_all(self) -> list[Scene]:
        for agent_id in self.agents:
            self.load(agent_id)
        self.look_again(self.agents)
        return [agent.scene for agent in self.agents.values() if agent.scene]

    def present(self, agent_id: str, *, readable: bool = False) -> Scene:
        """An agent's present, after loading it and whichever other agents complete it.

        With `readable`, a journal that cannot be read is an error rather than an empty scene.
        """
        agent = self.agent(agent_id)
        self.load(agent_id)
        if readable and agent.trouble and not agent.journal.size:
            raise SessionError(agent.trouble)
        tree = agent.journal.fold.tree
        related = self.children(agent_id) if unlinked_calls(tree) or any(undescribed_subagents(tree)) else []
        if agent.is_busy:
            related += self._recent_agents()
        if agent.is_busy and (parent := self.parent(agent_id)):
            related.append(parent)
        with self._reading:
            retried = self._read_log()
            if self._log.concerns(agent_id, tree):
                related = list(self.agents.values())
        related += filter(None, map(self.agents.get, lost_subagents(agent.scene.view) if agent.scene else ()))
        for each in related:
            self.load(each.id)
        self.look_again([agent_id, *(each.id for each in retried)])
        assert agent.scene
        return agent.scene

    def look_again(self, agent_ids: Iterable[str]) -> None:
        """Update these agents' scenes from the log and from the other agents that are now loaded."""
        with self._reading:
            self._update_scenes([*(self.agents[agent_id] for agent_id in agent_ids), *self._read_log()])

    def refresh(self, agent_ids: Collection[str] | None = None, seconds: float | None = None) -> bool:
        """Take in what has changed: in these agents and the session's own files, or in everything.

        False if the time ran out, so that there is more to read.
        """
        deadline = None if seconds is None else time.monotonic() + seconds
        with self._reading:
            self._presence = read_presence(self.source)
            retried = self._read_log()
            # A request in the log must not be judged before its agent's journal has been read.
            asked = self.agents.values() if agent_ids is None or retried else map(self.agents.get, agent_ids)
            agents = [agent for agent in asked if agent and agent.scene]
            grown = [agent for agent in agents if self._read_more(agent, deadline)]
            parents = [parent for agent in grown if (parent := self.parent(agent.id)) and parent.scene]
            self._update_scenes([*grown, *parents, *filter(self._busy.__contains__, agents), *retried])
        return all(agent.is_read for agent in agents)

    def refresh_roster(self) -> None:
        """Read new agents and a new title. Agents that have disappeared are kept."""
        with self._reading:
            deleted = not self.files.root.is_dir()
            if deleted and not self.deleted:
                self.notices.append(Notice(MAIN, "the session has been deleted; showing what was read"))
            self.deleted = deleted
            state = read_state(self.source)
            known = self.state.agents
            if not state.readable and self.state.readable:
                state = self.state._replace(agents=state.agents | known)
            infos = state.agents | {name: info for name, info in known.items() if name not in state.agents}
            self.agents = {name: self.agents.get(name) or Agent(self, name, self._log) for name in infos}
            self.state = state._replace(agents=infos)

    def close(self) -> None:
        self.source.close()

    def _read_more(self, agent: Agent, deadline: float | None) -> bool:
        """Read more of a journal, and return whether there was anything new."""
        size, trouble = agent.journal.size, agent.trouble
        agent.read(deadline)
        if agent.trouble not in ("", trouble) and self.files.root.is_dir():
            self.notices.append(Notice(agent.id, f"{agent.trouble}; showing what was read"))
        return bool(agent.replaced) or agent.journal.size != size

    def _read_log(self) -> list[Agent]:
        """Read more of the log, and return the agents that may be affected."""
        return [agent for agent in self.agents.values() if agent.scene] if self._log.read() else []

    def _update_scenes(self, agents: Iterable[Agent]) -> None:
        changed = dict.fromkeys(agents)
        if self._check_liveness(changed):
            changed |= dict.fromkeys(agent for agent in self._busy if agent.scene)
        changed |= dict.fromkeys(self._settle_log())
        for agent in changed:
            if agent.is_read:
                self._publish(agent, agent.look(running=self._is_running(agent)))

    def _check_liveness(self, agents: Collection[Agent]) -> bool:
        """Check liveness again after these agents have been read, and return whether it changed."""
        for agent in agents:
            (self._busy.add if agent.is_busy else self._busy.discard)(agent)
        rivals = self.agents.values() if self._newest.replaced else agents
        self._newest = max([self._newest, *rivals], key=lambda agent: agent.journal.fold.tree.last_time)
        first = next((agent for agent in self.agents.values() if agent.journal.size), self._newest)
        activity = [agent.journal.activity for agent in (first, self._newest, *self._busy)]
        before, self.liveness_check = self.liveness, check_liveness(self._presence, activity, self.clock())
        return self.liveness != before

    def _recent_agents(self) -> list[Agent]:
        """Return the agents whose journals could change the liveness check."""
        if not self.liveness.guessed and self._presence is not Presence.NO_MARKER:
            return []
        now = self.clock()
        found = ((agent, self.files.stat(agent.journal.relative)) for agent in self.agents.values())
        return [agent for agent, status in found if status and is_recent(status.st_mtime * 1000, now)]

    def _settle_log(self) -> list[Agent]:
        """Assign log entries to agents, and return the agents whose entries changed."""
        agents = self.agents
        if not self._log.has_trouble or not all(agent.is_read for agent in agents.values()):
            return []
        trees = {name: agent.journal.fold.tree for name, agent in agents.items()}
        return [agents[name] for name in self._log.settle(trees) if agents[name].scene]

    def _is_running(self, agent: Agent) -> bool:
        if not (self.liveness.running or (self.liveness.guessed and self._assume_running)):
            return False
        parent = self.parent(agent.id) if agent.is_busy else None
        return not (
            parent and parent.scene and was_abandoned(parent.scene.view, agent.id, agent.journal.fold.tree)
        )

    def _publish(self, agent: Agent, scene: Scene) -> None:
        old = agent.scene
        if scene is old:
            return
        with self.lock:
            agent.scene = scene
            self.revision += 1
            self.stream.advance(agent.id, scene.view)
        if old:
            self._notify(agent, old, scene)
        else:
            self.notices += news_at_load(agent.id, scene.view, self.news_after, self.clock())
        agent.replaced = ""

    def _notify(self, agent: Agent, old: Scene, new: Scene) -> None:
        if old.tree is not new.tree:
            lines = f"{old.view.at:,} lines before, {new.view.at:,} now"
            self.notices.append(Notice(agent.id, f"the journal was read afresh: {agent.replaced} ({lines})"))
            self.reread_count += 1
            return
        self.notices += news_between(agent.id, old.view, new.view)
