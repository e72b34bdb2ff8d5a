"""A file's own history: each call that wrote to it, and each change that no call explains."""

from typing import NamedTuple

from transcript.files.changes import Counts, FileChange, call_contents, call_counts, line_counts
from transcript.files.events import FileCall
from transcript.files.history import FileHistory
from transcript.files.lost import lost_writes
from transcript.files.versions import Version
from vis.entries.file_changes import counts_span, diff_passages
from vis.features.files.diff_blocks import UNEXPLAINED, call_passage
from vis.features.files.origins import moment_name, origin_of
from vis.render.blocks import Block, Detail, Facts, note
from vis.render.row import BAD, WARN, Row, Span
from vis.render.unmarked import unmarked
from vis.session.file_history import file_history
from vis.session.scene import Scene

_INDENT = 4


class FileVersion(NamedTuple):
    path: str
    version: Version
    is_lost: bool = False
    """The call's text was gone when its turn ended."""


def versions_of(history: FileHistory, change: FileChange) -> list[FileVersion]:
    """Return the versions between the start and the end of a change, oldest first."""
    versions = [
        each for each in change.versions() if isinstance(each.by, FileCall) or each.data != each.earlier
    ]
    periods = {history.period(each.moment.period) for each in versions if not isinstance(each.by, FileCall)}
    lost = {each.use.call for period in periods for each in lost_writes(history, period)}
    shown = (each for each in versions if each.by != "before")
    return [
        FileVersion(change.path, each, isinstance(each.by, FileCall) and each.by.call in lost)
        for each in shown
    ]


def version_row(scene: Scene, row: FileVersion) -> Row:
    by, history = row.version.by, file_history(scene)
    if not isinstance(by, FileCall):
        turn = history.roster.main.view.name(history.period(row.version.moment.period).turn)
        counts = Counts(*line_counts(row.version.earlier or b"", row.version.data or b""), False)
        return Row([(f"{turn} {UNEXPLAINED[by]}", WARN)], [counts_span([counts])], _INDENT)
    origin = origin_of(scene, by.journal, by.call)
    right: list[Span] = [
        ("lost" if row.is_lost else "", f"bold {BAD}"),
        counts_span([call_counts(history, by.journal, by.call)]),
    ]
    return Row([origin.mark, " ", (f"{by.call.name} ", "bold"), unmarked(origin.turn.label)], right, _INDENT)


def version_detail(scene: Scene, row: FileVersion) -> Detail:
    version, by = row.version, row.version.by
    if isinstance(by, FileCall):
        return call_detail(scene, row.path, by)
    when = moment_name(file_history(scene), version.moment)
    blocks: list[Block] = [
        note(f"By {when} the file had changed in a way that no Write or Edit explains.", WARN)
    ]
    return Detail(
        f"{row.path}: {UNEXPLAINED[by]}",
        blocks + diff_passages(row.path, version.earlier or b"", version.data or b""),
    )


def call_detail(scene: Scene, path: str, use: FileCall) -> Detail:
    """Show a call's change in its place in the file if that is proved, or else only the call's own text."""
    origin = origin_of(scene, use.journal, use.call)
    facts = Facts([(origin.where, origin.turn.label), origin.undone_fact])
    contents = call_contents(file_history(scene), use.journal, use.call)
    blocks = (
        diff_passages(path, *contents)
        if contents
        else [call_passage(path, use.journal, use.call, "its place in the file is not proved")]
    )
    where = f"{origin.agent_id} · line {use.call.line} · Enter goes there"
    return Detail(f"{use.call.name} {path}", [facts, Row([]), *blocks], where)
