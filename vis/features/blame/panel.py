"""The Blame panel: a file as it is now, with the session that wrote each line."""

from collections.abc import Sequence
from textwrap import wrap

from vis.features.blame.model import BlamedLine, FileBlame
from vis.features.blame.rows import NO_AUTHOR, AuthorColumn, author_blocks, shown_text, summary
from vis.features.files.file_rows import HighlightedLines
from vis.kit.panel import Open, Panel, PanelKeys, Place, Position, Reaction, Select
from vis.render.blocks import Detail
from vis.render.keys import Key
from vis.render.row import MUTED, WARN, Row
from vis.session.scene import Scene

_ROOM_FOR_DATES = 84


class BlameView:
    """A blame that is ready to be drawn. Make it off the UI thread."""

    def __init__(self, name: str, blame: FileBlame, troubles: list[str], first_cursor: int) -> None:
        self.first_cursor = first_cursor
        self.name, self.lines = name, blame.lines
        self.notes = [(f"As on disk: {summary(blame)}" if blame.writers else summary(blame), MUTED)]
        if troubles:
            more = f" (and {len(troubles) - 1:,} more)" if troubles[1:] else ""
            self.notes.append((troubles[0] + more, WARN))
        self.code = HighlightedLines([*map(shown_text, blame.lines)], name)
        self.wide_gutter = AuthorColumn(blame.lines, time_width=len("2027-01-02"))
        self.narrow_gutter = AuthorColumn(blame.lines, time_width=0)


class BlamePanel(Panel[BlamedLine]):
    shares_cursor = False

    def __init__(self) -> None:
        super().__init__()
        self._view: BlameView | None = None
        self._came_from: Position | None = None
        self._cursor = 0

    def show(self, view: BlameView, came_from: Position) -> None:
        self._view, self._cursor, self._came_from = view, view.first_cursor, came_from

    @property
    def keys(self) -> PanelKeys[BlamedLine]:
        return (
            Key("left", "h left", "back", lambda scene, row: self.step_out()),
            Key("next", "J", "next change", lambda scene, row: self._step(row, 1)),
            Key("previous", "K", "previous change", lambda scene, row: self._step(row, -1), in_footer=False),
        )

    def version(self, scene: Scene) -> object:
        return self._view

    def rows(self, scene: Scene) -> Sequence[BlamedLine]:
        return self._view.lines if self._view else []

    def title(self, scene: Scene) -> str:
        return f"{self._view.name} · all sessions" if self._view else ""

    def banner(self, scene: Scene, rows: Sequence[BlamedLine], width: int) -> Sequence[Row]:
        notes = self._view.notes if self._view else []
        return [Row([(line, style)]) for text, style in notes for line in wrap(text, max(width, 20))]

    def empty(self, scene: Scene) -> str:
        return "The file is empty." if self._view else "Select a file in Files, and press A."

    def draw(self, scene: Scene, row: BlamedLine, width: int) -> Row:
        assert self._view
        gutter = self._view.wide_gutter if width >= _ROOM_FOR_DATES else self._view.narrow_gutter
        return Row([*gutter.spans(row), *self._view.code.spans(row.number - 1)])

    def detail(self, scene: Scene, row: BlamedLine) -> Detail | None:
        where = "Enter goes there" if row.author else ""
        return Detail(f"line {row.number}", author_blocks(row.author), where, row.text)

    def place(self, scene: Scene, row: BlamedLine) -> Place | None:
        author = row.author
        is_here = author and author.session.id == scene.session.id
        return Place(author.origin.agent_id, author.use.call.line) if author and is_here else None

    def enter(self, scene: Scene, row: BlamedLine) -> Reaction:
        if not (author := row.author):
            return NO_AUTHOR
        self._cursor = row.number - 1
        place = Place(author.origin.agent_id, author.use.call.line)
        return self.place(scene, row) or Open(author.session.files.directory, then=lambda session: place)

    def locate(self, scene: Scene, rows: Sequence[BlamedLine]) -> int:
        return self._cursor

    def step_out(self) -> Reaction:
        return self._came_from

    def _step(self, row: BlamedLine | None, direction: int) -> Reaction:
        """Go to the start of the nearest run of lines that one call wrote."""
        lines = self._view.lines if self._view else []
        for at in (
            range(row.number - 1 + direction, len(lines) if direction > 0 else -1, direction) if row else ()
        ):
            if lines[at].author and (not at or lines[at].author is not lines[at - 1].author):
                return Select(lines[at])
        return "No more changes that way."
