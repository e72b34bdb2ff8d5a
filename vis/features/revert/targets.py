"""The writes that a revert takes back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from transcript.files.changes import Changes
from transcript.files.events import AgentJournal
from transcript.history.nodes import WRITING_TOOLS, Call
from vis.features.files.origins import origin_of
from vis.session.file_history import changes_in, file_history
from vis.session.scene import Scene


class RevertTarget(NamedTuple):
    """The writes to revert: those of `changes`, narrowed by each later field that is set."""

    title: str
    changes: Changes
    paths: Sequence[str] = ()
    call: Call | None = None
    hunk: tuple[bytes, int] | None = None
    """A later content of the call's file, and the index of a line in it that the hunk wrote."""


Choices = dict[str, Callable[[], RevertTarget]]
"""Revert targets by their menu text. Each is computed off the UI thread."""


class OffersRevert:
    """A mixin for a panel of another feature that says itself what `u` can revert."""

    def revert_choices(self, main: Scene, row: object) -> Choices:
        raise NotImplementedError


def call_target(main: Scene, journal: AgentJournal, call: Call) -> RevertTarget:
    """Choose one Write or Edit, or all that a call's subagents wrote."""
    changes = changes_in(main, [(call.line - 1, call.line)], journal.agent_id)
    where = origin_of(main, journal, call).where
    if call.name not in WRITING_TOOLS:
        return RevertTarget(f"the edits of a subagent in {where}", changes)
    name = file_history(main).names.of_call(journal, call)
    return RevertTarget(f"the {call.name} of {name} in {where}", changes, call=call)
