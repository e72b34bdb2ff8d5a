"""How a changed file reads: its row, its diff with the prompt behind each hunk, and how sure that is."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from transcript.files.changes import Changes, Counts, FileChange, call_contents, call_counts
from transcript.files.events import AgentJournal, FileCall, Moment
from transcript.files.history import FileHistory
from transcript.files.names import is_outside
from transcript.files.operations import BOM, as_lf, read_operation, split_lines
from transcript.files.patch import hunk_lines, hunk_range, hunks
from transcript.files.proof import Doubt
from transcript.files.versions import Author
from transcript.history.nodes import DELEGATING_TOOLS, WRITING_TOOLS, Call, Turn, calls_of
from transcript.history.undos import is_left_behind
from transcript.line_edits import LineEdit, line_edits
from vis.render import figures
from vis.render.blocks import Block, Heading, Passage, note
from vis.render.diffs import diff_lines
from vis.render.row import BAD, GOOD, MUTED, WARN, Row, Span, muted, shortened
from vis.session.file_history import changes_of, file_history, journal_of
from vis.session.scene import Scene

DOUBTS: dict[Doubt, str] = {
    "unwatched": "a shell command, another agent or you, between turns, may have written to it",
    "changed_outside": "something other than Write and Edit changed it",
    "no_hash": "this release of Kimi Code records no hashes of files",
    "no_bytes": "its backup is gone or altered, and the calls do not give its whole content",
    "binary": "it is not UTF-8 text",
    "oversize": "it is over 4 MiB, so Kimi Code took no hash of it",
}
UNEXPLAINED = {"outside": "changed with no call to explain it", "unknown": "changed, by whom is not known"}
_STATUS_MARKS = {
    "added": ("A", GOOD),
    "modified": ("M", WARN),
    "deleted": ("D", BAD),
    "unchanged": ("=", MUTED),
}
_CALLS_SHOWN = 200
_NAME_WIDTH = 20
_ROOM_FOR_A_NAME = 90
_TURNS_NAMED = 4
_NAMES_LISTED = 8


class Origin(NamedTuple):
    """A call, and the main turn that it belongs to."""

    agent_id: str
    call: Call
    turn: Turn
    ordinal: int
    undone: bool
    """By now, whatever the position."""

    @property
    def where(self) -> str:
        """Such as `t4 agent-0`."""
        return f"t{self.ordinal}" + ("" if self.call.step.turn is self.turn else f" {self.agent_id}")

    @property
    def text(self) -> str:
        return f"{self.where}{' (undone)' * self.undone}: {self.turn.label}"


def origin_of(scene: Scene, journal: AgentJournal, call: Call) -> Origin:
    history = file_history(scene)
    main = history.roster.main
    line = history.roster.main_line(journal, call.line)
    turn = history.main_period(main, line).turn
    return Origin(journal.agent_id, call, turn, main.view.ordinal(turn), is_left_behind(main.view, line))


def moment_name(history: FileHistory, moment: Moment) -> str:
    period = history.period(moment[0])
    turn = history.roster.main.view.name(period.turn)
    return (
        f"the end of {turn}"
        if moment == period.end
        else f"line {moment[3]:.0f} of {moment[2] or 'main'}, in {turn}"
    )


def counts_span(counts: Iterable[Counts]) -> tuple[str, str]:
    """Their sum, with `~` if any is not exact."""
    each = [*counts]
    added, removed = sum(one.added for one in each), sum(one.removed for one in each)
    return (
        f"{'~' * (not all(one.exact for one in each))}+{added:,} -{removed:,}",
        GOOD if added >= removed else BAD,
    )


def call_span(scene: Scene, call: Call) -> Span:
    """The `+3 -1` of a Write or an Edit. What an overwrite removed may not be known."""
    counts = call_counts(file_history(scene), journal_of(scene), call)
    return (
        (f"+{counts.added:,} -?", GOOD)
        if call.name == "Write" and not counts.exact
        else counts_span([counts])
    )


def turn_spans(scene: Scene, turn: Turn, width: int) -> list[Span]:
    """The files of a turn and its subagents, for its row."""
    if not any(
        call.name in WRITING_TOOLS or call.links or call.name in DELEGATING_TOOLS for call in calls_of([turn])
    ):
        return []
    if not (files := changes_of(scene, [turn], thorough=False).left_changed):
        return []
    has_room = len(files) == 1 and width >= _ROOM_FOR_A_NAME
    name = files[0].path.rpartition("/")[2] if has_room else figures.count(len(files), "file")
    counts, style = counts_span(each.counts for each in files)
    return [(f"{shortened(name, _NAME_WIDTH)} {counts}", style)]


def left_changed_spans(files: Sequence[FileChange]) -> list[Span]:
    return [(f"{figures.count(len(files), 'file')} left changed", WARN)] if files else []


def overwritten_blocks(scene: Scene, call: Call) -> list[Block]:
    """What a Write changed in a file that was there, where that is proved."""
    journal, history = journal_of(scene), file_history(scene)
    before, after = call_contents(history, journal, call) or (b"", b"")
    passages = diff_passages(call.label, before, after) if before and b"\0" not in before else []
    return [Heading("change"), *passages] if passages else []


def diff_passages(path: str, before: bytes, after: bytes) -> list[Block]:
    notes, old, new = _comparable_lines(before, after)
    return [*notes, *(hunk_passage(path, hunk, old, new) for hunk in hunks(line_edits(old, new)))]


def _comparable_lines(before: bytes, after: bytes) -> tuple[list[Block], list[bytes], list[bytes]]:
    """Say a change of line ends or of the BOM in words, and return both sides' lines without it."""
    old, new, said = split_lines(before), split_lines(after), []
    if old and new and before.startswith(BOM) != after.startswith(BOM):
        said.append(f"The BOM is {'added' if after.startswith(BOM) else 'removed'}.")
        old[0], new[0] = old[0].removeprefix(BOM), new[0].removeprefix(BOM)
    old_ends, new_ends = _line_ends(before), _line_ends(after)
    if old_ends and new_ends and old_ends != new_ends:
        said.append(f"Line ends change from {old_ends} to {new_ends}; the diff leaves that out.")
        old, new = [*map(as_lf, old)], [*map(as_lf, new)]
    return [note(each, WARN) for each in said], old, new


def _line_ends(data: bytes) -> str:
    """Empty if there are none."""
    ends, pairs = data.count(b"\n"), data.count(b"\r\n")
    return "" if not ends else "LF" if not pairs else "CRLF" if pairs == ends else "mixed CRLF and LF"


def file_row(change: FileChange, indent: int = 0) -> Row:
    labels: list[Span] = [muted("outside")] if is_outside(change.path) else []
    if change.doubt in ("binary", "oversize"):
        labels.insert(0, (change.doubt, WARN))
    elif change.status != "unchanged":
        labels.insert(0, counts_span([change.counts]))
    return Row([_STATUS_MARKS.get(change.status, ("?", WARN)), " ", change.path], labels, indent)


def coverage(changes: Changes) -> str:
    """What a list of files leaves out."""
    calls = len(changes.unwatched_calls)
    more = f"; {figures.count(calls, 'shell or MCP call')} may have changed more" if calls else ""
    if changes.missing_agents:
        names = changes.files_of_missing_agents
        files = f" ({_listed(names)})" if names else ""
        more += f"; {missing_journals(changes.missing_agents)}, so those edits{files} are not listed"
    return f"Write and Edit only{more}"


def missing_journals(agent_ids: Sequence[str]) -> str:
    return f"the journal of {_listed(agent_ids)} is missing or unreadable"


def doubt_words(doubt: Doubt, missing_agents: Sequence[str]) -> str:
    """Why a content is not exact. A subagent without a journal may have used Write and Edit."""
    if missing_agents and doubt in ("unwatched", "changed_outside"):
        return f"{missing_journals(missing_agents)}, and that subagent may have written to it"
    return DOUBTS[doubt]


def _listed(names: Sequence[str]) -> str:
    return ", ".join([*names[:_NAMES_LISTED], "…"] if names[_NAMES_LISTED:] else names)


def certainty(change: FileChange) -> Block:
    if change.exact:
        return note("✓ exact", GOOD)
    ends = [
        (name, state.doubt)
        for name, state in (("before", change.before), ("after", change.after))
        if state.doubt
    ]
    if len({doubt for _, doubt in ends}) == 1 < len(ends):
        return note(f"~ not exact: {doubt_words(change.doubt, change.missing_agents)}", WARN)
    return note(
        "~ not exact "
        + "; ".join(f"{name}: {doubt_words(doubt, change.missing_agents)}" for name, doubt in ends),
        WARN,
    )


def change_blocks(scene: Scene, change: FileChange) -> list[Block]:
    """The net diff, or the best guess at it, or else the calls. Each hunk is a `Passage` of unified diff."""
    blocks = [certainty(change)]
    if change.interposed:
        turns = dict.fromkeys(origin_of(scene, use.journal, use.call).where for use in change.interposed)
        blocks.append(note(f"includes what came in between from {_listed([*turns])}", WARN))
    if change.doubt in ("binary", "oversize"):
        return [*blocks, *_calls_blocks(scene, change)]
    before, after = change.guess
    if change.status == "unchanged":
        return [*blocks, note("It ended as it began."), *_calls_blocks(scene, change)]
    if before.data is None or after.data is None or (before.data == after.data and not change.exact):
        return [*blocks, *_calls_blocks(scene, change)]
    if b"\0" in before.data or b"\0" in after.data:
        return [*blocks, note("Binary content is not shown.")]
    if not change.exact:
        blocks.append(note("The best guess:"))
    authors, removers = change.blame.authors, change.blame.removers
    notes, old, new = _comparable_lines(before.data, after.data)
    blocks += notes
    for hunk in hunks(line_edits(old, new)):
        changed = [edit for edit in hunk if edit.kind == "changed"]
        by = [author for edit in changed for author in _authors(edit, authors, removers)]
        blocks.append(hunk_passage(change.path, hunk, old, new, _credits(scene, by)))
    return blocks if old or new else [*blocks, note("An empty file.")]


def hunk_passage(
    path: str, hunk: Sequence[LineEdit], old: list[bytes], new: list[bytes], credits: Sequence[str] = ()
) -> Passage:
    """A CR is shown only where lines differ in having one."""
    body = b"".join(hunk_lines(hunk, old, new))
    if body.count(b"\r\n") >= body.count(b"\n") - body.count(b"\n\\ "):
        body = body.replace(b"\r\n", b"\n")
    heading = f"{hunk_range(hunk)} " + "\n@@ ".join(" ".join(each.split()) for each in credits)
    return Passage("diff", f"{heading.rstrip()}\n{body.decode(errors='replace')}", path)


def call_passage(path: str, journal: AgentJournal, call: Call, about: str) -> Passage:
    """What one write gave, apart from the rest of the file."""
    operation = read_operation(journal.view, journal.bodies, call)
    if operation is None:
        return Passage(
            "diff", f"@@ {call.name} · {' '.join(about.split())} · its change is not recorded", path
        )
    texts = (operation.old.decode(), operation.new.decode())
    times = f" ×{operation.times}" if operation.times > 1 else ""
    heading = " ".join(["@@", operation.kind + times, "·", *about.split()])
    return Passage("diff", "\n".join([heading, *diff_lines(*texts)]), path)


def _calls_blocks(scene: Scene, change: FileChange) -> list[Block]:
    shown = change.calls[-_CALLS_SHOWN:]
    if not shown:
        return [note("No Write or Edit of it succeeded.")]
    heading = (
        "The calls:"
        if len(shown) == len(change.calls)
        else f"The last {len(shown)} of {len(change.calls):,} calls:"
    )
    return [
        note(heading),
        *(call_passage(change.path, *made, origin_of(scene, *made).text) for made in shown),
    ]


def _authors(edit: LineEdit, authors: list[Author], removers: dict[int, Author]) -> list[Author]:
    added = authors[edit.new_start : edit.new_stop]
    return added or [removers.get(index, "unknown") for index in range(edit.old_start, edit.old_stop)]


def _credits(scene: Scene, authors: list[Author]) -> list[str]:
    """The turns behind a hunk, each with its prompt."""
    uses = {each.call: each for each in authors if isinstance(each, FileCall)}.values()
    origins = (origin_of(scene, use.journal, use.call) for use in sorted(uses, key=lambda use: use.start))
    named = [*{each.where: each.text for each in origins}.values()]
    if len(named) > _TURNS_NAMED:
        named = [f"{len(named) - _TURNS_NAMED + 1} earlier turns", *named[1 - _TURNS_NAMED :]]
    return named + [words for by, words in UNEXPLAINED.items() if by in authors]
