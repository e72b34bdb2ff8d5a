"""Lays out a conversation for the terminal, in the app and for `show --conversation`."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment

from transcript.history.nodes import Call, Item, Marker, Reply, Steer, TaskRef, Turn
from transcript.history.undos import is_to_be_undone
from vis.entries.call_runs import CallRun, run_row
from vis.entries.conversation import Part, TurnEnd, conversation, part_blocks, part_row
from vis.entries.entry_details import entry_body
from vis.entries.entry_rows import entry_row
from vis.kit.output import print_lines, terminal_width
from vis.render.blocks import Words, blocks_text, span_text
from vis.render.insets import Inset
from vis.render.layout import lines_of
from vis.render.row import BRANCH, MUTED, NAME, Row, muted, row_text
from vis.session.scene import Scene

_GAP = Inset([Row([])])
_LONGEST_IN_BOLD = 400


class Paragraph(NamedTuple):
    part: Part
    has_gap: bool = False
    """Whether an empty line comes before it."""
    run: CallRun | None = None
    """The unfolded run of which it is an entry."""


def paragraphs(parts: Iterable[Part], is_open: Callable[[CallRun], bool]) -> Iterator[Paragraph]:
    """The paragraphs of the parts. Calls follow their reply directly; other parts get an empty line."""
    before: Part | None = None
    for part in parts:
        begins = isinstance(part, Turn | Steer | Reply)
        is_between_turns = isinstance(part, Marker | TaskRef) and part.turn is None
        yield Paragraph(part, begins or is_between_turns or isinstance(before, Turn | Steer))
        if isinstance(part, CallRun) and is_open(part):
            yield from (Paragraph(each, run=part) for each in part.entries)
        before = part


def typeset(scene: Scene, paragraph: Paragraph, width: int | None, *, is_open: bool = False) -> list[Inset]:
    """Lay out one paragraph. Without a width, no rule is drawn and nothing is cut."""
    part, has_gap, run = paragraph
    if run:
        assert not isinstance(part, CallRun | TurnEnd)
        row = entry_row(scene, part)._replace(indent=0)
        if is_open and isinstance(part, Reply):
            row = Row([muted("∴ thinking")])
        return [Inset([row], "    "), Inset(entry_body(scene, part) if is_open else [], "    │ ", MUTED)]
    insets = [_GAP] if has_gap else []
    if isinstance(part, CallRun):
        row = run_row(scene, part, sys.maxsize if width is None else max(width - 4, 1))
        return [*insets, Inset([row._replace(left=[muted("▾ " if is_open else "▸ "), *row.left])], "  ")]
    lead, blocks = part_row(scene, part), part_blocks(scene, part)
    if lead is None:
        return [*insets, Inset(blocks, "  ")]
    if isinstance(part, Turn | Steer):
        weight = "bold" if len(blocks_text(blocks[:1])) <= _LONGEST_IN_BOLD else ""
        heading = _ruled(scene, part, lead, width) if isinstance(part, Turn) else lead
        return [*insets, Inset([heading]), Inset(blocks, "┃ ", NAME, weight)]
    if is_open and isinstance(part, Call | Marker | TaskRef):
        blocks = [*entry_body(scene, part)]
    figures = (span for each in lead.right if span_text(each) for span in ("  ", each))
    return [*insets, Inset([Words([*lead.left, *figures])], "  "), Inset(blocks, "  │ ", MUTED)]


def print_conversation(scene: Scene, items: Iterable[Item], *, full: bool) -> None:
    """Print a conversation. With `full`, everything is unfolded."""
    width, console = terminal_width(), Console()
    every = paragraphs(conversation(scene.view, items), lambda run: full)
    insets = (inset for each in every for inset in typeset(scene, each, width, is_open=full))
    if width is None:
        print_lines([Segment(line)] for inset in insets for line in inset.plain_lines())
    else:
        chunks = (chunk for inset in insets for chunk in inset.chunks(width))
        print_lines(line for chunk in chunks for line in lines_of(chunk, console, width))


def _ruled(scene: Scene, turn: Turn, row: Row, width: int | None) -> Row:
    if is_to_be_undone(scene.view, turn.shown_line):
        row = Row([*row.left, ("to be undone ", f"bold {BRANCH}")], row.right)
    rule = "─" * (width - cell_len(row_text(row))) if width else ""
    return Row([*row.left, (rule, f"dim {MUTED}")], row.right)
