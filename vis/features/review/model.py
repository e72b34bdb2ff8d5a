"""The evidence about some main turns, with their subagents."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from transcript.claims import Claim, claim_in
from transcript.files.changes import AgentCall, FileChange
from transcript.files.names import is_outside
from transcript.files.roster import LineRange
from transcript.history.nodes import Turn
from transcript.shell.reads import is_understood
from transcript.shell.risks import RiskKind
from transcript.shell.writes import Write
from vis.disk.locate import MAIN
from vis.entries.file_changes import possible_writers
from vis.entries.file_list import FileList, named_writes
from vis.features.files.scopes import turn_range
from vis.features.problems.finder import SessionProblems
from vis.features.problems.model import Problem
from vis.features.problems.rules.checks import deciding_check
from vis.features.review.changed_tests import ChangedTest, changed_tests
from vis.features.review.working_tree import TreeState, tree_root, tree_state
from vis.session.actions import Action, actions_of, last_reply
from vis.session.file_history import changes_in, file_history
from vis.session.risky import risky_actions
from vis.session.scene import Scene
from vis.session.shell_calls import command_of

CODES = (
    "claim_contradicted",
    "claim_unchecked",
    "hidden_failure",
    "work_destroyed",
    "external_command",
    "placeholder_write",
    "lost_edit",
    "call_as_text",
    "goal_blocked",
)
"""The problems that decide whether the work can be trusted. `check` has all others."""


class Review:
    """Each part is worked out when first asked for. All agents must be loaded."""

    def __init__(
        self, main: Scene, lines: LineRange | None, finder: SessionProblems, home: Path | None = None
    ) -> None:
        """The working tree is read only for a session of `home`."""
        self._finder, self._home = finder, home
        self.scene = main
        self.lines = lines or (0, main.view.at)
        self._history = file_history(main)
        self.changes = changes_in(main, [self.lines], MAIN, thorough=False)
        self._all_actions = actions_of(main)
        if not main.is_present:
            seen = {peer.agent_id: peer.view.at for peer in main.peers()}
            self._all_actions = [
                each for each in self._all_actions if each.line <= seen.get(each.agent_id, 0)
            ]
        self.turns = [turn for turn in main.tree.turns.until(main.view.at) if self._has(turn)]
        self.actions = [action for action in self._all_actions if self._has(action.turn)]

    @cached_property
    def checks(self) -> list[Action]:
        return [action for action in self.actions if action.check]

    @cached_property
    def shell_writes(self) -> list[tuple[Action, Write]]:
        """The files that commands spell out."""
        return [(action, write) for action in self.actions for write in named_writes(action)]

    @cached_property
    def risky(self) -> list[tuple[Action, list[RiskKind]]]:
        found = risky_actions(self._all_actions, self._history.names)
        return [(action, kinds) for action, kinds in found if self._has(action.turn)]

    @cached_property
    def problems(self) -> list[Problem]:
        """All that the finder has for these turns."""
        problems = self._finder.at(self.scene)
        return [each for each in problems if (turn := self.turn_of(each)) is None or self._has(turn)]

    @cached_property
    def findings(self) -> list[Problem]:
        """The warnings of `CODES`, and any damage, worst first."""
        return sorted(filter(is_finding, self.problems), key=lambda each: -each.stake)

    def turn_of(self, problem: Problem) -> Turn | None:
        roster = self._history.roster
        if problem.agent_id not in roster.journals:
            return None
        line = roster.main_line(roster.journals[problem.agent_id], problem.line)
        return roster.turns[roster.period_at(roster.main, line, 0)] if roster.turn_count else None

    @cached_property
    def reply(self) -> str:
        return last_reply(self.scene, self.turns[-1])[0] if self.turns else ""

    @cached_property
    def claim(self) -> Claim | None:
        return claim_in(self.reply)

    @cached_property
    def last_check(self) -> Action | None:
        """The one that the last reply's claim rests on, else the last of these turns."""
        deciding = deciding_check(self._all_actions, self.turns[-1], self.claim)[0] if self.claim else None
        return deciding or next(reversed(self.checks), None)

    @cached_property
    def edited_after_check(self) -> dict[str, Action]:
        """By path. Empty if nothing was checked."""
        edited: dict[str, Action] = {}
        for action in reversed(self.actions) if self.last_check else ():
            paths = action.edited_after_check if action is self.last_check else action.edited
            edited |= {path: action for path in paths if path not in edited}
            if action is self.last_check:
                break
        return edited

    @cached_property
    def changed_tests(self) -> list[ChangedTest]:
        return changed_tests(self.actions)

    @cached_property
    def outside_writes(self) -> dict[str, Action]:
        return {
            each.path: action for action in self.actions for each in action.writes if is_outside(each.path)
        }

    @cached_property
    def open_todos(self) -> list[str]:
        after, last = self.lines
        todos = self.scene.tree.todos.at(last)
        is_own = todos.line > after
        return [title for title, status in todos.items if is_own and status not in ("done", "completed")]

    @cached_property
    def files(self) -> list[tuple[FileChange, TreeState]]:
        """What Write and Edit changed, and whether the working tree still has it."""
        root = tree_root(self.scene.session, self._home)
        return [(change, tree_state(root, change)) for change in self.changes.left_changed]

    @cached_property
    def file_list(self) -> FileList:
        return FileList(self.scene, self.changes)

    @cached_property
    def unread_commands(self) -> list[AgentCall]:
        """The commands that are too large or too broken to understand."""
        return [
            each for each in self.writers if each[1].name == "Bash" and not is_understood(command_of(*each))
        ]

    @cached_property
    def writers(self) -> list[AgentCall]:
        return possible_writers(self.changes)

    def _has(self, turn: Turn) -> bool:
        return self.lines[0] < turn.line <= self.lines[1]


def is_finding(problem: Problem) -> bool:
    return problem.severity == "error" or (problem.severity == "warning" and problem.code in CODES)


def review_of(main: Scene, turn: str | None, home: Path | None, more_codes: Collection[str] = ()) -> Review:
    """Review the turns that `--turn` names, or all of them. Raises SessionError."""
    lines = None if turn is None else turn_range(main, turn)
    return Review(main, lines, SessionProblems(main.session, (*CODES, *more_codes)), home)
