"""Turns as a conversation, which `v` switches to."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import chain

from transcript.history.nodes import Call, Item, Marker, Reply, Step, TaskRef, Turn
from transcript.history.outline import Entry, entry_at, place_line, record_lines, turn_of
from transcript.history.view import View
from vis.entries.call_runs import CallRun
from vis.entries.conversation import Part, TurnEnd, conversation
from vis.entries.entry_details import entry_detail
from vis.entries.entry_rows import entry_row, turn_cells
from vis.entries.pauses import Pause
from vis.features.turns.leads import lead_of
from vis.features.turns.typesetting import Paragraph, paragraphs, typeset
from vis.kit.document import Document
from vis.kit.panel import PanelKeys, Place, Reaction, Select
from vis.render.blocks import Detail
from vis.render.insets import Inset
from vis.render.keys import Key
from vis.render.row import Row
from vis.session.scene import Scene

_Fold = tuple[str, type, int, int]


def _entry(part: Part) -> Entry:
    """The entry that identifies a part. For a run it is the first call: thinking can move to another run."""
    if isinstance(part, CallRun):
        return next((each for each in part.entries if not isinstance(each, Reply)), part.entries[0])
    if isinstance(part, TurnEnd):
        return part.turn.steps[-1] if part.turn.steps else part.turn
    return part


def _entry_on(view: View, line: int) -> Entry | None:
    """The entry on a line. A conversation shows no steps, so a step gives its first frame."""
    entry = entry_at(view, line)
    return next(iter(view.frames(entry)), entry) if isinstance(entry, Step) else entry


def _section_of(view: View, entry: Entry) -> int:
    return bisect_right(view.items, place_line(turn_of(entry) or entry), key=place_line) - 1


def _fold(scene: Scene, part: Part) -> _Fold:
    """The key of a fold. It uses the line, which survives a reload of the journal."""
    entry = _entry(part)
    return scene.agent_id, type(part), entry.line, entry.index if isinstance(entry, Call | Reply) else 0


def _can_unfold(row: Paragraph) -> bool:
    return row.run is not None or isinstance(row.part, CallRun | Call | Marker | TaskRef)


class Conversation(Document[Paragraph]):
    def __init__(self) -> None:
        super().__init__()
        self._parts = lru_cache(2)(lambda view, item: list(conversation(view, [item])))
        self._all_open = False
        self._open: dict[_Fold, bool] = {}
        self._revealed: set[_Fold] = set()
        """The folds that were opened to show a line. They close at the next jump."""

    @property
    def keys(self) -> PanelKeys[Paragraph]:
        return (
            Key("fold", "space", "unfold", self.toggle),
            Key("left", "h left", "fold", self.fold, in_footer=False),
            Key("right", "l right", "unfold", self.unfold, in_footer=False),
            Key("next", "J", "next turn", partial(self.to_turn, 1)),
            Key("previous", "K", "previous turn", partial(self.to_turn, -1), in_footer=False),
            Key("fold_all", "z", "fold or unfold all calls", self.toggle_all, in_footer=False),
        )

    def sections(self, scene: Scene) -> Sequence[Item]:
        return scene.view.items

    def paragraphs(self, scene: Scene, section: Item) -> Sequence[Paragraph]:
        return list(paragraphs(self._parts(scene.view, section), partial(self._is_open, scene)))

    def typeset(self, scene: Scene, row: Paragraph, width: int) -> Sequence[Inset]:
        return typeset(scene, row, width, is_open=self._is_open(scene, row.part))

    def find(self, scene: Scene, row: Paragraph | None) -> tuple[int, int] | None:
        view = scene.view
        wanted = row.part if row else None if self.line is None else _entry_on(view, self.line)
        if wanted is None:
            return None if self.line is None else (0, 0)
        entry = _entry(wanted)
        section = _section_of(view, entry)
        if section < 0:
            return 0, 0
        parts = [each.part for each in self.paragraphs(scene, view.items[section])]
        fold = _fold(scene, wanted)
        runs = [part.entries if isinstance(part, CallRun) else () for part in parts]
        found = chain(
            (index for index, part in enumerate(parts) if _fold(scene, part) == fold),
            (index for index, entries in enumerate(runs) if entry in entries),
            (index for index, part in enumerate(parts) if _entry(part).line >= entry.line),
        )
        return section, next(found, max(len(parts) - 1, 0))

    def reveal(self, scene: Scene, line: int) -> None:
        view, entry = scene.view, _entry_on(scene.view, line)
        self._revealed = set()
        for part in self._parts(view, view.items[_section_of(view, entry)]) if entry else ():
            if entry and (part is entry or (isinstance(part, CallRun) and entry in part.entries)):
                self._revealed = {_fold(scene, part), _fold(scene, entry)}

    def title(self, scene: Scene) -> str:
        return "conversation"

    def empty(self, scene: Scene) -> str:
        return scene.session.agents[scene.agent_id].trouble or "No turns yet."

    def pinned(self, scene: Scene, top_row: Paragraph) -> Paragraph | None:
        turn = None if isinstance(top_row.part, Turn | Pause) else turn_of(_entry(top_row.part))
        return Paragraph(turn) if turn else None

    def draw(self, scene: Scene, row: Paragraph, width: int) -> Row:
        assert isinstance(row.part, Turn)
        cells = turn_cells(scene, row.part)
        return Row([cells.name, cells.tag, cells.label], [cells.clock])

    def detail(self, scene: Scene, row: Paragraph) -> Detail:
        detail = entry_detail(scene, _entry(row.part))
        if isinstance(row.part, CallRun):
            rows = [entry_row(scene, each)._replace(indent=0) for each in row.part.entries]
            return Detail("calls", rows, detail.where)
        return detail

    def place(self, scene: Scene, row: Paragraph) -> Place:
        return Place(scene.agent_id, min(place_line(_entry(row.part)), scene.view.at))

    def raw_lines(self, scene: Scene, row: Paragraph) -> Sequence[int]:
        entries = row.part.entries if isinstance(row.part, CallRun) else [_entry(row.part)]
        return sorted({line for each in entries for line in record_lines(scene.view, each)})

    def enter(self, scene: Scene, row: Paragraph) -> Reaction:
        lead = None if isinstance(row.part, CallRun) else lead_of(scene, _entry(row.part))
        return lead or (self.toggle(scene, row) if _can_unfold(row) else None)

    def toggle(self, scene: Scene, row: Paragraph | None) -> Reaction:
        """Fold or unfold a part. On a prompt or reply, do so for all the calls of the turn."""
        if row is None:
            return None
        parts = [row.part]
        if not _can_unfold(row) and (turn := turn_of(_entry(row.part))):
            parts = [each for each in self._parts(scene.view, turn) if isinstance(each, CallRun)]
        opens = not all(self._is_open(scene, part) for part in parts)
        self._open |= {_fold(scene, part): opens for part in parts}
        self._revealed -= {_fold(scene, part) for part in parts}
        return Select(row) if _can_unfold(row) else None

    def unfold(self, scene: Scene, row: Paragraph | None) -> Reaction:
        return (
            self.toggle(scene, row)
            if row and _can_unfold(row) and not self._is_open(scene, row.part)
            else None
        )

    def fold(self, scene: Scene, row: Paragraph | None) -> Reaction:
        if row and _can_unfold(row) and self._is_open(scene, row.part):
            return self.toggle(scene, row)
        return self.toggle(scene, Paragraph(row.run)) if row and row.run else None

    def toggle_all(self, scene: Scene, row: Paragraph | None) -> Reaction:
        self._all_open, self._open, self._revealed = not self._all_open, {}, set()
        return Select(row) if row else None

    def to_turn(self, direction: int, scene: Scene, row: Paragraph | None) -> Reaction:
        if row is None:
            return None
        turns, line = scene.view.turns, place_line(_entry(row.part)) - isinstance(row.part, Pause)
        if direction > 0:
            index = bisect_right(turns, line, key=place_line)
        else:
            index = bisect_left(turns, place_line(_entry(row.part)), key=place_line) - 1
        return Select(Paragraph(turns[index]), at_top=True) if 0 <= index < len(turns) else None

    def _is_open(self, scene: Scene, part: Part) -> bool:
        fold = _fold(scene, part)
        return fold in self._revealed or self._open.get(fold, self._all_open and isinstance(part, CallRun))
