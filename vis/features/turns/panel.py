"""The Turns panel: the turn tree as a flat list of the rows that are unfolded."""

import sys
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Protocol

from transcript.history.delta import Delta
from transcript.history.nodes import Item, Step, Turn, calls_of
from transcript.history.outline import (
    Entry,
    entry_at,
    inside,
    is_top_level,
    place_line,
    record_lines,
    step_of,
    turn_of,
)
from transcript.history.undos import is_to_be_undone
from transcript.history.view import View
from vis.entries.entry_details import entry_detail
from vis.entries.entry_rows import entry_row
from vis.entries.pauses import Pause, pause_before
from vis.features.turns import columns
from vis.features.turns.filters import FILTERS, TurnFilter, calls_to
from vis.features.turns.leads import lead_of
from vis.features.turns.steps import first_row_of, needs_row
from vis.kit.panel import Choose, Focus, Panel, PanelKeys, Place, Reaction, Select, session_version
from vis.render.blocks import Detail
from vis.render.keys import Key, shown_key
from vis.render.row import BRANCH, Row, Span, muted
from vis.session.running_commands import running_calls
from vis.session.scene import Scene

_SHOWN_WHEN_FOLDED = ("compaction", "damage")


def _key(node: Turn | Step) -> int:
    """The key of a fold: its line, which survives a reload. A step's is negative, to differ from a turn's."""
    return node.line if isinstance(node, Turn) else -node.line


def _item_line(entry: Entry) -> int:
    """The line of the top-level item that contains an entry. Rows are sorted by it."""
    return place_line(turn_of(entry) or entry)


def _changed_lines(delta: Delta) -> set[int]:
    """The lines of the top-level items that may have changed, including in their hidden rows."""
    old, new = delta.old, delta.new
    lines = [task.line for task in delta.tasks if old.task_info(task) != new.task_info(task)]
    return {*lines, *map(place_line, [*delta.turns, *filter(None, map(new.tree.turn_at, lines))])}


class Gutter(Protocol):
    """A column of marks that another feature puts before the rows."""

    def mark(self, scene: Scene, entry: Entry) -> Span:
        """One cell."""

    def heading(self, scene: Scene, width: int) -> Sequence[Row]: ...
    def end(self) -> None:
        """Called for Esc."""


class Turns(Panel[Entry]):
    follows = True

    def __init__(self) -> None:
        super().__init__()
        self.gutter: Gutter | None = None
        self._filter: TurnFilter | None = None
        self._all_open = False
        self._shows_steps = False
        self._open: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        """By agent, the turns and steps that have been folded or unfolded."""
        self._made: tuple[View, list[Entry]] | None = None

    @property
    def keys(self) -> PanelKeys[Entry]:
        return (
            Key("fold", "space", "fold", self.toggle),
            Key("left", "h left", "fold, or go up a level", self.fold, in_footer=False),
            Key("right", "l right", "unfold", self.unfold, in_footer=False),
            Key("next", "J", "next turn", partial(self.to_turn, 1), in_footer=False),
            Key("previous", "K", "previous turn", partial(self.to_turn, -1), in_footer=False),
            Key("fold_all", "z", "fold or unfold all turns", self.toggle_all, in_footer=False),
            Key("filter", "F", "filter", self.choose_filter),
            Key("turns_steps", "S", "step figures", self.toggle_steps),
        )

    def offers(self, scene: Scene, row: Entry | None, key_id: str) -> bool:
        return bool(row and turn_of(row)) if key_id == "fold" else bool(scene.view.last_turn)

    def version(self, scene: Scene) -> object:
        """A turn's files and tokens include those of its subagents. A running command changes each second."""
        return session_version(scene), scene.session.clock() // 1000 if running_calls(scene) else 0

    def rows(self, scene: Scene) -> Sequence[Entry]:
        view = scene.view
        if view.last_turn:
            self._open[scene.agent_id].setdefault(_key(view.last_turn), True)
        old, rows = self._made or (view, [])
        first = 0
        if rows and old.tree is view.tree:
            newest = view.tree.last_turn.at(view.chain.last_shared_line(old.chain))
            first = newest.shown_line if newest else 0
        rows = self._remade(scene, rows, first, sys.maxsize)
        for line in _changed_lines(Delta(old, view)) if first else ():
            rows = self._remade(scene, rows, line, line) if line < first else rows
        self._made = view, rows
        return rows

    def arrive(self, scene: Scene, line: int | None) -> None:
        super().arrive(scene, line)
        entry = None if line is None else entry_at(scene.view, line)
        if entry is None:
            return
        if self._filter and not isinstance(entry, Turn) and not self._filter.keeps(scene, entry):
            self._set_filter(None)
        self.rows(scene)
        for parent in (turn_of(entry), step_of(entry)):
            if parent and parent is not entry and not self._is_open(scene, parent):
                self._set_open(scene, parent, True)

    def has_row(self, entry: Entry) -> bool:
        return True

    def title(self, scene: Scene) -> str:
        return f"filter: {self._filter.name}" if self._filter else ""

    def empty(self, scene: Scene) -> str:
        if trouble := scene.session.agents[scene.agent_id].trouble:
            return trouble
        if self._filter:
            return f"No row passes the filter '{self._filter.name}'. {shown_key('filter', 'F')} changes it."
        return "No turns yet. They appear here as they are written." if scene.is_present else "No turns yet."

    def banner(self, scene: Scene, rows: Sequence[Entry], width: int) -> Sequence[Row]:
        if self.gutter:
            return [*self.gutter.heading(scene, width), columns.heading(width - 2)._replace(indent=2)]
        return [columns.heading(width)] if rows else ()

    def draw(self, scene: Scene, row: Entry, width: int) -> Row:
        if not self.gutter:
            return self._draw_entry(scene, row, width)
        left, right, indent = self._draw_entry(scene, row, width - 2)
        return Row([self.gutter.mark(scene, row), " " * (indent + 1), *left], right)

    def _draw_entry(self, scene: Scene, row: Entry, width: int) -> Row:
        drawn = entry_row(scene, row)
        left, indent = drawn.left, drawn.indent + 2
        if isinstance(row, Turn) or (isinstance(row, Step) and not self._is_open(scene, row)):
            fold = muted("▾ " if self._is_open(scene, row) or self._filter else "▸ ")
            left, indent = [fold, *left], drawn.indent
        elif self._starts_step(scene, row) and (step := step_of(row)):
            left, indent = [muted(f".{step.ordinal} ".rjust(indent - 1)), *left], 1
        if is_to_be_undone(scene.view, place_line(row)):
            left, indent = [("┃", BRANCH), " " * indent, *left], 0
        return self._with_figures(scene, row, Row(left, drawn.right, indent), width)

    def pinned(self, scene: Scene, top_row: Entry) -> Entry | None:
        return turn_of(top_row)

    def detail(self, scene: Scene, row: Entry) -> Detail:
        return entry_detail(scene, row)

    def place(self, scene: Scene, row: Entry) -> Place:
        return Place(scene.agent_id, place_line(row))

    def raw_lines(self, scene: Scene, row: Entry) -> Sequence[int]:
        return record_lines(scene.view, row)

    def enter(self, scene: Scene, row: Entry) -> Reaction:
        return lead_of(scene, row) or (
            self.toggle(scene, row) if isinstance(row, Turn | Step) else Focus.DETAIL
        )

    def locate(self, scene: Scene, rows: Sequence[Entry]) -> int:
        entry = None if self.line is None else entry_at(scene.view, self.line)
        if self.line is None or entry is None:
            return len(rows) - 1 if self.line is None else 0
        return self.find_again(scene, rows, entry, 0)

    def find_again(self, scene: Scene, rows: Sequence[Entry], row: Entry, index: int) -> int:
        start, stop = (find(rows, place_line(row), key=place_line) for find in (bisect_left, bisect_right))
        same = next((i for i in range(start, stop) if type(rows[i]) is type(row)), None)
        if same is None and isinstance(row, Step) and (first := first_row_of(scene.view, row)):
            return self.find_again(scene, rows, first, index)
        return stop - 1 if same is None else same

    def toggle(self, scene: Scene, row: Entry | None) -> Reaction:
        node = row if isinstance(row, Turn) else row and self._parent(scene, row)
        return self._set_open(scene, node, not self._is_open(scene, node)) if node else None

    def fold(self, scene: Scene, row: Entry | None) -> Reaction:
        if isinstance(row, Turn | Step) and self._is_open(scene, row):
            return self._set_open(scene, row, False)
        parent = row and (turn_of(row) if isinstance(row, Step) else self._parent(scene, row))
        return Select(parent) if parent else None

    def unfold(self, scene: Scene, row: Entry | None) -> Reaction:
        return self._set_open(scene, row, True) if isinstance(row, Turn | Step) else None

    def toggle_all(self, scene: Scene, row: Entry | None) -> Reaction:
        self._all_open = not self._all_open
        self._open.clear()
        if scene.view.last_turn:
            self._open[scene.agent_id][_key(scene.view.last_turn)] = self._all_open
        self._made = None
        return None

    def toggle_steps(self, scene: Scene, row: Entry | None) -> Reaction:
        self._shows_steps = not self._shows_steps
        self._made = None
        return None

    def to_turn(self, direction: int, scene: Scene, row: Entry | None) -> Reaction:
        turns = (each for each in self._made[1][::direction] if isinstance(each, Turn)) if self._made else ()
        line = place_line(row) - isinstance(row, Pause) if row else 0
        return next((Select(turn) for turn in turns if (turn.shown_line - line) * direction > 0), None)

    def choose_filter(self, scene: Scene, row: Entry | None) -> Reaction:
        tools = Counter(call.name for call in calls_of(scene.view.turns))
        named = [("everything", None), *((each.name, each) for each in FILTERS)]
        named += [(f"{name} ({uses:,})", calls_to(name, name)) for name, uses in tools.most_common()]
        return Choose("show", [(name, partial(self._set_filter, each)) for name, each in named])

    def clear_filter(self) -> bool:
        had_one = bool(self._filter or self.gutter)
        if self.gutter and not self._filter:
            self.gutter.end()
        self._set_filter(None)
        return had_one

    def _with_figures(self, scene: Scene, entry: Entry, row: Row, width: int) -> Row:
        # While agents load, a turn's files may be too few, and would be counted again after each.
        is_loading = self.is_first_frame or scene.session.loaded_count < len(scene.session.agents)
        return columns.in_columns(scene, entry, row, width, with_files=not is_loading)

    def _has_step_row(self, scene: Scene, step: Step) -> bool:
        return self._shows_steps or not self._is_open(scene, step) or needs_row(scene.view, step)

    def _starts_step(self, scene: Scene, row: Entry) -> bool:
        """Whether the row carries the number of a step that has no row."""
        step = step_of(row)
        return bool(step and row is first_row_of(scene.view, step) and not self._has_step_row(scene, step))

    def _parent(self, scene: Scene, row: Entry) -> Turn | Step | None:
        step = step_of(row)
        return step if step and self._has_step_row(scene, step) else turn_of(row)

    def _set_filter(self, chosen: TurnFilter | None) -> None:
        self._filter = chosen
        self._made = None

    def _is_open(self, scene: Scene, node: Turn | Step) -> bool:
        by_default = self._all_open or isinstance(node, Step)
        return self._open[scene.agent_id].get(_key(node), by_default)

    def _set_open(self, scene: Scene, node: Turn | Step, is_open: bool) -> Select:
        self._open[scene.agent_id][_key(node)] = is_open
        if self._made:
            view, rows = self._made
            self._made = view, self._remade(scene, rows, _item_line(node), _item_line(node))
        return Select(node)

    def _remade(self, scene: Scene, rows: list[Entry], first: int, last: int) -> list[Entry]:
        """A copy of the rows, in which the items from line `first` to line `last` are rebuilt."""
        items = scene.view.items
        items = items[bisect_left(items, first, key=place_line) : bisect_right(items, last, key=place_line)]
        start, stop = bisect_left(rows, first, key=_item_line), bisect_right(rows, last, key=_item_line)
        rows = rows.copy()
        rows[start:stop] = filter(
            self.has_row, (each for item in items for each in self._entries(scene, item))
        )
        return rows

    def _entries(self, scene: Scene, item: Item) -> Iterator[Entry]:
        view = scene.view
        if not is_top_level(view, item):
            return
        if self._filter:
            within = inside(view, item) if isinstance(item, Turn) else []
            kept = [entry for entry in within if self._filter.keeps(scene, entry)]
            yield from [item, *kept] if kept or self._filter.keeps(scene, item) else []
            return
        yield from (*pause_before(view, item), item)
        if isinstance(item, Turn) and self._is_open(scene, item):
            for entry in inside(view, item):
                step = step_of(entry)
                if step is None or (self._has_step_row if step is entry else self._is_open)(scene, step):
                    yield entry
        elif isinstance(item, Turn) and item.asides:
            yield from (each for each in view.asides(item) if getattr(each, "name", "") in _SHOWN_WHEN_FOLDED)
