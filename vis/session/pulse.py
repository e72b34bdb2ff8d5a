"""The liveness of an open session, with all that it is judged from."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from vis.disk.liveness import FRESH_MS, Liveness, Presence, is_fresh, judge_liveness, read_presence

if TYPE_CHECKING:
    from vis.session.agent import Agent
    from vis.session.session import Session


class Pulse:
    def __init__(self, session: "Session") -> None:
        self.liveness = Liveness(running=False, guessed=True)
        self.last_time = 0
        """Of the newest record that has been read, in any agent."""
        self.busy: set[Agent] = set()
        self._session = session
        self._presence = read_presence(session.source)

    def look_for_process(self) -> None:
        self._presence = read_presence(self._session.source)

    def take_in(self, agents: Iterable["Agent"]) -> bool:
        """Judge again, after these agents have been read. Whether the judgement has changed."""
        for agent in agents:
            self.last_time = max(self.last_time, agent.journal.fold.tree.last_time)
            (self.busy.add if agent.is_busy else self.busy.discard)(agent)
        before = self.liveness
        self.liveness = judge_liveness(
            self._presence,
            writes_markers=self._writes_markers,
            turn_open=lambda: any(agent.journal.fold.tree.open_turn() for agent in self.busy),
            record_times=[self.last_time],
            now=self._session.clock(),
        )
        return self.liveness != before

    def is_in_doubt(self, now: int) -> bool:
        """`Liveness.is_unknown` at any moment, for a clock that runs between judgements."""
        return self.liveness._replace(running=is_fresh(self.last_time, now)).is_unknown

    def witnesses(self) -> list["Agent"]:
        """The agents whose journals could change the judgement."""
        if not self.liveness.guessed and self._presence is not Presence.NO_MARKER:
            return []
        return list(filter(self._written_lately, self._session.agents.values()))

    def _written_lately(self, agent: "Agent") -> bool:
        status = self._session.files.stat(agent.journal.relative)
        return status is not None and self._session.clock() - status.st_mtime * 1000 < 2 * FRESH_MS

    def _writes_markers(self) -> bool:
        journals = (agent.journal for agent in self._session.agents.values())
        return next((each.fold.tree.leaves_presence_files for each in journals if each.size), False)
