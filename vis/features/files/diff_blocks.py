"""The diff of a changed file, with the prompt behind each hunk and a note on whether it is exact."""

from collections.abc import Sequence

from transcript.files.changes import FileChange
from transcript.files.events import AgentJournal, FileCall
from transcript.files.operations import read_operation
from transcript.files.patch import hunks
from transcript.files.proof import Doubt
from transcript.files.versions import Author
from transcript.history.nodes import Call
from transcript.line_edits import LineEdit
from vis.entries.file_changes import hunk_passage, missing_journals, readable_diff, short_list
from vis.features.files.origins import origin_of
from vis.render.blocks import Block, Passage, note
from vis.render.diffs import diff_lines
from vis.render.row import GOOD, WARN
from vis.session.scene import Scene

DOUBTS: dict[Doubt, str] = {
    "unwatched": "a shell command, another agent or you, between turns, may have written to it",
    "changed_outside": "something other than Write and Edit changed it",
    "no_hash": "this release of Kimi Code records no hashes of files",
    "no_bytes": "its backup is gone or altered, and the calls do not give its whole content",
    "binary": "it is not UTF-8 text",
    "oversize": "it is over 4 MiB, so Kimi Code took no hash of it",
}
UNEXPLAINED = {"outside": "changed with no call to explain it", "unknown": "changed by an unknown author"}
_CALLS_SHOWN = 200
_TURNS_NAMED = 4


def doubt_words(doubt: Doubt, missing_agents: Sequence[str]) -> str:
    """Why a content is not exact. A subagent without a journal may have used Write and Edit."""
    if missing_agents and doubt in ("unwatched", "changed_outside"):
        return f"{missing_journals(missing_agents)}, and that subagent may have written to it"
    return DOUBTS[doubt]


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
    """Return the net diff, or else the best guess, or else the calls. Each hunk is a `Passage`."""
    blocks = [certainty(change)]
    if change.writes_in_between:
        turns = dict.fromkeys(
            origin_of(scene, use.journal, use.call).where for use in change.writes_in_between
        )
        blocks.append(note(f"also includes the changes made meanwhile by {short_list([*turns])}", WARN))
    if change.doubt in ("binary", "oversize"):
        return [*blocks, *_calls_blocks(scene, change)]
    before, after = change.guess
    if change.status == "unchanged":
        return [*blocks, note("The file is the same as before."), *_calls_blocks(scene, change)]
    if before.data is None or after.data is None or (before.data == after.data and not change.exact):
        return [*blocks, *_calls_blocks(scene, change)]
    if b"\0" in before.data or b"\0" in after.data:
        return [*blocks, note("Binary content is not shown.")]
    if not change.exact:
        blocks.append(note("The best guess:"))
    authors, removers = change.blame.authors, change.blame.removers
    notes, (old, new, edits) = readable_diff(before.data, after.data)
    blocks += notes
    for hunk in hunks(edits):
        changed = [edit for edit in hunk if edit.kind == "changed"]
        by = [author for edit in changed for author in _authors(edit, authors, removers)]
        blocks.append(hunk_passage(change.path, hunk, old, new, _credits(scene, by)))
    return blocks if old or new else [*blocks, note("An empty file.")]


def call_passage(path: str, journal: AgentJournal, call: Call, about: str) -> Passage:
    """Render the text of one write, without the rest of the file."""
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
        *(call_passage(change.path, *agent_call, origin_of(scene, *agent_call).text) for agent_call in shown),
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
