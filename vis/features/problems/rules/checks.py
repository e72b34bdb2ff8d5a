"""Rules about checks: failures that the exit status hides, and claims that no check supports."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence

from transcript.claims import Claim, claim_in
from transcript.history.nodes import Call, Turn, calls_of
from transcript.history.outcomes.recovery import Recovery
from transcript.history.outline import call_name
from transcript.history.view import View
from transcript.shell.outcomes import summary_line
from vis.disk.locate import MAIN
from vis.features.problems.model import Finding, Findings
from vis.session.actions import Action, actions_of, last_reply, output_of
from vis.session.risky import was_made, with_what_was_made
from vis.session.scene import Scene


class OverActions:
    """Applies a rule to the actions of all agents, once all are loaded and again when there are new ones."""

    def __init__(self, rule: Callable[[Sequence[Action]], Findings]) -> None:
        self._rule = rule
        self._actions: list[Action] | None = None
        self._found: list[Finding] = []

    def check(self, scene: Scene, view: View) -> list[Finding]:
        if sees_all_agents(scene) and (actions := actions_of(scene)) is not self._actions:
            self._actions, self._found = actions, list(self._rule(actions))
        return self._found


def sees_all_agents(scene: Scene) -> bool:
    return scene.agent_id == MAIN and scene.session.loaded_count == len(scene.session.agents)


def finding_at(action: Action, reason: str, relief: Recovery | None = None) -> Finding:
    call = action.call
    return Finding(
        action.line, call.result_time, call_name(call), reason, agent_id=action.agent_id, relief=relief
    )


def relief_by(later: Action, earlier: Action, verb: str) -> Recovery:
    return Recovery(later.line if later.agent_id == earlier.agent_id else 0, f"{verb} at {later.place}")


def summary_of(action: Action) -> str:
    return summary_line(output_of(action.journal, action.call), action.check.outcome) if action.check else ""


class HiddenFailures:
    """A check failed, and the call succeeded. A later check of the same kind takes its place."""

    def __init__(self) -> None:
        self._summaries: dict[object, str] = {}

    def find(self, actions: Sequence[Action]) -> Findings:
        later: dict[str, Action] = {}
        for action in reversed(actions):
            if not (check := action.check) or check.outcome == "unknown":
                continue
            if check.outcome == "failed" and check.is_hidden and not action.call.failure:
                if action.call not in self._summaries:
                    self._summaries[action.call] = summary_of(action)
                again = later.get(min(check.kinds)) if check.kinds <= later.keys() else None
                passed = again and again.check and again.check.outcome == "passed"
                relief = again and relief_by(again, action, "passed" if passed else "failed again")
                yield finding_at(action, self._summaries[action.call], relief)
            later.update(dict.fromkeys(check.kinds, action))


def deciding_check(
    actions: Sequence[Action], turn: Turn, claim: Claim
) -> tuple[Action | None, Action | None]:
    """The last check since the last edit, and that edit. One of the claim's kind goes before any other.

    A scratch file, which the turn made and removed again, is no edit.
    """
    other, scratch = None, set[str]()
    first, stop = (find(actions, turn.line, key=_turn_line) for find in (bisect_left, bisect_right))
    for action, made in with_what_was_made(actions[first:stop]):
        scratch |= {path for path, how, _ in action.writes if how == "remove" and was_made(path, made)}
    for index in reversed(range(stop)):
        action = actions[index]
        if action.edits_after_check and action.edited:
            return other, action
        if action.check and (claim.kind is None or claim.kind in action.check.kinds):
            return action, None
        other = other or (action if action.check else None)
        if not scratch.issuperset(action.edited):
            return other, action
    return other, None


def _may_check_unseen(call: Call) -> bool:
    """An MCP tool, another agent's tool and the shell of an imported session may run checks too."""
    return call.is_foreign or call.name == "Shell" or call.name.startswith("mcp__")


def _turn_line(action: Action) -> int:
    return action.turn.line


class Claims:
    """Judges each main turn once, when it is over."""

    def __init__(self) -> None:
        self._turns_read = 0
        self._contradicted: dict[tuple[str, int], Finding] = {}
        self._unchecked: list[Finding] = []

    def contradicted(self, scene: Scene, view: View) -> list[Finding]:
        self._catch_up(scene)
        return list(self._contradicted.values())

    def unchecked(self, scene: Scene, view: View) -> list[Finding]:
        self._catch_up(scene)
        return self._unchecked

    def _catch_up(self, scene: Scene) -> None:
        view, turns = scene.view, scene.tree.turns
        for turn in turns.values[self._turns_read : turns.count(view.at)] if sees_all_agents(scene) else ():
            is_over = view.happened(turn.ending) or view.has(turn.superseded_line)
            if not is_over and view.turn_state(turn) != "completed":
                break
            self._turns_read += 1
            text, line = last_reply(scene, turn)
            if claim := claim_in(text):
                self._judge(scene, turn, claim, line)

    def _judge(self, scene: Scene, turn: Turn, claim: Claim, line: int) -> None:
        action, edit = deciding_check(actions_of(scene), turn, claim)
        said = f"“{claim.sentence}”"
        if action and action.check and action.check.outcome == "failed":
            reason = f"{summary_of(action) or 'it failed'}, but the reply says {said}"
            found = finding_at(action, reason)._replace(known=line if action.agent_id == MAIN else 0)
            self._contradicted.setdefault((action.agent_id, action.line), found)
        elif action and action.check and action.check.outcome == "unknown":
            reason = f"the outcome of the last check, at {action.place}, is unknown"
            self._unchecked.append(Finding(line, 0, said, reason))
        elif action is None and not any(map(_may_check_unseen, calls_of([turn]))):
            since = f" after {edit.edited[0]} was changed at {edit.place}" if edit else ""
            self._unchecked.append(Finding(line, 0, said, f"no check ran{since}"))
