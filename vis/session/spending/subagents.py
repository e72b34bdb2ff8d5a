"""Gives the transcript stream the costs of subagents."""

from collections.abc import Iterable, Set

from transcript.history.nodes import Turn
from transcript.usage import Usage
from vis.disk.locate import MAIN
from vis.session.scene import SessionFacts
from vis.session.spending.costs import subagent_usage


class SubagentCosts:
    def __init__(self, session: SessionFacts) -> None:
        self._session = session

    def usage(self, agent_id: str, turn: Turn) -> Usage:
        scene = self._session.agents[agent_id].scene
        return subagent_usage(scene, turn) if scene else Usage()

    def turns_affected(self, agent_id: str, moved: Set[str], since: int) -> Iterable[Turn]:
        scene = self._session.agents[agent_id].scene
        if scene is None or len(self._session.agents) == 1:
            return ()
        names = {*moved, *scene.askings.between(since, scene.view.at)}
        lines = sorted(run.line for name in names for run in scene.runs.get(name, ()))
        return dict.fromkeys(filter(None, map(scene.tree.turn_at, lines)))

    def lineage(self, agent_id: str) -> list[str]:
        names = [agent_id]
        while (asker := self._asker(names[-1])) and asker not in names:
            names.append(asker)
        return names

    def _asker(self, agent_id: str) -> str | None:
        """Return the agent that started this one. Costs follow the journals, not `state.json`."""
        scenes = (agent.scene for agent in self._session.agents.values() if agent_id != MAIN)
        return next((scene.agent_id for scene in scenes if scene and agent_id in scene.runs), None)
