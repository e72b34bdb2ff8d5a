"""Rules about checks: failures that the exit status hides, and claims that no check supports."""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from transcript.claims import Claim, claim_in
from transcript.history.nodes import Call, Turn, calls_of
from transcript.history.outcomes.recovery import Recovery
from transcript.history.outline import call_name
from transcript.history.view import View
from transcript.shell.outcomes import summary_line
from transcript.shell.writes import STASHING
from vis.disk.locate import MAIN
from vis.features.problems.model import Finding, Findings
from vis.session.actions import Action, actions_of, last_reply
from vis.session.risky import was_made, with_what_was_made
from vis.session.scene import Scene
from vis.session.shell_calls import output_of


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


def baseline_checks(actions: Sequence[Action]) -> set[Call]:
    """The checks between `git stash` and its `pop`. They show how things were without the edits."""
    found: set[Call] = set()
    stashes: list[list[Call]] = []
    for action in actions:
        steps: list[object] = [*action.git_steps]
        if action.check and (steps or stashes):
            steps.insert(action.git_steps_before_check, "check")
        for step in steps:
            if step in STASHING:
                stashes.append([])
            elif stashes and step == "check":
                stashes[-1].append(action.call)
            elif stashes and step == "unstash":
                found.update(stashes.pop())
    return found


class HiddenFailures:
    """A check failed, and the call succeeded. A later check of the same kind takes its place."""

    def __init__(self) -> None:
        self._summaries: dict[object, str] = {}

    def find(self, actions: Sequence[Action]) -> Findings:
        later: dict[str, Action] = {}
        baselines = baseline_checks(actions)
        for action in reversed(actions):
            if not (check := action.check) or check.outcome == "unknown" or action.call in baselines:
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
    baselines = baseline_checks(actions[first:stop])
    for index in reversed(range(stop)):
        action = actions[index]
        check = None if action.call in baselines else action.check
        if action.edited_after_check:
            return other, action
        if check and (claim.kind is None or claim.kind in check.kinds):
            return action, None
        other = other or (action if check else None)
        if not scratch.issuperset(action.edited):
            return other, action
    return other, None


def _may_check_unseen(call: Call) -> bool:
    """An MCP tool, another agent's tool and the shell of an imported session may run checks too."""
    return call.is_foreign or call.name == "Shell" or call.name.startswith("mcp__")


class _Claimed(NamedTuple):
    turn: Turn
    claim: Claim
    line: int


class Claims:
    """Judges each main turn when it is over, and again if work that it left in the background goes on."""

    def __init__(self) -> None:
        self._turns_read = 0
        self._claims: list[_Claimed] = []
        self._actions: list[Action] = []
        self._verdicts: list[Finding | None] = []
        """One for each claim. Only that of a contradicted claim names an agent, whose check it stands at."""

    def contradicted(self, scene: Scene, view: View) -> list[Finding]:
        by_check: dict[tuple[str, int], Finding] = {}
        for found in self._findings(scene):
            if found.agent_id:
                by_check.setdefault((found.agent_id, found.line), found)
        return list(by_check.values())

    def unchecked(self, scene: Scene, view: View) -> list[Finding]:
        return [found for found in self._findings(scene) if not found.agent_id]

    def _findings(self, scene: Scene) -> Findings:
        if sees_all_agents(scene):
            self._read_claims(scene)
            if self._claims and (actions := actions_of(scene)) is not self._actions:
                changed = _first_changed_turn(self._actions, actions)
                del self._verdicts[bisect_left(self._claims, changed, key=_turn_line) :]
                self._actions = actions
            self._verdicts += [_judge(self._actions, *each) for each in self._claims[len(self._verdicts) :]]
        return filter(None, self._verdicts)

    def _read_claims(self, scene: Scene) -> None:
        view, turns = scene.view, scene.tree.turns
        for turn in turns.values[self._turns_read : turns.count(view.at)]:
            is_over = view.happened(turn.ending) or view.has(turn.superseded_line)
            if not is_over and view.turn_state(turn) != "completed":
                break
            self._turns_read += 1
            text, line = last_reply(scene, turn)
            if claim := claim_in(text):
                self._claims.append(_Claimed(turn, claim, line))


def _turn_line(each: Action | _Claimed) -> int:
    return each.turn.line


def _first_changed_turn(old: Sequence[Action], new: Sequence[Action]) -> int:
    """The line of the earliest turn whose actions differ."""
    differing = next((pair for pair in zip_longest(old, new) if pair[0] is not pair[1]), ())
    return min(map(_turn_line, filter(None, differing)), default=sys.maxsize)


def _judge(actions: Sequence[Action], turn: Turn, claim: Claim, line: int) -> Finding | None:
    action, edit = deciding_check(actions, turn, claim)
    said = f"“{claim.sentence}”"
    if action and action.check and action.check.outcome == "failed":
        reason = f"{summary_of(action) or 'it failed'}, but the reply says {said}"
        return finding_at(action, reason)._replace(known=line if action.agent_id == MAIN else 0)
    if action and action.check and action.check.outcome == "unknown":
        return Finding(line, 0, said, f"the outcome of the last check, at {action.place}, is unknown")
    if action or any(map(_may_check_unseen, calls_of([turn]))):
        return None
    since = (
        f" after {(edit.edited_after_check or edit.edited)[0]} was changed at {edit.place}" if edit else ""
    )
    return Finding(line, 0, said, f"no check ran{since}")
