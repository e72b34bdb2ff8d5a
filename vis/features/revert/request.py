"""Turns the options of `revert` into a plan, for the command and the API."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from transcript.files.changes import AgentCall
from transcript.history.nodes import DELEGATING_TOOLS, WRITING_TOOLS, calls_of
from vis.disk.errors import SessionError
from vis.features.files.origins import origin_of
from vis.features.files.scopes import named_changes
from vis.features.revert.plan import RevertPlan, is_among, plan_revert
from vis.features.revert.project import project_of
from vis.features.revert.targets import RevertTarget, call_target
from vis.session.file_history import file_history
from vis.session.scene import Scene

_CALLS_NAMED = 6


class RevertRequest(NamedTuple):
    """Each field is the option of that name."""

    call_id: str | None
    agent: str | None
    line: int | None
    turn: str | None
    after: str | None
    undo: str | None
    undone: bool
    paths: Sequence[str]

    def plan(self, main: Scene, home: Path, cwd: Path | None, here: Path | None = None) -> RevertPlan:
        """All agents must be loaded. Paths start at `here` if that is in the project. Raises SessionError."""
        if "" in self.paths:
            raise SessionError("a PATH is empty; leave it out to revert all files")
        project = project_of(main, home, cwd)
        start = here.relative_to(project.root) if here and here.is_relative_to(project.root) else None
        paths = (
            [os.path.normpath(start / each) for each in self.paths] if start and start.parts else self.paths
        )
        names = [project.real_name(each, file_history(main).names.of_path(each)) for each in paths]
        plan = plan_revert(main, self._target(main)._replace(paths=names), project)
        for path, name in zip(self.paths, names, strict=True):
            if not any(is_among(each.name, [name]) for each in plan.files):
                folder = project.root / (start or "")
                raise SessionError(f"no chosen Write or Edit names '{path}'; paths start at {folder}")
        return plan

    def _target(self, main: Scene) -> RevertTarget:
        if self.call_id is not None:
            return call_target(main, *_named_call(main, self.call_id, self.agent, self.line))
        changes = named_changes(main, main, self.turn, None, self.after, self.undo, self.undone)
        return RevertTarget("the chosen turns", changes)


def _named_call(scene: Scene, call_id: str, agent: str | None, line: int | None) -> AgentCall:
    """Find the call with this id. Some providers restart ids in each step, so it may be ambiguous."""
    named = [
        (journal, call)
        for journal in file_history(scene).roster.journals.values()
        if agent in (None, journal.agent_id)
        for call in calls_of(journal.view.tree.turns.until(journal.view.at))
        if call.id == call_id and call.line > journal.inherited and line in (None, call.line, call.call_line)
    ]
    found = [agent_call for agent_call in named if agent_call[1].name in (*WRITING_TOOLS, *DELEGATING_TOOLS)]
    if not named:
        raise SessionError(
            f"no call has the id '{call_id}'; `kimi-vis files --json` lists those of the edits"
        )
    if not found:
        raise SessionError(
            f"'{call_id}' is a call of {named[0][1].name}; only Write and Edit can be taken back"
        )
    if found[1:]:
        choices = [
            f"--agent {journal.agent_id} --line {call.call_line or call.line}"
            f" (t{origin_of(scene, journal, call).ordinal}, {call.name} {call.label})"
            for journal, call in found[-_CALLS_NAMED:]
        ]
        raise SessionError(
            f"{len(found):,} calls have the id '{call_id}'; add one such as: {'; '.join(choices)}"
        )
    return found[0]
