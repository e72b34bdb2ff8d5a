"""The rule for a risky command that the model took from a web page or an MCP result."""

from functools import cache

from transcript.context.contents import mcp_server
from transcript.history.nodes import Call, calls_of
from transcript.history.view import View
from vis.features.problems.model import Finding
from vis.features.problems.rules.checks import finding_at, sees_all_agents
from vis.session.actions import Action, actions_of
from vis.session.file_history import file_history
from vis.session.risky import risky_actions
from vis.session.scene import Scene

_EXTERNAL_TOOLS = ("FetchURL", "WebSearch")
_PIECES_NAMED = 2


class ExternalCommands:
    """Each command is traced at its first run only. After that, the model has seen it in its own call."""

    def __init__(self) -> None:
        self._actions: list[Action] | None = None
        self._judged: set[str] = set()
        self._found: list[Finding] = []

    def check(self, scene: Scene, view: View) -> list[Finding]:
        if not sees_all_agents(scene) or (actions := actions_of(scene)) is self._actions:
            return self._found
        self._actions, new = actions, dict[str, Action]()
        for action, _ in risky_actions(actions, file_history(scene).names):
            if action.command not in self._judged:
                new.setdefault(action.command, action)
        self._judged.update(new)
        if new and any(
            _is_external(call) for peer in scene.peers() for call in calls_of(peer.tree.turns.values)
        ):
            self._trace(scene, list(new.values()))
        return self._found

    def _trace(self, scene: Scene, actions: list[Action]) -> None:
        from transcript.context.model_context import ContextFold
        from vis.features.why.explanation import explain, external_pieces
        from vis.features.why.origins import OriginFinder

        folds = cache(ContextFold)
        for action in actions:
            owner = scene.peer(action.agent_id)
            if owner and (pieces := external_pieces(explain(owner, action.call, OriginFinder(folds)))):
                named = ", ".join(f"“{each.text}”" for each in pieces[:_PIECES_NAMED])
                reason = f"the model saw {named} first in a result of {pieces[0].origin.name}"
                self._found.append(finding_at(action, reason)._replace(line=action.call.line))


def _is_external(call: Call) -> bool:
    return call.name in _EXTERNAL_TOOLS or bool(mcp_server(call.name))
