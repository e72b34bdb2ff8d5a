"""The Records panel: every physical line of the journal, and the session's own JSON files."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from transcript.history.outcomes.phases import run_time
from transcript.history.outline import call_name, call_on_line
from transcript.history.tree import Tree
from transcript.values import Json, dump_json
from vis.disk.files import parse_object
from vis.disk.state import STATE_FILES
from vis.entries.raw import raw_detail
from vis.features.records.headlines import LOOP_EVENTS, is_known_type, type_of
from vis.features.records.record_rows import flaws_on, record_number, record_row
from vis.features.records.text_filter import TextFilter
from vis.kit.panel import Ask, Choose, Panel, PanelKeys, Place, Reaction, Select, session_version
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, Passage, json_passage, note
from vis.render.keys import Key, shown_key
from vis.render.row import BAD, BRANCH, NAME, Row, Span, level_style, muted
from vis.session.scene import Scene
from vis.session.undone import how_undone

RecordRow = int | str
"""A line of the journal, or the path of a file."""

_FILES = (*STATE_FILES, "manifest.json")
_SHOWN_FILE_BYTES = 16 << 20


class _Kind(NamedTuple):
    name: str
    keeps: Callable[[str], bool]
    keeps_flaws: bool = False


_EVERY = _Kind("", lambda name: True, keeps_flaws=True)
_KINDS = (
    _Kind("calls and results", lambda name: name in ("tool.call", "tool.result")),
    _Kind("damaged, odd and unknown", lambda name: not is_known_type(name), keeps_flaws=True),
)


class _Matches:
    """The lines of one tree that pass one filter, found as far as they have been asked for."""

    def __init__(self, tree: Tree, kind: _Kind, text: TextFilter) -> None:
        self.key = (tree, kind, text)
        self._kind, self._text = kind, text
        self._escaped = TextFilter(dump_json(text.text).decode()[1:-1])
        self._lines: list[int] = []
        self._reached = 0

    def __contains__(self, line: int) -> bool:
        index = bisect_left(self._lines, line)
        return self._lines[index : index + 1] == [line]

    def until(self, scene: Scene) -> list[int]:
        after, at = self._reached, scene.view.at
        if after < at:
            found = {int(line) for line, record in scene.bodies.records(after, at) if self._keeps(record)}
            flawed = (flaw.line for flaw in scene.tree.flaws.between(after, at))
            self._lines += sorted({*found, *self._kept_flaws(scene, flawed)})
            self._reached = at
        torn = [at + 1] if scene.view.surroundings.torn_tail else []
        return [*self._lines[: bisect_right(self._lines, at)], *self._kept_flaws(scene, torn)]

    def _keeps(self, record: Json) -> bool:
        """Whether a record passes. Text matches as read or as JSON: both `say "hi"` and `"turnId":3` work."""
        if not self._kind.keeps(type_of(record)):
            return False
        if not self._text.text:
            return True
        stored = dump_json(record).decode()
        return self._text.keeps(stored) or (self._escaped != self._text and self._escaped.keeps(stored))

    def _kept_flaws(self, scene: Scene, lines: Iterable[int]) -> Iterator[int]:
        for line in lines if self._kind.keeps_flaws else ():
            if self._text.keeps(scene.bodies.raw(line).decode(errors="replace")):
                yield line


class Records(Panel[RecordRow]):
    follows = True

    _kind, _text = _EVERY, TextFilter()
    _matches: _Matches | None = None
    _shows_files = False
    _left_at: int | None = None

    @property
    def keys(self) -> PanelKeys[RecordRow]:
        return (
            Key("filter", "F", "type", self.choose_type),
            Key("filter_text", "&", "text", self.ask_text),
            Key("records_partner", "p", "call ↔ result", self.jump_to_partner),
            Key("records_state", "S", "state.json", self.toggle_files),
        )

    def arrive(self, scene: Scene, line: int | None) -> None:
        super().arrive(scene, line)
        self._show_files(False)

    def version(self, scene: Scene) -> object:
        return (scene, scene.session.state) if self._shows_files else session_version(scene)

    def offers(self, scene: Scene, row: RecordRow | None, key_id: str) -> bool:
        return key_id != "records_partner" or bool(isinstance(row, int) and call_on_line(scene.view, row))

    def rows(self, scene: Scene) -> Sequence[RecordRow]:
        if self._shows_files:
            return [path for path in _FILES if scene.session.files.stat(path)]
        kind, text = self._kind, self._text
        if kind is _EVERY and not text.text:
            return range(1, scene.view.at + 1 + bool(scene.view.surroundings.torn_tail))
        if self._matches is None or self._matches.key != (scene.tree, kind, text):
            self._matches = _Matches(scene.tree, kind, text)
        return self._matches.until(scene)

    def title(self, scene: Scene) -> str:
        if self._shows_files:
            return f"session files · {shown_key('records_state', 'S')} returns to the journal"
        filters = " · ".join(filter(None, (self._kind.name, self._text.name)))
        return filters and f"filter: {filters}"

    def empty(self, scene: Scene) -> str:
        if self._shows_files:
            return (
                f"This session has no state.json. {shown_key('records_state', 'S')} returns to the journal."
            )
        if self._is_filtered:
            return "No record passes the filter. F and & change it."
        return scene.session.agents[scene.agent_id].trouble or "The journal has no lines yet."

    def draw(self, scene: Scene, row: RecordRow, width: int) -> Row:
        if isinstance(row, int):
            return record_row(scene, row, width)
        status = scene.session.files.stat(row)
        return Row([(row, NAME)], [muted(figures.size(status.st_size) if status else "")])

    def detail(self, scene: Scene, row: RecordRow) -> Detail:
        return _line_detail(scene, row) if isinstance(row, int) else _file_detail(scene, row)

    def place(self, scene: Scene, row: RecordRow) -> Place | None:
        return Place(scene.agent_id, row) if isinstance(row, int) else None

    def locate(self, scene: Scene, rows: Sequence[RecordRow]) -> int:
        return len(rows) - 1 if self.line is None else self.find_again(scene, rows, self.line, 0)

    def find_again(self, scene: Scene, rows: Sequence[RecordRow], row: RecordRow, index: int) -> int:
        if not rows or isinstance(rows[0], str):
            return rows.index(row) if row in rows else 0
        line = row if isinstance(row, int) else self._left_at
        return len(rows) - 1 if line is None else min(bisect_left(rows, line), len(rows) - 1)

    def choose_type(self, scene: Scene, row: RecordRow | None) -> Reaction:
        counts = {
            name: bisect_right(each, scene.view.at) for name, each in scene.tree.lines_of.copy().items()
        }
        text = self._text.text
        named = [("every type", _EVERY), *((each.name, each) for each in _KINDS)]
        named += [(name, _Kind(name, name.__eq__)) for name in LOOP_EVENTS]
        named += [(f"{name} ({n:,})", _Kind(name, name.__eq__)) for name, n in sorted(counts.items()) if n]
        return Choose("show", [(label, partial(self._filter, kind, text)) for label, kind in named])

    def ask_text(self, scene: Scene, row: RecordRow | None) -> Reaction:
        return Ask("show records that contain", partial(self._filter, self._kind), self._text.text)

    def clear_filter(self) -> bool:
        if had_one := self._is_filtered:
            self._filter(_EVERY, "")
        return had_one

    def jump_to_partner(self, scene: Scene, row: RecordRow | None) -> Reaction:
        if not isinstance(row, int) or not (call := call_on_line(scene.view, row)):
            return "This line is neither a tool call nor its result."
        partner = call.call_line if row == call.result_line else call.result_line
        if not scene.view.has(partner):
            return "This result has no call." if row == call.result_line else "This call has no result."
        if self._is_filtered and not (self._matches and partner in self._matches):
            self._filter(_EVERY, "")
        return Select(partner)

    def toggle_files(self, scene: Scene, row: RecordRow | None) -> Reaction:
        if not self._shows_files:
            self._left_at = row if isinstance(row, int) else None
        self.line = self._left_at
        self._show_files(not self._shows_files)
        return Select(_FILES[0]) if self._shows_files else None

    @property
    def _is_filtered(self) -> bool:
        return self._kind is not _EVERY or bool(self._text.text)

    def _filter(self, kind: _Kind, text: str) -> None:
        self._kind, self._text = kind, TextFilter(text)
        self._show_files(False)

    def _show_files(self, shown: bool) -> None:
        self._shows_files = shown
        self.slow = self._is_filtered and not shown


def _line_detail(scene: Scene, line: int) -> Detail:
    record, raw = scene.bodies.record(line), raw_detail(scene, [line])
    call, number = call_on_line(scene.view, line), record_number(scene, line)
    facts: list[tuple[str, Span]] = [
        *(("flaw", (flaw.message, level_style(flaw.severity))) for flaw in flaws_on(scene, line)),
        ("time", figures.clock(scene.bodies.time_at(line), date=True) if "time" in record else ""),
        ("record", f"{number:,} by Kimi Code's count" if number else ""),
        ("undone", (how_undone(scene, line), BRANCH)),
    ]
    if call and line == call.result_line:
        facts.append(("answers", f"line {call.call_line} (p): {call_name(call)}"))
    elif call and scene.view.has(call.result_line):
        after = "" if (ran := run_time(scene.view, call)) is None else f", ran for {figures.duration(ran)}"
        facts.append(("result", f"line {call.result_line} (p){after}"))
    where = f"line {line} · {figures.size(scene.bodies.size(line) or len(scene.bodies.raw(line)))}"
    return Detail(type_of(record) if record else "no record", [Facts(facts), *raw.blocks], where, raw.copy)


def _file_detail(scene: Scene, path: str) -> Detail:
    text = scene.session.files.read_text(path, limit=_SHOWN_FILE_BYTES) or ""
    blocks: list[Block] = [] if scene.is_present else [note("As it is now: this file keeps no history.")]
    if (value := parse_object(text)) is None:
        blocks += [note("This is not a JSON object.", BAD), Passage("output", text)]
    else:
        blocks.append(json_passage(value))
    return Detail(path, blocks, copy=text)
