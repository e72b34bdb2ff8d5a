"""The Context panel: what the model saw at the selected step, and what a compaction did to it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from transcript.context.compaction_records import last_applied
from transcript.context.conversation import StoredMessage
from transcript.context.model_context import ContextFold
from transcript.history.positions import line_after
from vis.features.context.heading import ContextHeading, compaction_heading, context_heading
from vis.features.context.message_rows import Part, numbered_parts, part_detail, part_row
from vis.features.context.shares import ContextTarget, outcome, target_at, view_at
from vis.kit.panel import Panel, PanelKeys, Place, Reaction, Select
from vis.render import figures
from vis.render.blocks import Detail, note
from vis.render.keys import Key
from vis.render.row import BAD, BRANCH, GOOD, Row, muted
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


class ContextRows(list[ContextRow]):
    """The panel's rows, together with their heading."""

    def __init__(self, rows: Iterable[ContextRow], heading: ContextHeading) -> None:
        super().__init__(rows)
        self.heading = heading


class Context(Panel[ContextRow]):
    slow = True
    follows = True
    shares_cursor = False

    _fold: ContextFold | None = None
    _largest_first = False
    _toggled = False
    """Shows the last compaction instead of the context, or at a compaction the context after it."""

    @property
    def keys(self) -> PanelKeys[ContextRow]:
        return (
            Key("context_order", "L", "largest first", self.toggle_order),
            Key("context_compaction", "c", "compaction", self.toggle_compaction),
        )

    def arrive(self, scene: Scene, line: int | None) -> None:
        super().arrive(scene, line)
        self._toggled = False

    def rows(self, scene: Scene) -> Sequence[ContextRow]:
        if self._fold is None or self._fold.bodies is not scene.bodies:
            self._fold = ContextFold(scene.bodies)
        target = self._target(scene)
        if bool(target.compaction_line) != self._toggled and (line := last_applied(target.view)):
            return self._comparison(scene, self._fold, line)
        context = self._fold.at(target.view)
        heading = context_heading(scene, target, context)
        rows = [ContextRow(part, heading.total, None, position) for part, position in numbered_parts(context)]
        return ContextRows(self._ordered(rows), heading)

    def draw(self, scene: Scene, row: ContextRow, width: int) -> Row:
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
        return "largest first" if self._largest_first else ""

    def banner(self, scene: Scene, rows: Sequence[ContextRow], width: int) -> Sequence[Row]:
        return [*rows.heading.rows(width), Row([muted("─" * width)])] if isinstance(rows, ContextRows) else ()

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
        """The summary of a compaction, the largest part, or the newest message."""
        return 1 if rows and rows[0].change else 0 if self._largest_first else len(rows) - 1

    def find_again(self, scene: Scene, rows: Sequence[ContextRow], row: object, index: int) -> int:
        if not isinstance(row, ContextRow):
            return self.locate(scene, rows)
        same = (place for place, each in enumerate(rows) if each.part is row.part)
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
        before, after = fold.at(view_at(scene.view, line - 1)), fold.at(target.view)
        heading, rows = compaction_heading(scene, target, before, after), []
        for change, messages in zip(_CHANGES, outcome(before, after, line), strict=True):
            section = ChangeTotal(len(messages), sum(stored.tokens for stored in messages))
            rows.append(ContextRow(section, heading.total, change))
            rows += self._ordered([ContextRow(stored, heading.total, change) for stored in messages])
        return ContextRows(rows, heading)

    def _ordered(self, rows: list[ContextRow]) -> list[ContextRow]:
        return sorted(rows, key=lambda row: -row.part.tokens) if self._largest_first else rows
