"""The Files panel: what was changed, each file's history, and its content with the author of each line."""

from collections.abc import Sequence
from functools import partial
from textwrap import wrap
from typing import NamedTuple

from transcript.files.changes import FileChange
from transcript.files.events import AgentJournal, FileCall, Moment
from transcript.files.versions import Author
from transcript.history.nodes import Call
from vis.entries.entry_details import entry_detail
from vis.entries.entry_rows import call_row
from vis.entries.file_changes import counts_span, coverage, possible_writers
from vis.entries.file_list import FileList, ShellFile, loss_blocks
from vis.features.files.diff_blocks import change_blocks
from vis.features.files.file_rows import FileLine, OpenFile
from vis.features.files.origins import moment_name
from vis.features.files.scopes import SCOPES, SESSION, FilesScope, scope_at
from vis.features.files.version_rows import FileVersion, version_detail, version_row, versions_of
from vis.kit.panel import Choose, Panel, PanelKeys, Place, Reaction, Select, session_version
from vis.render import figures
from vis.render.blocks import Block, Detail, Words, note
from vis.render.keys import Key
from vis.render.row import GOOD, MUTED, NAME, WARN, Row, Span, muted
from vis.render.table import (
    LINES_COLUMN,
    figure_heading,
    with_lines_column,
)
from vis.session.actions import place_name
from vis.session.file_history import file_history, moment_of
from vis.session.scene import Scene

_WRITERS = ""
"""The path of the rows that belong to no file."""


class ChangedFile(NamedTuple):
    path: str
    change: FileChange
    row: Row
    warnings: Sequence[Block] = ()


class Writers(NamedTuple):
    """The folding row of the calls that may have changed more files."""

    calls: int
    path: str = _WRITERS


class Writer(NamedTuple):
    journal: AgentJournal
    call: Call
    path: str = _WRITERS


class ReadFile(NamedTuple):
    path: str
    agent_id: str
    call: Call
    """The last call that read the file."""
    reads: int


FileRow = ChangedFile | ReadFile | FileVersion | FileLine | ShellFile | Writers | Writer


def _identity(row: FileRow) -> object:
    """Return a key that identifies a row after the rows are rebuilt."""
    if isinstance(row, FileLine):
        return row.number
    if isinstance(row, Writer):
        return row.call
    return (row.path, row.version.moment._replace(time=0)) if isinstance(row, FileVersion) else row.path


class Files(Panel[FileRow]):
    slow = True
    shares_cursor = False
    large_detail = True

    def __init__(self) -> None:
        super().__init__()
        self._scope_name = SESSION
        self._shows_reads = False
        self._unfolded: set[str] = set()
        self._opened: tuple[FileRow, Moment | None] | None = None
        """The row whose whole file is shown, and the moment to show. None means the selected position."""
        self._returns_to: FileRow | None = None
        self.scope: FilesScope | None = None
        self._scope_key: object = None
        self._banner: list[Words] = []

    @property
    def keys(self) -> PanelKeys[FileRow]:
        return self._file_keys() if self._opened else self._list_keys()

    @property
    def all_keys(self) -> PanelKeys[FileRow]:
        return (*self._list_keys(), *self._file_keys())

    def _file_keys(self) -> PanelKeys[FileRow]:
        return (
            Key("left", "h left", "back", lambda scene, row: self.step_out()),
            Key("next", "J", "next change", partial(self.step_change, 1)),
            Key("previous", "K", "previous change", partial(self.step_change, -1), in_footer=False),
        )

    def _list_keys(self) -> PanelKeys[FileRow]:
        return (
            Key("filter", "F", "which turns", self.choose_scope),
            Key("fold", "space", "history", self.toggle),
            Key("files_blame", "b", "blame", self.open_file),
            Key("files_reads", "R", "read files", self.toggle_reads),
        )

    def version(self, scene: Scene) -> object:
        return session_version(scene)

    def offers(self, scene: Scene, row: FileRow | None, key_id: str) -> bool:
        if key_id == "fold":
            return isinstance(row, ChangedFile | FileVersion | Writers | Writer)
        return key_id != "files_blame" or not isinstance(row, ShellFile | Writers | Writer | None)

    def rows(self, scene: Scene) -> Sequence[FileRow]:
        self.large_detail = not self._opened
        if opened := self._opened:
            row, moment = opened
            return OpenFile(scene, row.path, moment or moment_of(scene))
        scope = self._scope_at(scene)
        rows: list[FileRow] = []
        listed, writers = FileList(scene, scope.changes), possible_writers(scope.changes)
        for change in scope.changes.files:
            rows.append(ChangedFile(change.path, change, listed.row(change), loss_blocks(listed, change)))
            rows += versions_of(scope.changes.history, change) if change.path in self._unfolded else ()
        rows += listed.shell_files
        rows += [Writers(len(writers))] if writers else []
        rows += (Writer(*each) for each in writers if _WRITERS in self._unfolded)
        for path, reads in scope.changes.only_read.items() if self._shows_reads else ():
            rows.append(ReadFile(path, reads[-1][0].agent_id, reads[-1][1], len(reads)))
        self._banner = _summary(scope, listed, is_complete=not writers)
        return rows

    def title(self, scene: Scene) -> str:
        if self._opened:
            return f"{self._opened[0].path} · A: all sessions"
        return self.scope.title if self.scope else ""

    def banner(self, scene: Scene, rows: Sequence[FileRow], width: int) -> Sequence[Row]:
        notes = rows.notes if isinstance(rows, OpenFile) else self._banner
        lines = [row for each in notes for row in _wrapped(each, width)]
        if isinstance(rows, OpenFile) or not rows:
            return lines
        if notes[1:]:  # the totals share a line with the heading
            return [*lines[1:], figure_heading(LINES_COLUMN, width, lines[0])]
        return [*lines, figure_heading(LINES_COLUMN, width)]

    def empty(self, scene: Scene) -> str:
        if self._opened:
            return "No lines to show. ← goes back."
        return "No Write or Edit changed a file here. F chooses other turns; R adds the files that were read."

    def draw(self, scene: Scene, row: FileRow, width: int) -> Row:
        if isinstance(row, FileLine):
            return row.file.draw(row.number)
        return with_lines_column(self._listed_row(scene, row), width)

    def _listed_row(
        self, scene: Scene, row: ChangedFile | ReadFile | FileVersion | ShellFile | Writers | Writer
    ) -> Row:
        if isinstance(row, FileVersion):
            return version_row(scene, row)
        if isinstance(row, ReadFile):
            return Row([muted("  r "), (row.path, MUTED)], [muted(figures.count(row.reads, "read"))])
        if isinstance(row, Writer):
            drawn = call_row(scene.peer(row.journal.agent_id) or scene, row.call)
            return drawn._replace(right=[(place_name(row.journal, row.call), NAME)])
        fold = muted("  " if isinstance(row, ShellFile) else "▾ " if row.path in self._unfolded else "▸ ")
        if isinstance(row, Writers):
            return Row([fold, muted(f"{figures.count(row.calls, 'call')} that could write")])
        return row.row._replace(left=[fold, *row.row.left])

    def detail(self, scene: Scene, row: FileRow) -> Detail:
        if isinstance(row, FileLine):
            return row.file.detail(row.number)
        if isinstance(row, FileVersion):
            return version_detail(scene, row)
        if isinstance(row, ReadFile):
            return entry_detail(scene.peer(row.agent_id) or scene, row.call)
        if isinstance(row, ShellFile | Writer):
            by = row.action if isinstance(row, ShellFile) else row
            return entry_detail(scene.peer(by.journal.agent_id) or scene, by.call)
        if isinstance(row, Writers):
            return Detail(
                "calls that could write",
                [note("Kimi Code does not record what these changed. Enter lists them.")],
            )
        where = f"{row.change.status} · to {moment_name(file_history(scene), row.change.stop)}"
        return Detail(row.path, [*row.warnings, *change_blocks(scene, row.change)], where)

    def place(self, scene: Scene, row: FileRow) -> Place | None:
        if isinstance(row, ReadFile):
            return Place(row.agent_id, row.call.line)
        if isinstance(row, ShellFile | Writer):
            source = row.action if isinstance(row, ShellFile) else row
            return Place(source.journal.agent_id, source.call.line)
        if isinstance(row, Writers):
            return None
        if isinstance(row, ChangedFile):
            by: Author = row.change.first
        else:
            by = row.file.authors[row.number] if isinstance(row, FileLine) else row.version.by
        return Place(by.journal.agent_id, by.call.line) if isinstance(by, FileCall) else None

    def enter(self, scene: Scene, row: FileRow) -> Reaction:
        if isinstance(row, ChangedFile):
            return self.open_file(scene, row)
        if isinstance(row, Writers):
            return self.toggle(scene, row)
        self._returns_to = row
        return self.place(scene, row) or "No call of this session is known to have written this."

    def locate(self, scene: Scene, rows: Sequence[FileRow]) -> int:
        row, self._returns_to = self._returns_to, None
        return self.find_again(scene, rows, row, 0) if row else 0

    def find_again(self, scene: Scene, rows: Sequence[FileRow], row: FileRow, index: int) -> int:
        if isinstance(rows, OpenFile):
            by = row.version.by if isinstance(row, FileVersion) else None
            return row.number if isinstance(row, FileLine) else rows.first_change(by)
        places = {_identity(each): at for at, each in enumerate(rows)}
        return places.get(_identity(row), places.get(row.path, 0))

    def step_out(self) -> Reaction:
        opened, self._opened = self._opened, None
        return Select(opened[0]) if opened else None

    def choose_scope(self, scene: Scene, row: FileRow | None) -> Reaction:
        return Choose(
            "the changes of", [(name, partial(setattr, self, "_scope_name", name)) for name in SCOPES]
        )

    def toggle(self, scene: Scene, row: FileRow | None) -> Reaction:
        if isinstance(row, ChangedFile | FileVersion | Writers | Writer):
            self._unfolded ^= {row.path}
        return None

    def toggle_reads(self, scene: Scene, row: FileRow | None) -> None:
        self._shows_reads = not self._shows_reads

    def open_file(self, scene: Scene, row: FileRow | None) -> Reaction:
        if row is None or isinstance(row, ShellFile | Writers | Writer):
            return row and "Only a file that Write, Edit or Read used can be shown."
        is_narrowed = isinstance(row, ChangedFile) and self._scope_name != SESSION
        moment = row.version.moment if isinstance(row, FileVersion) else None
        self._opened = row, row.change.stop if isinstance(row, ChangedFile) and is_narrowed else moment
        return Select(row)

    def step_change(self, direction: int, scene: Scene, row: FileRow | None) -> Reaction:
        found = row.file.next_change(row.number, direction) if isinstance(row, FileLine) else None
        return Select(found) if found else "No more changes that way."

    def _scope_at(self, scene: Scene) -> FilesScope:
        """Return the current scope. It is reused when only folding or the tab changes."""
        name = self._scope_name
        key = scene, file_history(scene), name, None if name == SESSION else self.line
        if key != self._scope_key or not self.scope:
            self.scope, self._scope_key = scope_at(scene, name, self.line), key
        return self.scope


def _summary(scope: FilesScope, listed: FileList, *, is_complete: bool) -> list[Words]:
    files = scope.changes.left_changed
    inexact = sum(not each.exact for each in files)
    totals: list[Span] = [
        figures.count(len(files), "file"),
        " changed  ",
        counts_span(each.counts for each in files),
    ]
    lost = sum(listed.loss_of(each) is not None for each in scope.changes.files)
    doubts = {"not exact": inexact, "with lost edits": lost, "more by commands": len(listed.shell_files)}
    totals += [(f"  {count:,} {words}", WARN) for words, count in doubts.items() if count]
    if is_complete and not any(doubts.values()) and not scope.changes.missing_agents:
        totals.append(("  all exact", GOOD))
    return [*([Words(totals)] if files else []), note(coverage(scope.changes))]


def _wrapped(words: Words, width: int) -> list[Row]:
    (text, style), *others = ((each, "") if isinstance(each, str) else each for each in words.spans)
    return [Row(words.spans)] if others else [Row([(line, style)]) for line in wrap(text, max(width, 20))]
