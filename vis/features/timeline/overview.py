"""The tokens and the time of every agent at one position."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from transcript.history.outcomes.phases import KINDS, Kind
from transcript.history.prompt_cache import CacheDrop, cache_drops
from transcript.history.unmetered import total_unmetered, unmetered_by_agent
from transcript.usage import Usage, total_by_model
from vis.features.timeline.time_axis import TimeAxis, union
from vis.features.timeline.track import InheritedWork, ToolUse, Track
from vis.session.scene import Scene
from vis.session.spending.costs import ModelNames, shares_of, total_shares, usage_by_model
from vis.session.spending.money import Money, Prices, session_prices
from vis.session.undone import undone_ranges


class AgentStats:
    """The tokens and the time of one agent."""

    def __init__(self, scene: Scene, track: Track, now: int, undone: list[tuple[int, int]]) -> None:
        self.scene = scene
        self.id = scene.agent_id
        self.track = track
        self.now = now
        self.undone = undone
        self.shares = shares_of(scene.view, undone)
        self.unmetered = unmetered_by_agent(scene.view)
        self.models = usage_by_model(scene.view)
        self.inherited = inherited = track.inherited
        self.time: dict[Kind, int] = {kind: track.lane[kind].after(inherited.until).total for kind in KINDS}
        self.active = track.active.after(inherited.until)
        """The active time since the last fork. Only `start` and `end` include inherited work."""
        self.active_ms, self.wall_ms = self.active.total, self.active.length
        self.inherited_ms = track.active.total - self.active_ms
        self.start, self.end = track.active.bounds
        self.turns, self.steps = len(track.turns) - inherited.turns, len(track.steps) - inherited.steps
        self.calls = sum(use.calls for use in track.tools.values())
        self.errors = sum(use.errors for use in track.tools.values())
        self.peak_context = max(scene.tree.context_tokens.until(scene.view.at))

    @cached_property
    def drops(self) -> list[CacheDrop]:
        return list(cache_drops(self.track.metered, self.track.usages))

    @cached_property
    def uncached(self) -> list[int]:
        """The uncached tokens of each step in `track.metered`."""
        return [usage.uncached for usage in self.track.usages]


class SessionStats:
    def __init__(self, agents: list[AgentStats], prices: Prices) -> None:
        self.prices = prices
        self.agents = {agent.id: agent for agent in agents}
        self.shares = total_shares(agent.shares for agent in agents)
        self.unmetered = total_unmetered(agent.unmetered for agent in agents)
        self.time: dict[Kind, int] = {kind: sum(agent.time[kind] for agent in agents) for kind in KINDS}
        """Summed over the agents, so work in parallel can add up to more than the session took."""
        self.turns = sum(agent.turns for agent in agents)
        self.steps = sum(agent.steps for agent in agents)
        self.calls = sum(agent.calls for agent in agents)
        self.errors = sum(agent.errors for agent in agents)
        self.inherited = InheritedWork(
            sum(agent.inherited.turns for agent in agents),
            sum(agent.inherited.steps for agent in agents),
            sum(agent.inherited.calls for agent in agents),
        )
        self.peak_context = max(agent.peak_context for agent in agents)
        self.active = whole = union(chain.from_iterable(agent.track.active for agent in agents))
        if any(agent.track.inherited.until for agent in agents):
            self.active = union(times for agent in agents for times in agent.active)
        self.active_ms, self.wall_ms = self.active.total, self.active.length
        self.inherited_ms = whole.total - self.active_ms
        self.start, self.end = whole.bounds
        self.has_turns = any(agent.track.turns for agent in agents)
        self._model_names = ModelNames(agent.scene for agent in agents)

    def recorded(self, time: int) -> int:
        """Convert a time on the axis to the time that the journal recorded."""
        return next(iter(self.agents.values())).track.recorded(time)

    @cached_property
    def working(self) -> list[tuple[int, int]]:
        return [*chain.from_iterable(agent.track.working for agent in self.agents.values())]

    @cached_property
    def drops(self) -> list[tuple[AgentStats, CacheDrop]]:
        return [(agent, drop) for agent in self.agents.values() for drop in agent.drops]

    @cached_property
    def axis(self) -> TimeAxis:
        return TimeAxis(self.start, self.end, self.working)

    @cached_property
    def models(self) -> dict[str, Usage]:
        """The usage of each model, the costliest first."""
        totals = self._by_model(self.agents.values())
        return dict(sorted(totals.items(), key=lambda pair: -pair[1].uncached))

    def money(self, agent: AgentStats | None = None) -> Money | None:
        """What one agent spent, or else the whole session."""
        return self.prices.money(self._by_model([agent]) if agent else self.models)

    def model_money(self, model: str) -> Money | None:
        return self.prices.money({model: self.models[model]})

    def _by_model(self, agents: Iterable[AgentStats]) -> dict[str, Usage]:
        names = self._model_names
        return total_by_model((names[name], usage) for each in agents for name, usage in each.models.items())

    @cached_property
    def tools(self) -> dict[str, tuple[ToolUse, AgentStats]]:
        """The tools, the most used first, each with the agent that made its longest call."""
        tools: dict[str, tuple[ToolUse, AgentStats]] = {}
        for agent in self.agents.values():
            for name, use in agent.track.tools.items():
                total, owner = tools.get(name) or (ToolUse(use.longest), agent)
                tools[name] = total, agent if use.longest_ms > total.longest_ms else owner
                total.add(use)
        return dict(sorted(tools.items(), key=lambda pair: -pair[1][0].calls))


def measure(scene: Scene) -> SessionStats:
    """Measure every agent of the session at the scene's position."""
    now = open_until(scene)
    agents: dict[str, AgentStats] = {}
    for peer in scene.peers():
        owner = scene.session.parent(peer.agent_id)
        parent = agents.get(owner.id) if owner else None
        track = Track(peer.view, now, peer.bodies.size, _clock_shift(parent, peer.agent_id) if parent else 0)
        agents[peer.agent_id] = AgentStats(peer, track, now, undone_ranges(scene, peer.agent_id))
    return SessionStats(list(agents.values()), scene.session.derived(session_prices))


def _clock_shift(parent: AgentStats, agent_id: str) -> int:
    """Return how far the clock had gone back when the parent started this agent."""
    if not parent.track.shift_at(parent.scene.view.at):
        return 0
    runs = parent.scene.runs.get(agent_id)
    return parent.track.shift_at(runs[0].line) if runs else 0


def open_until(scene: Scene) -> int:
    """Return the time until which open turns last: now if a process is working, else the last record."""
    session = scene.session
    if not scene.is_present:
        return scene.time
    at_work = session.liveness.running and not session.liveness.guessed and session.busy_agents
    return max(session.liveness_check.last_time, session.clock() // 1000 * 1000 if at_work else 0)
