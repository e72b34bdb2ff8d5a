"""The content of an exported page, shared by HTML and Markdown. It is generated while it is written."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from transcript.files.changes import Changes
from transcript.history.nodes import Call, Marker, Reply, Steer, Step, Turn
from transcript.history.outline import Entry
from transcript.history.unmetered import total_unmetered, unmetered_in_turn
from transcript.usage import total_usage
from vis.disk.locate import MAIN
from vis.disk.media import read_media
from vis.entries import conversation as conversations
from vis.entries.call_runs import CallRun
from vis.entries.conversation import TurnEnd, conversation, part_blocks, part_row
from vis.entries.entry_details import entry_body
from vis.entries.entry_rows import entry_row, turn_row
from vis.entries.file_changes import coverage
from vis.entries.file_list import FileList
from vis.entries.media import media_in
from vis.entries.pauses import Pause
from vis.entries.renderers import input_renderer
from vis.entries.status import task_of
from vis.entries.totals import total_remarks
from vis.features.export.pages.review import review_sections
from vis.features.export.selection import Selection, Thread, asker_of
from vis.features.files.diff_blocks import change_blocks
from vis.features.masking.privacy import Privacy, Progress
from vis.features.problems.finder import SessionProblems
from vis.features.problems.model import Problem
from vis.features.review.sections import ReviewLine
from vis.kit.shell import shell_word
from vis.render import figures
from vis.render.blocks import Block, Drawing, Heading, Passage, note
from vis.render.row import BRANCH, LIVE, NAME, WARN, Row, Span, level_style, muted, state_mark
from vis.session.file_history import changes_of
from vis.session.scene import Scene
from vis.session.spending.costs import session_unmetered, session_usage
from vis.session.undone import is_undone

MAX_PASSAGE = 200_000
"""In characters. A page shows only the start and the end of a longer output."""
_OPEN_REVIEW_LINES = 5
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class PageAnchor(NamedTuple):
    name: str


class PageLink(NamedTuple):
    row: Row
    anchor: str


class PageImage(NamedTuple):
    media_type: str
    data: bytes


class PageGroup(NamedTuple):
    kind: Literal["review", "agent", "turn", "prompt", "reply", "aside", "files", "fold", "undone"]
    heading: Row | None
    parts: "Iterable[Part]"
    anchor: str = ""


Part = Block | PageAnchor | PageLink | PageImage | PageGroup


class PageDocument:
    def __init__(
        self, selection: Selection, remarks: list[str], progress: Progress, *, privacy: Privacy
    ) -> None:
        self.title = selection.title
        self.remarks = remarks
        self._selection = selection
        self._progress = progress
        self._images = privacy.images
        self._finder = SessionProblems(selection.session)
        self._review = [] if privacy.no_text else review_sections(selection, self._finder)
        self._anchors: dict[Turn, str] = {}
        self._placed: set[str] = set()
        self._steps_to_anchor: list[Step] = []
        self._done = 0
        taken: set[str] = set()
        for scene, turn in selection.every_turn():
            name = f"{'' if scene.agent_id == MAIN else f'{scene.agent_id}-'}{scene.view.name(turn)}"
            self._anchors[turn] = name if name not in taken else f"line{turn.line}-{name}"
            taken.add(name)

    @property
    def facts(self) -> list[str]:
        selection = self._selection
        session, turns = selection.now.session, selection.threads[MAIN].turns
        spent = total_usage(
            usage
            for scene, turn in selection.every_turn()
            for usage in (scene.view.turn_usage(turn), scene.view.turn_overhead(turn))
        )
        unmetered = total_unmetered(
            unmetered_in_turn(scene.view, turn) for scene, turn in selection.every_turn()
        )
        if selection.scope.is_whole:
            spent, unmetered = session_usage(selection.now), session_unmetered(selection.now)
        facts = [
            session.state.cwd or "",
            figures.clock(turns[0].time, date=True) if turns else "",
            selection.main.view.model,
            "" if selection.scope.is_whole else f"part of branch {selection.main.view.branch.name}",
            figures.count(len(turns), "turn"),
            figures.count(len(selection.threads) - 1, "subagent") if len(selection.threads) > 1 else "",
            f"{figures.spent(spent)} tokens",
            *total_remarks(spent, unmetered),
            session.id,
        ]
        return list(filter(None, facts))

    def contents(self) -> Iterator[PageLink]:
        if self._review:
            yield PageLink(Row(["Review"]), "review")
        for agent_id, thread in self._selection.threads.items():
            if agent_id != MAIN:
                yield PageLink(_agent_row(thread.scene), f"agent-{agent_id}")
            for turn in thread.turns if agent_id == MAIN else ():
                yield PageLink(Row(turn_row(thread.scene, turn).left), self._anchors[turn])

    def parts(self) -> Iterator[Part]:
        if self._review:
            yield PageGroup("review", Row([("Review", "bold")]), self._review_parts(), "review")
        yield from self._problems()
        for agent_id, thread in self._selection.threads.items():
            if agent_id == MAIN:
                yield from self._thread(thread)
            else:
                yield PageGroup("agent", _agent_row(thread.scene), self._thread(thread), f"agent-{agent_id}")

    def _review_parts(self) -> Iterator[Part]:
        for title, items in self._review:
            yield from [Heading(title)] if title else []
            yield from self._review_lines(items[:_OPEN_REVIEW_LINES])
            if rest := items[_OPEN_REVIEW_LINES:]:
                yield PageGroup("fold", Row([muted(f"{len(rest):,} more")]), self._review_lines(rest))

    def _review_lines(self, items: Sequence[ReviewLine]) -> Iterator[Part]:
        copy_folder = self._selection.session.files.directory
        for item in items:
            scene = self._selection.now.peer(item.agent_id)
            anchor = self._anchor_at(scene, item.line) if scene and item.line else ""
            yield PageLink(item.row, anchor) if anchor else item.row
            if item.whole:
                yield note(item.whole.replace(copy_folder, "."))

    def _problems(self) -> Iterator[Part]:
        now = self._selection.now
        found = (each for each in self._finder.at(now) if each.severity != "info")
        rows = [self._problem(each) for each in found if self._selection.holds(each.agent_id, each.line)]
        if rows:
            yield PageGroup(
                "fold", Row([(f"⚠ {figures.count(len(rows), 'problem')}", WARN)]), rows, "problems"
            )

    def _problem(self, problem: Problem) -> Part:
        message, root = problem.message, self._selection.session.files.root
        if (opens := problem.finding.opens) and Path(opens).is_relative_to(root):
            # The copy is soon gone, and the temporary folder may lie in the user's home.
            message = message.replace(shell_word(opens), Path(opens).relative_to(root).as_posix())
        words: list[Span] = [(f"{problem.severity} ", level_style(problem.severity)), message]
        scene = self._selection.now.peer(problem.agent_id)
        anchor = self._anchor_at(scene, problem.line) if scene and problem.line else ""
        return PageLink(Row(words, [muted(anchor)]), anchor) if anchor else Row(words)

    def _anchor_at(self, scene: Scene, line: int) -> str:
        """The anchor for a line, or an empty string if no turn of this page holds it."""
        turn, step = scene.tree.turn_at(line), scene.tree.step_at(line)
        if turn is None or turn not in self._anchors:
            return ""
        is_in_step = step and step.turn is turn and not (turn.ending and turn.ending.line < line)
        return f"{self._anchors[turn]}.{step.ordinal}" if step and is_in_step else self._anchors[turn]

    def _thread(self, thread: Thread) -> Iterator[Part]:
        scene = thread.scene
        for item in thread.items:
            parts = list(conversation(scene.view, [item]))
            if parts and isinstance(parts[0], Pause):
                pause = parts.pop(0)
                if item not in self._selection.undone:  # its turns are on the page, each with its own pause
                    yield from self._part(scene, pause)
            if isinstance(item, Turn):
                anchor = "" if item is thread.cut_turn else self._anchors[item]
                yield PageGroup("turn", part_row(scene, item), self._turn(scene, item, parts), anchor)
            elif isinstance(item, Marker) and item in self._selection.undone:
                yield PageGroup("undone", entry_row(scene, item), self._thread(self._selection.undone[item]))
            else:
                yield from self._part(scene, item)

    def _turn(self, scene: Scene, turn: Turn, parts: list[conversations.Part]) -> Iterator[Part]:
        self._done += 1
        self._progress("writing", min(self._done / len(self._anchors), 1))
        self._steps_to_anchor = scene.view.steps(turn)[::-1]
        yield from self._asked_by(scene, turn)
        for part in parts:
            yield from self._part(scene, part)
        yield from self._step_anchors(scene.view.at)
        listed = FileList(scene, changes := changes_of(scene, [turn]))
        if changes.left_changed or listed.shell_files:
            yield PageGroup("files", None, _changed_files(scene, changes, listed))

    def _step_anchors(self, line: int) -> Iterator[PageAnchor]:
        """Anchors for the steps begun by this line, each once even if an undo shows its turn twice."""
        while self._steps_to_anchor and self._steps_to_anchor[-1].line <= line:
            step = self._steps_to_anchor.pop()
            if (name := f"{self._anchors[step.turn]}.{step.ordinal}") not in self._placed:
                self._placed.add(name)
                yield PageAnchor(name)

    def _part(self, scene: Scene, part: conversations.Part) -> Iterator[Part]:
        row, blocks = part_row(scene, part), part_blocks(scene, part)
        if isinstance(part, CallRun):
            yield from self._step_anchors(part.entries[0].line)
            yield PageGroup("fold", row, self._entries(scene, part.entries))
        elif isinstance(part, Pause | TurnEnd):
            yield from filter(None, [row])
        elif isinstance(part, Turn | Steer | Reply):
            yield from self._step_anchors(part.line)
            yield PageGroup(
                "reply" if isinstance(part, Reply) else "prompt", None, self._message(scene, part, blocks)
            )
        else:
            yield from self._entries(scene, [part], blocks)

    def _message(self, scene: Scene, part: Turn | Steer | Reply, blocks: list[Block]) -> Iterator[Part]:
        if not isinstance(part, Reply) and (tag := input_renderer(part.origin).tag):
            yield PageGroup("fold", Row([muted(f"{tag} "), part.label]), self._body(scene, part))
            return
        yield from (block for block in blocks if not isinstance(block, Drawing))
        yield from _pictures(scene, part) if self._images else ()

    def _entries(self, scene: Scene, entries: Sequence[Entry], shown: Sequence[Block] = ()) -> Iterator[Part]:
        """A folded row for each entry, followed by the blocks that are always `shown`."""
        for entry in entries:
            yield from self._step_anchors(entry.line)
            row, body = entry_row(scene, entry)._replace(indent=0), list(self._body(scene, entry))
            yield PageGroup("fold", row, body) if body else row
            if shown:
                yield PageGroup("aside", None, shown)
            if isinstance(entry, Call):
                yield from self._subagents(scene, entry)

    def _body(self, scene: Scene, entry: Entry) -> Iterator[Part]:
        for block in entry_body(scene, entry):
            if isinstance(block, Passage) and block.kind != "markdown" and len(block.text) > MAX_PASSAGE:
                half = MAX_PASSAGE // 2
                yield block._replace(text=block.text[:half])
                yield note(
                    f"{len(block.text) - MAX_PASSAGE:,} characters are left out here. A zip has them all."
                )
                yield block._replace(text=block.text[-half:], first_line=None)
            elif not isinstance(block, Drawing):
                yield block
        if self._images:
            yield from _pictures(scene, entry)

    def _subagents(self, scene: Scene, call: Call) -> Iterator[PageLink]:
        for agent_id in scene.view.call_agents(call):
            if thread := self._selection.threads.get(agent_id):
                askers = ((turn, asker_of(thread.scene, turn.line)) for turn in thread.turns)
                anchors = (self._anchors[turn] for turn, asker in askers if asker and asker.line == call.line)
                row = Row([("↓ ", NAME), *_agent_row(thread.scene).left])
                yield PageLink(row, next(anchors, f"agent-{agent_id}"))

    def _asked_by(self, scene: Scene, turn: Turn) -> Iterator[PageLink]:
        if (asker := asker_of(scene, turn.line)) and (anchor := self._anchor_at(*asker)):
            undone = is_undone(self._selection.main, asker.scene.agent_id, asker.line)
            yield PageLink(
                Row([muted(f"↑ asked at {anchor}"), (", since undone" if undone else "", BRANCH)]), anchor
            )


def _changed_files(scene: Scene, changes: Changes, listed: FileList) -> Iterator[Part]:
    """The diffs, without the reason why one is not exact: a mask also changes a file's hash."""
    yield Heading(f"Files changed ({coverage(changes)})")
    for change in changes.left_changed:
        yield PageGroup("fold", listed.row(change), change_blocks(scene, change)[1:])
    yield from (each.row for each in listed.shell_files)


def _agent_row(scene: Scene) -> Row:
    info, turn = scene.session.state.agents[scene.agent_id], scene.view.last_turn
    name: list[Span] = [(f" {scene.agent_id} ", LIVE), (f"{info.profile} " if info.profile else "", NAME)]
    return Row([state_mark(scene.view.turn_state(turn) if turn else ""), *name, task_of(scene)])


def _pictures(scene: Scene, entry: Entry) -> Iterator[PageImage]:
    if isinstance(entry, Call):
        content = scene.bodies.result(entry.result_line).content
    elif isinstance(entry, Turn | Steer):
        content = scene.bodies.input(entry.input_line if isinstance(entry, Turn) else entry.line).content
    else:
        return
    for _, media in media_in(scene, content):
        if media.is_at_hand and media.media_type in _PICTURE_TYPES:
            try:
                yield PageImage(media.media_type, read_media(scene.session.files, media))
            except (OSError, ValueError):
                continue  # its caption has said why
