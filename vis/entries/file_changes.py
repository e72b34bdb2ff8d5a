"""The rows, counts and diffs of changed files."""

from collections.abc import Iterable, Sequence

from transcript.files.changes import AgentCall, Changes, Counts, FileChange, call_contents, call_counts
from transcript.files.names import is_outside
from transcript.files.operations import BOM, as_lf
from transcript.files.patch import FileDiff, file_diff, hunk_lines, hunk_range, hunks
from transcript.history.nodes import DELEGATING_TOOLS, WRITING_TOOLS, Call, Turn, calls_of
from transcript.line_edits import LineEdit
from transcript.shell.reads import could_write
from vis.render import figures
from vis.render.blocks import Block, Heading, Passage, note
from vis.render.row import BAD, GOOD, MUTED, WARN, LineCounts, Row, Span, muted
from vis.session.actions import place_name
from vis.session.file_history import changes_of, file_history, journal_of
from vis.session.scene import Scene
from vis.session.shell_calls import command_of

_STATUS_MARKS = {
    "added": ("A", GOOD),
    "modified": ("M", WARN),
    "deleted": ("D", BAD),
    "unchanged": ("=", MUTED),
}
_NAMES_LISTED = 8
_PLACES_LISTED = 3


def counts_span(counts: Iterable[Counts]) -> LineCounts:
    """Return the sum of the counts, marked with `~` if any is not exact."""
    each = [*counts]
    added, removed = sum(one.added for one in each), sum(one.removed for one in each)
    return LineCounts(f"{'' if all(one.exact for one in each) else '~'}+{added:,} -{removed:,}")


def call_span(scene: Scene, call: Call) -> Span:
    """The `+3 -1` of a Write or an Edit. What an overwrite removed may not be known."""
    counts = call_counts(file_history(scene), journal_of(scene), call)
    return (
        LineCounts(f"+{counts.added:,} -?")
        if call.name == "Write" and not counts.exact
        else counts_span([counts])
    )


def files_of_turn(scene: Scene, turn: Turn) -> Sequence[FileChange]:
    """The files that a turn and its subagents left changed."""
    if not any(
        call.name in WRITING_TOOLS or call.links or call.name in DELEGATING_TOOLS for call in calls_of([turn])
    ):
        return []
    return changes_of(scene, [turn], thorough=False).left_changed


def left_changed_spans(files: Sequence[FileChange]) -> list[Span]:
    return [(f"{figures.count(len(files), 'file')} left changed", WARN)] if files else []


def overwritten_blocks(scene: Scene, call: Call) -> list[Block]:
    """Return the diff of a Write that replaced an existing file, if the earlier content is proved."""
    journal, history = journal_of(scene), file_history(scene)
    before, after = call_contents(history, journal, call) or (b"", b"")
    passages = diff_passages(call.label, before, after) if before and b"\0" not in before else []
    return [Heading("change"), *passages] if passages else []


def diff_passages(path: str, before: bytes, after: bytes) -> list[Block]:
    notes, (old, new, edits) = readable_diff(before, after)
    return [*notes, *(hunk_passage(path, hunk, old, new) for hunk in hunks(edits))]


def readable_diff(before: bytes, after: bytes) -> tuple[list[Block], FileDiff]:
    """Return notes on changed line ends or BOM, and the diff without those differences."""
    said = []
    if before and after and before.startswith(BOM) != after.startswith(BOM):
        said.append(f"The BOM is {'added' if after.startswith(BOM) else 'removed'}.")
        before, after = before.removeprefix(BOM), after.removeprefix(BOM)
    old_ends, new_ends = _line_ends(before), _line_ends(after)
    if old_ends and new_ends and old_ends != new_ends:
        said.append(f"Line ends change from {old_ends} to {new_ends}; the diff leaves that out.")
        before, after = as_lf(before), as_lf(after)
    return [note(each, WARN) for each in said], file_diff(before, after)


def _line_ends(data: bytes) -> str:
    """Name the kind of line ends. Empty if there are none."""
    ends, pairs = data.count(b"\n"), data.count(b"\r\n")
    return "" if not ends else "LF" if not pairs else "CRLF" if pairs == ends else "mixed CRLF and LF"


def file_row(change: FileChange, indent: int = 0) -> Row:
    labels: list[Span] = [muted("outside")] if is_outside(change.path) else []
    if change.doubt in ("binary", "oversize"):
        labels.insert(0, (change.doubt, WARN))
    elif change.status != "unchanged":
        labels.insert(0, counts_span([change.counts]))
    return Row([_STATUS_MARKS.get(change.status, ("?", WARN)), " ", change.path], labels, indent)


def possible_writers(changes: Changes) -> list[AgentCall]:
    """The shell and MCP calls that could have changed a file."""
    return [
        (journal, call)
        for journal, call in changes.unwatched_calls
        if call.name != "Bash" or could_write(command_of(journal, call))
    ]


def coverage(changes: Changes) -> str:
    """Describe which changes the diffs of a list of files do not cover, and where to look for them."""
    more = ""
    if calls := possible_writers(changes):
        places = [*dict.fromkeys(place_name(*each) for each in calls[:_PLACES_LISTED])]
        where = ", ".join([*places, "…"] if calls[_PLACES_LISTED:] else places)
        more = f"; {figures.count(len(calls), 'shell or MCP call')} may have changed more ({where})"
    if changes.missing_agents:
        names = changes.files_of_missing_agents
        files = f" ({short_list(names)})" if names else ""
        more += f"; {missing_journals(changes.missing_agents)}, so those edits{files} are not listed"
    return f"Write and Edit only{more}"


def missing_journals(agent_ids: Sequence[str]) -> str:
    return f"the journal of {short_list(agent_ids)} is missing or unreadable"


def short_list(names: Sequence[str]) -> str:
    return ", ".join([*names[:_NAMES_LISTED], "…"] if names[_NAMES_LISTED:] else names)


def hunk_passage(
    path: str, hunk: Sequence[LineEdit], old: list[bytes], new: list[bytes], credits: Sequence[str] = ()
) -> Passage:
    """Render one hunk. A CR is shown only if some lines have one and others do not."""
    body = b"".join(hunk_lines(hunk, old, new))
    if body.count(b"\r\n") >= body.count(b"\n") - body.count(b"\n\\ "):
        body = body.replace(b"\r\n", b"\n")
    heading = f"{hunk_range(hunk)} " + "\n@@ ".join(" ".join(each.split()) for each in credits)
    return Passage("diff", f"{heading.rstrip()}\n{body.decode(errors='replace')}", path)
