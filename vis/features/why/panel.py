"""The Why panel: the pieces of the selected call or reply, each with where the model first saw it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from transcript.context.model_context import ContextFold
from transcript.history.nodes import Reply, Step
from transcript.history.outline import step_of
from transcript.history.replies import reply_text, whole_frames
from vis.entries.entry_details import input_blocks
from vis.features.context.heading import approximation_rows
from vis.features.why.explanation import Explanation, Piece, Subject, explain, external_pieces, text_of_frame
from vis.features.why.origins import OriginFinder, Source
from vis.features.why.pieces import Shape, has_piece
from vis.features.why.places import place_words
from vis.features.why.rows import (
    ALL_EXTERNAL,
    heading_rows,
    is_invented,
    origin_span,
    passer_words,
)
from vis.features.why.subjects import subject_at
from vis.kit.panel import Panel, Place, Reaction
from vis.render.blocks import Block, Detail, Heading, Words, titled
from vis.render.keys import shown_key
from vis.render.row import WARN, Row, Span, muted, shortened
from vis.session.scene import Scene

_KEPT_EXPLANATIONS = 32
_PIECE_SHARE = 0.42
_WITH_LINES_FROM = 110


class PieceRow(NamedTuple):
    explanation: Explanation
    piece: Piece
    source: Source
    """The piece's origin, or something that passed it along."""

    @property
    def is_origin(self) -> bool:
        return self.source is self.piece.origin


class PieceRows(list[PieceRow]):
    def __init__(self, explanation: Explanation) -> None:
        super().__init__(
            PieceRow(explanation, piece, source)
            for piece in explanation.pieces
            for source in (piece.origin, *piece.via)
        )
        self.explanation = explanation


class Why(Panel[PieceRow]):
    """It explains the entry on the shared line, so going back to a position brings its explanation back."""

    slow = True
    shares_cursor = False

    def __init__(self) -> None:
        super().__init__()
        self.open_source: Callable[[Scene, PieceRow], Reaction] = self.place
        """What Enter does. `WhyKeys` sets it, because marking the piece needs the screen."""
        self._subject: Subject | None = None
        self._chosen: dict[tuple[str, int | None], Subject] = {}
        """By agent and line. An old journal has a whole step on one line."""
        self._left_at: dict[Subject | None, int] = {}
        self._fold_of = lru_cache(8)(ContextFold)
        self._made: dict[object, PieceRows] = {}

    def choose(self, agent_id: str, subject: Subject) -> None:
        self._chosen[agent_id, subject.line] = subject

    def remember_cursor(self, row: PieceRow) -> None:
        rows = enumerate(PieceRows(row.explanation))
        self._left_at[self._subject] = next(index for index, each in rows if each[1:] == row[1:])

    def arrive(self, scene: Scene, line: int | None) -> None:
        super().arrive(scene, line)
        self._subject = self._chosen.get((scene.agent_id, line)) or subject_at(scene, line or scene.view.at)

    def version(self, scene: Scene) -> object:
        step = self._subject and step_of(self._subject)
        return self._subject, step and len(scene.view.frames(step)), scene.session.loaded_count

    def rows(self, scene: Scene) -> Sequence[PieceRow]:
        subject, version = self._subject, self.version(scene)
        if subject is None:
            return []
        if version not in self._made:
            self._made = dict([*self._made.items()][-_KEPT_EXPLANATIONS:])
            self._made[version] = PieceRows(explain(scene, subject, OriginFinder(self._fold_of)))
        return self._made[version]

    def title(self, scene: Scene) -> str:
        return f"why · Enter goes to the source · {shown_key('why', 'w')} goes further back"

    def empty(self, scene: Scene) -> str:
        return "It has no text to follow." if self._subject else "There is no call or reply here."

    def banner(self, scene: Scene, rows: Sequence[PieceRow], width: int) -> Sequence[Row]:
        if not isinstance(rows, PieceRows):
            return ()
        warning = [Row([(ALL_EXTERNAL, WARN)])] if external_pieces(rows.explanation) else []
        doubts = approximation_rows(rows.explanation.approximate, width)
        return [*heading_rows(rows.explanation), *doubts, *warning, Row([muted("─" * width)])]

    def draw(self, scene: Scene, row: PieceRow, width: int) -> Row:
        explanation, piece, source = row
        column = min(max(cell_len(each.text) for each in explanation.pieces), int(width * _PIECE_SHARE))
        text = set_cell_size(_fitted(piece, column) if row.is_origin else "", column)
        words = origin_span(explanation, piece) if row.is_origin else muted(passer_words(source))
        where = place_words(scene, source.agent_id, source.line, with_line=width >= _WITH_LINES_FROM)
        return Row([(text, "bold"), "  ", words], [] if is_invented(explanation, piece) else [muted(where)])

    def detail(self, scene: Scene, row: PieceRow) -> Detail:
        explanation, piece, source = row
        origin, step = origin_span(explanation, piece, lead="first seen in "), explanation.step
        blocks: list[Block] = [Words([(piece.text, "bold")]), Words([origin])]
        if piece.excerpt:
            blocks.append(Words(list(_marked(piece.excerpt, piece.text))))
        if prompt := input_blocks(scene, step.turn.input_line):
            blocks += [Heading("prompt"), *prompt]
        for title, is_thinking in (("thinking", True), ("said", False)):
            blocks += titled(title, _said(scene, step, is_thinking=is_thinking), "markdown")
        return Detail("piece", blocks, place_words(scene, source.agent_id, source.line), copy=piece.text)

    def place(self, scene: Scene, row: PieceRow) -> Place:
        """In the model's own words, the place is the reply or call that has the piece."""
        source = row.source
        holder = scene.peer(source.agent_id) or scene
        step = holder.tree.step_at(source.line) if source.kind == "model" else None
        frames = whole_frames(holder.view.frames(step)) if step else []
        lines = (each.line for each in frames if has_piece(text_of_frame(holder, each), row.piece.text))
        return Place(source.agent_id, next(lines, source.line))

    def enter(self, scene: Scene, row: PieceRow) -> Reaction:
        return self.open_source(scene, row)

    def locate(self, scene: Scene, rows: Sequence[PieceRow]) -> int:
        return self._left_at.get(self._subject, 0)


def _fitted(piece: Piece, width: int) -> str:
    """A path loses its start, because its end tells more."""
    if piece.shape == Shape.PATH and cell_len(piece.text) > width:
        return shortened(piece.text[::-1], width)[::-1]
    return shortened(piece.text, width)


def _said(scene: Scene, step: Step, *, is_thinking: bool) -> str:
    frames = whole_frames(scene.view.frames(step))
    replies = (each for each in frames if isinstance(each, Reply) and each.thinking == is_thinking)
    return "\n\n".join(reply_text(scene.view, scene.bodies, each) for each in replies)


def _marked(excerpt: str, piece: str) -> Iterator[Span]:
    for part in re.split(f"({re.escape(piece)})", excerpt):
        yield (part, "reverse") if part == piece else muted(part)
