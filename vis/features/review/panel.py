"""The Review panel: the evidence about the session, a turn or a range, worst first."""

from collections.abc import Sequence
from functools import partial
from textwrap import wrap

from transcript.files.roster import LineRange, lines_of_turns
from transcript.history.nodes import Call, calls_of
from vis.disk.locate import MAIN
from vis.entries.entry_details import entry_detail
from vis.features.files.diff_blocks import change_blocks
from vis.features.files.scopes import turn_range
from vis.features.problems.finder import problems_of
from vis.features.revert.targets import Choices, OffersRevert, RevertTarget
from vis.features.review import sections
from vis.features.review.model import Review
from vis.features.review.sections import ReviewLine
from vis.kit.panel import Ask, Choose, Panel, PanelKeys, Place, Reaction, session_version
from vis.render.blocks import Block, Detail, Passage, note
from vis.render.keys import Key
from vis.render.row import WARN, LineCounts, Row, muted, row_text
from vis.render.table import with_lines_column
from vis.session.file_history import changes_in, journal_of
from vis.session.scene import Scene

_SESSION = "the whole session"
_SELECTED_TURN = "the selected turn"
_TEXT_WIDTH = 71
"""Wrapped text fits a screen of 80 columns."""
_MOST_LINES = 8


class ReviewPanel(Panel[ReviewLine], OffersRevert):
    slow = True
    shares_cursor = False
    detail_position = "below"

    def __init__(self) -> None:
        super().__init__()
        self._scope = _SESSION
        """One of the two names, or turns as for `--turn`."""
        self._review: Review | None = None
        self._title = ""
        self._verdict = ""
        """Set only if there is nothing to report."""
        self._returns_to: ReviewLine | None = None

    @property
    def keys(self) -> PanelKeys[ReviewLine]:
        return (Key("filter", "F", "which turns", self.choose_scope),)

    def version(self, scene: Scene) -> object:
        return session_version(scene)

    def rows(self, scene: Scene) -> Sequence[ReviewLine]:
        main, session = scene.peer(MAIN), scene.session
        if main is None or session.loaded_count < len(session.agents) or not main.view.last_turn:
            self._review, self._title = None, ""
            return []
        lines, title = self._lines(scene, main)
        review = Review(main, lines, problems_of(session), self.home)
        rows = sections.overview(review)
        last_line = sections.files_sentence(review)
        self._review, self._title, self._verdict = review, title, ""
        if sections.is_calm(review):
            self._verdict = f"Nothing to report. {last_line}"
            return rows
        files = sections.files(review)
        for section in filter(lambda each: each.items, (*sections.concerns(review), files)):
            heading = Row([(section.title, "bold")], [muted("lines" if section is files else "")])
            rows.append(ReviewLine(heading, section.items[0].agent_id, section.items[0].line))
            rows += (each for item in section.items for each in _with_whole_text(item))
        return [*rows, *(ReviewLine(Row([muted(line)])) for line in wrap(last_line, _TEXT_WIDTH + 4))]

    def banner(self, scene: Scene, rows: Sequence[ReviewLine], width: int) -> Sequence[Row]:
        return [Row([line]) for line in wrap(self._verdict, max(width, 20))] if rows else []

    def title(self, scene: Scene) -> str:
        return self._title

    def empty(self, scene: Scene) -> str:
        is_read = scene.session.loaded_count == len(scene.session.agents)
        return "No turn to review." if is_read else "The session is still being read."

    def draw(self, scene: Scene, row: ReviewLine, width: int) -> Row:
        has_counts = any(isinstance(each, LineCounts) for each in row.row.right)
        return with_lines_column(row.row, width) if has_counts else row.row

    def detail(self, scene: Scene, row: ReviewLine) -> Detail | None:
        if not (review := self._review) or not (row.line or row.whole):
            return None
        call, owner = _call_at(scene, row), scene.peer(row.agent_id)
        lead: list[Block] = [note(row.whole, WARN), Row([])] if row.whole else []
        change = next((each for each, _ in review.files if each.path == row.path), None)
        if change and not (call and call.name == "Bash"):
            return Detail(change.path, change_blocks(scene, change))
        if call and owner:
            detail = entry_detail(owner, call)
            is_repeat = row.whole.startswith(call.label)
            return detail if is_repeat else detail._replace(blocks=[*lead, *detail.blocks])
        if lead or not review.reply or review.scene.tree.todos.at(review.lines[1]).line == row.line > 0:
            return Detail("review", lead or [note(row_text(Row(row.row.left)), "")])
        return Detail("last reply", [Passage("markdown", review.reply)], copy=review.reply)

    def place(self, scene: Scene, row: ReviewLine) -> Place | None:
        return Place(row.agent_id, row.line) if row.line else None

    def enter(self, scene: Scene, row: ReviewLine) -> Reaction:
        self._returns_to = row
        return super().enter(scene, row)

    def locate(self, scene: Scene, rows: Sequence[ReviewLine]) -> int:
        row, self._returns_to = self._returns_to, None
        return self.find_again(scene, rows, row, 0) if row else 0

    def choose_scope(self, scene: Scene, row: ReviewLine | None) -> Reaction:
        def choose_range(text: str) -> None:
            turn_range(scene.peer(MAIN) or scene, text.strip())  # refuses a bad range at once
            self._scope = text.strip()

        named = [(name, partial(setattr, self, "_scope", name)) for name in (_SESSION, _SELECTED_TURN)]
        return Choose(
            "review", [*named, ("a range of turns", lambda: Ask("Turns, such as 3..5", choose_range))]
        )

    def revert_choices(self, main: Scene, row: object) -> Choices:
        if not (review := self._review) or not (paths := [each.path for each, _ in review.files]):
            return {}

        def target(name: str, *only: str) -> RevertTarget:
            return RevertTarget(f"{name} ({self._title})", changes_in(main, [review.lines], MAIN), only)

        choices: Choices = {}
        if isinstance(row, ReviewLine) and row.path in paths:
            choices[f"this file: {row.path}"] = partial(target, row.path, row.path)
        if paths[1:] or not choices:
            choices[f"all edits of {self._title}"] = partial(target, "all files")
        return choices

    def _lines(self, scene: Scene, main: Scene) -> tuple[LineRange | None, str]:
        if self._scope == _SESSION:
            return None, _SESSION
        if self._scope != _SELECTED_TURN:
            return turn_range(main.now, self._scope), f"turns {self._scope}"
        selected = main.tree.turn_at(self.line) if self.line and scene.agent_id == MAIN else None
        turn = selected or main.view.last_turn
        assert turn
        return lines_of_turns(journal_of(main), turn), f"turn {main.view.name(turn)}"


def _with_whole_text(item: ReviewLine) -> list[ReviewLine]:
    """An item's row, and its text under it. The detail pane has the rest of a very long text."""
    lines = wrap(
        item.whole[: _TEXT_WIDTH * _MOST_LINES * 2], _TEXT_WIDTH, max_lines=_MOST_LINES, placeholder=" …"
    )
    rows = [item.row._replace(indent=2), *(Row([line], indent=4) for line in lines)]
    return [item._replace(row=row) for row in rows]


def _call_at(scene: Scene, item: ReviewLine) -> Call | None:
    owner = scene.peer(item.agent_id)
    turn = owner.tree.turn_at(item.line) if owner and item.line else None
    calls = calls_of([turn] if turn else [])
    return next((each for each in calls if item.line in (each.line, each.result_line)), None)
