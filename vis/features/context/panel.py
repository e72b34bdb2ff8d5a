"""The Context panel: what the model saw at the selected step, and what a compaction did to it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from transcript.context.compaction_records import last_applied
from transcript.context.contents import sent_text
from transcript.context.conversation import StoredMessage
from transcript.context.model_context import ContextFold
from transcript.context.preamble import Tools
from transcript.history.positions import line_after
from vis.disk.errors import SessionError
from vis.features.context.heading import ContextHeading, compaction_heading, context_heading
from vis.features.context.message_rows import Part, is_same_part, numbered_parts, part_detail, part_row
from vis.features.context.shares import ContextTarget, outcome, sized_context, target_at, view_at
from vis.kit.panel import Panel, PanelKeys, Place, Reaction, Select
from vis.render import figures
from vis.render.blocks import Detail, note
from vis.render.keys import Key
from vis.render.row import BAD, BRANCH, GOOD, LIVE, Row, muted
from vis.session.scene import Scene


class MessageChange(NamedTuple):
    name: str
    glyph: str
    style: str
    meaning: str


_CHANGES = (
    MessageChange("added", "+", BRANCH, "What the model got in place of the dropped messages."),
    MessageChange("kept", "=", GOOD, "What the model could still see after the compaction."),
    MessageChange("dropped", "-", BAD, "The model no longer sees these. It has only the summary."),
)
_RESET_CURSOR = Select("wherever the cursor would start")


class ChangeTotal(NamedTuple):
    messages: int
    tokens: int


class ContextRow(NamedTuple):
    part: Part | ChangeTotal
    total: int
    """The total of tokens that the part's share refers to."""
    change: MessageChange | None = None
    position: str | None = None
    has_match: bool = False


class ContextRows(list[ContextRow]):
    """The panel's rows, together with their heading."""

    def __init__(self, rows: Iterable[ContextRow], heading: ContextHeading) -> None:
        super().__init__(rows)
        self.heading = heading


class ContextSearch(NamedTuple):
    text: str
    is_in: Callable[[str], bool]
    """Runs on another thread. It may raise SessionError."""


class Context(Panel[ContextRow]):
    slow = True
    follows = True
    shares_cursor = False

    _fold: ContextFold | None = None
    _largest_first = False
    _toggled = False
    """Shows the last compaction instead of the context, or at a compaction the context after it."""
    _search: ContextSearch | None = None
    _made: Sequence[ContextRow] = ()
    _search_result = ""

    @property
    def keys(self) -> PanelKeys[ContextRow]:
        return (
            Key("context_order", "L", "largest first", self.toggle_order),
            Key("context_compaction", "c", "compaction", self.toggle_compaction),
        )

    def arrive(self, scene: Scene, line: int | None) -> None:
        super().arrive(scene, line)
        self._toggled = False

    @property
    def has_search(self) -> bool:
        return self._search is not None

    def search(self, search: ContextSearch | None) -> Reaction:
        """Mark the parts that have a text, in each context that is shown from now on."""
        self._search, self._search_result = search, "searching…"
        return _RESET_CURSOR if search else None

    def step_to_match(self, row: ContextRow | None, direction: int) -> Reaction:
        rows = self._made
        here = next((index for index, each in enumerate(rows) if each is row), 0)
        others = ((here + direction * distance) % len(rows) for distance in range(1, len(rows) + 1))
        return next((Select(index) for index in others if rows[index].has_match), self._search_result)

    def offers(self, scene: Scene, row: ContextRow | None, key_id: str) -> bool:
        return key_id != "context_compaction" or bool(last_applied(self._target(scene).view))

    def rows(self, scene: Scene) -> Sequence[ContextRow]:
        rows = self._unmarked_rows(scene)
        if search := self._search:
            try:
                rows[:] = [row._replace(has_match=search.is_in(_text_of(row))) for row in rows]
                found = sum(row.has_match for row in rows)
                self._search_result = f"in {figures.count(found, 'part')}" if found else "not in this context"
            except SessionError as error:
                self._search_result = str(error)
        self._made = rows
        return rows

    def _unmarked_rows(self, scene: Scene) -> ContextRows:
        if self._fold is None or self._fold.bodies is not scene.bodies:
            self._fold = ContextFold(scene.bodies)
        target = self._target(scene)
        if bool(target.compaction_line) != self._toggled and (line := last_applied(target.view)):
            return self._comparison(scene, self._fold, line)
        context = sized_context(self._fold, target, scene.view)
        heading = context_heading(scene, target, context)
        rows = [ContextRow(part, heading.total, None, position) for part, position in numbered_parts(context)]
        return ContextRows(self._ordered(rows), heading)

    def draw(self, scene: Scene, row: ContextRow, width: int) -> Row:
        drawn = self._draw_part(scene, row)
        mark = ("» " if row.has_match else "  ", f"bold {LIVE}")
        return drawn._replace(left=[mark, *drawn.left]) if self._search else drawn

    def _draw_part(self, scene: Scene, row: ContextRow) -> Row:
        part, change = row.part, row.change
        if isinstance(part, ChangeTotal):
            assert change
            size = f"  {figures.count(part.messages, 'message')}, {figures.tokens(part.tokens)} tokens"
            return Row([(change.name, f"bold {change.style}"), muted(size)])
        drawn = part_row(scene, part, row.total, row.position)
        return drawn._replace(left=[(f"{change.glyph} ", change.style), *drawn.left]) if change else drawn

    def detail(self, scene: Scene, row: ContextRow) -> Detail | None:
        if not isinstance(row.part, ChangeTotal):
            return part_detail(scene, row.part)
        assert row.change
        return Detail(row.change.name, [note(row.change.meaning, "")])

    def title(self, scene: Scene) -> str:
        search = f"“{self._search.text}” {self._search_result}" if self._search else ""
        return " · ".join(filter(None, ["largest first" if self._largest_first else "", search]))

    def banner(self, scene: Scene, rows: Sequence[ContextRow], width: int) -> Sequence[Row]:
        rule = Row([muted("─" * (width - 13)), muted(" tokens share")])
        return [*rows.heading.rows(width), rule] if isinstance(rows, ContextRows) else ()

    def place(self, scene: Scene, row: ContextRow) -> Place | None:
        return Place(scene.agent_id, row.part.line) if isinstance(row.part, StoredMessage) else None

    def raw_lines(self, scene: Scene, row: ContextRow) -> Sequence[int]:
        part = row.part
        if isinstance(part, ChangeTotal) or not part.line:
            return []
        is_reply = isinstance(part, StoredMessage) and part.role == "assistant"
        step = scene.tree.step_at(part.line) if is_reply else None
        frames = scene.view.frames(step) if step and step.line == part.line else []
        return sorted({part.line, *(frame.line for frame in frames if frame.line > part.line)})

    def locate(self, scene: Scene, rows: Sequence[ContextRow]) -> int:
        """The first match, the summary of a compaction, the largest part, or the newest message."""
        if (match := next((index for index, row in enumerate(rows) if row.has_match), None)) is not None:
            return match
        return 1 if rows and rows[0].change else 0 if self._largest_first else len(rows) - 1

    def find_again(self, scene: Scene, rows: Sequence[ContextRow], row: object, index: int) -> int:
        if isinstance(row, int):
            return row
        if not isinstance(row, ContextRow):
            return self.locate(scene, rows)
        same = (place for place, each in enumerate(rows) if is_same_part(each.part, row.part))
        return next(same, min(index, len(rows) - 1))

    def toggle_order(self, scene: Scene, row: ContextRow | None) -> Reaction:
        self._largest_first = not self._largest_first
        return _RESET_CURSOR

    def toggle_compaction(self, scene: Scene, row: ContextRow | None) -> Reaction:
        if not last_applied(self._target(scene).view):
            return "This context has not been compacted."
        self._toggled = not self._toggled
        return _RESET_CURSOR

    def _target(self, scene: Scene) -> ContextTarget:
        """The context to show: of the selected line, or else of the scene's position."""
        view, line = scene.view, self.line
        if line is None and not scene.is_present and not view.between_turns:
            step = scene.tree.step_at(view.at)
            line = step.line if step and view.at <= line_after(scene.tree, step) else None
        return ContextTarget(view) if line is None else target_at(view, line)

    def _comparison(self, scene: Scene, fold: ContextFold, line: int) -> ContextRows:
        target = ContextTarget(view_at(scene.view, line), compaction_line=line)
        before = sized_context(fold, ContextTarget(view_at(scene.view, line - 1)), scene.view)
        after = sized_context(fold, target, scene.view)
        heading, rows = compaction_heading(scene, target, before, after), []
        for change, messages in zip(_CHANGES, outcome(before, after, line), strict=True):
            section = ChangeTotal(len(messages), sum(stored.tokens for stored in messages))
            rows.append(ContextRow(section, heading.total, change))
            rows += self._ordered([ContextRow(stored, heading.total, change) for stored in messages])
        return ContextRows(rows, heading)

    def _ordered(self, rows: list[ContextRow]) -> list[ContextRow]:
        return sorted(rows, key=lambda row: -row.part.tokens) if self._largest_first else rows


def _text_of(row: ContextRow) -> str:
    if isinstance(row.part, Tools):
        return "\n".join(map(sent_text, row.part.declared))
    return "" if isinstance(row.part, ChangeTotal) else sent_text(row.part)
