"""What every view and command is given: one agent of a session, at one position."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from transcript.history.bodies import Bodies
from transcript.history.positions import line_at_time
from transcript.history.view import View
from transcript.usage import Usage

if TYPE_CHECKING:
    from vis.session.session import Session


class Scene:
    """Never changes, and may be read from any thread. When the agent moves on there is a new one."""

    def __init__(
        self, session: "Session", agent_id: str, view: View, bodies: Bodies, *, is_present: bool
    ) -> None:
        self.session = session
        self.agent_id = agent_id
        self.view = view
        self.tree = view.tree
        self.bodies = bodies
        self.is_present = is_present

    @cached_property
    def time(self) -> int:
        """When the view's last record was written; 0 if the journal does not say."""
        return self.bodies.time_at(self.view.at)

    @cached_property
    def usage(self) -> Usage:
        """What the agent had spent, undone turns included and what a fork inherited left out."""
        ledger, at = self.tree.ledger, self.view.at
        return ledger.total(at).minus(ledger.total(self.tree.forked_line.at(at)))

    def peers(self) -> Iterator["Scene"]:
        """Each agent that has been loaded and existed at this moment, this one included, in tree order."""
        if self.is_present:
            scenes = (agent.scene for agent in self.session.agents.values())
            return (self if scene.agent_id == self.agent_id else scene for scene in scenes if scene)
        return iter(self._past_peers)

    @cached_property
    def _past_peers(self) -> list["Scene"]:
        peers = []
        for agent in self.session.agents.values():
            if agent.id == self.agent_id:
                peers.append(self)
            elif agent.scene and (line := line_at_time(agent.scene.tree, self.time)):
                over = line == agent.scene.view.at and not agent.is_busy
                peers.append(agent.scene if over else agent.scene_at(line))
        return peers
