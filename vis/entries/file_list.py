"""A list of changed files, with what shell commands are known to have done to them."""

from typing import NamedTuple

from transcript.files.changes import Changes, FileChange
from transcript.files.names import is_outside
from transcript.history.nodes import Call
from transcript.shell.model import Unresolved
from transcript.shell.writes import Write
from vis.entries.file_changes import file_row
from vis.render.blocks import Block, note
from vis.render.row import BAD, NAME, WARN, Row, muted
from vis.session.actions import Action, action_order, actions_of
from vis.session.lost_edits import Loss, losses_of
from vis.session.scene import Scene

_PAST_TENSES = {
    "write": "written",
    "append": "appended to",
    "edit": "edited",
    "remove": "removed",
    "move": "moved here",
    "copy": "copied here",
    "touch": "touched",
    "restore": "restored",
}


class ShellFile(NamedTuple):
    """A file that a command names and changes, with the last such command."""

    path: str
    action: Action
    write: Write

    @property
    def row(self) -> Row:
        how = f"{_PAST_TENSES[self.write.action]} by a command"
        labels = [muted(how), (self.action.place, NAME), muted("outside" if is_outside(self.path) else "")]
        return Row([("$", WARN), " ", self.path], labels)


def named_writes(action: Action) -> list[Write]:
    """The files that a command spells out."""
    writes = action.writes if action.command else ()
    return [
        each
        for each in writes
        if each.action != "mkdir" and each.path != "." and not isinstance(each.path, Unresolved)
    ]


class _Losses:
    """The losses of a session's latest actions. An export asks for them once for each turn."""

    def __init__(self, session: object) -> None:
        self.latest: tuple[list[Action], dict[Call, Action], dict[Call, Loss]] = [], {}, {}


class FileList:
    def __init__(self, scene: Scene, changes: Changes) -> None:
        self._changes = changes
        cache, actions = scene.session.derived(_Losses), actions_of(scene)
        if (latest := cache.latest)[0] is not actions:
            latest = cache.latest = actions, {each.call: each for each in actions}, losses_of(actions)
        _, by_call, self._losses = latest
        own = {call for _, call in changes.unwatched_calls}
        commands = sorted((by_call[call] for call in own if call in by_call), key=action_order)
        self._by_shell = {
            write.path: ShellFile(write.path, action, write)
            for action in commands
            for write in named_writes(action)
        }
        listed = {each.path for each in changes.files}
        self.shell_files = [self._by_shell[path] for path in sorted(self._by_shell.keys() - listed)]
        """Those that no Write or Edit of the list changed."""

    def loss_of(self, change: FileChange) -> Loss | None:
        """The last command that undid or removed one of these edits, up to the list's moment."""
        losses = filter(None, (self._losses.get(call) for _, call in reversed(change.calls)))
        has_passed = self._changes.cutoff.has_passed
        return next(
            (each for each in losses if has_passed(each.by.journal, each.by.line, each.by.call.result_time)),
            None,
        )

    def row(self, change: FileChange) -> Row:
        row = file_row(change)
        if loss := self.loss_of(change):
            which = "" if self._losses.get(change.calls[-1][1]) is loss else "an edit "
            return row._replace(right=[(f"{which}{loss.how} by a command, {loss.by.place}", BAD), *row.right])
        if by_shell := self._by_shell.get(change.path):
            return row._replace(right=[*row.right, (f"also by a command, {by_shell.action.place}", WARN)])
        return row

    def rows(self) -> list[Row]:
        return [*map(self.row, self._changes.files), *(each.row for each in self.shell_files)]


def loss_blocks(listed: FileList, change: FileChange) -> list[Block]:
    """A line above a diff that a later command made untrue."""
    if not (loss := listed.loss_of(change)):
        return []
    return [note(f"⚠ {loss.how} at {loss.by.place} by: {loss.by.call.label}", BAD)]
