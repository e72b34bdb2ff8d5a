"""The Logs panel: the session log with its rotated parts, joined to the journal by time."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from transcript.history.positions import line_at_time
from vis.disk.log import GLOBAL_LOG, SESSION_LOG, LogEntry, LogReader
from vis.features.records.record_rows import record_spans
from vis.features.records.text_filter import TextFilter
from vis.kit.panel import Ask, Choose, Panel, PanelKeys, Place, Reaction
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, Heading, Passage, Words
from vis.render.keys import Key, shown_key
from vis.render.row import BAD, MUTED, WARN, Row, Span, muted
from vis.session.scene import Scene

_RANKS = {"TRACE": 0, "DEBUG": 0, "INFO": 1, "WARN": 2, "WARNING": 2, "ERROR": 3, "FATAL": 3}
_LEVELS = ("every level", "info and worse", "warnings and errors", "errors")
_STYLES = (MUTED, MUTED, f"bold {WARN}", f"bold {BAD}")
_FIRST_FIELDS = ("turnStep", "agentId", "errorMessage", "error")
_SHOWN_LENGTH = 400
_time = attrgetter("time")


def _rank(entry: LogEntry) -> int:
    return _RANKS.get(entry.level, 1)


class _Log:
    """One log as far as it has been read, and which of its entries pass the filter."""

    def __init__(self, reader: LogReader) -> None:
        self.reader = reader
        self.entries: list[LogEntry] = []
        self._filter: object = None
        self._kept: list[LogEntry] = []
        self._filtered = 0

    def read(self, rank: int, text: TextFilter, *, finished: bool) -> list[LogEntry]:
        self.entries += self.reader.read(finished=finished)
        if self._filter != (rank, text):
            self._filter, self._kept, self._filtered = (rank, text), [], 0
        ranked = (entry for entry in self.entries[self._filtered :] if _rank(entry) >= rank)
        self._kept += (each for each in ranked if any(map(text.keeps, (each.text, *each.fields.values()))))
        self._filtered = len(self.entries)
        return self._kept


class Logs(Panel[LogEntry]):
    slow = True
    follows = True
    detail_position = "below"

    def __init__(self) -> None:
        super().__init__()
        self._path = SESSION_LOG
        self._rank, self._text = 0, TextFilter()
        self._logs: dict[str, _Log] = {}
        self._has_global = False

    @property
    def keys(self) -> PanelKeys[LogEntry]:
        return (
            Key("filter", "F", "level", self.choose_level),
            Key("filter_text", "&", "text", self.ask_text),
            Key(
                "logs_switch", "L", "session log or an export's global log", self.switch_log, in_footer=False
            ),
        )

    def version(self, scene: Scene) -> object:
        status = scene.session.files.stat(self._path)
        written = status and (status.st_ino, status.st_size, status.st_mtime_ns)
        return written, scene.session.liveness.running, scene.is_present or scene

    def rows(self, scene: Scene) -> Sequence[LogEntry]:
        session, path = scene.session, self._path
        self._has_global = bool(session.files.stat(GLOBAL_LOG))
        if path not in self._logs:
            self._logs[path] = _Log(LogReader(session.files, path))
        kept = self._logs[path].read(self._rank, self._text, finished=not session.liveness.running)
        return kept[: None if scene.is_present else bisect_right(kept, scene.time, key=_time)]

    def title(self, scene: Scene) -> str:
        filters = " · ".join(filter(None, (_LEVELS[self._rank] if self._rank else "", self._text.name)))
        other = "session" if self._path == GLOBAL_LOG else "global"
        hint = f"{shown_key('logs_switch', 'L')} shows the {other} log" if self._has_global else ""
        return " · ".join(filter(None, (self._path, filters and f"filter: {filters}", hint)))

    def banner(self, scene: Scene, rows: Sequence[LogEntry], width: int) -> Sequence[Row]:
        refused = log.reader.refused.copy() if (log := self._logs.get(self._path)) else {}
        return [Row([(f"⚠ {path} cannot be read: {why}", BAD)]) for path, why in refused.items()]

    def empty(self, scene: Scene) -> str:
        if not ((log := self._logs.get(self._path)) and log.entries):
            return "This session has no log. Forks and imports start without one."
        if self._is_filtered:
            return "No entry passes the filter. F and & change it."
        return "Nothing had been logged by then."

    def draw(self, scene: Scene, row: LogEntry, width: int) -> Row:
        level = (f" {row.level:<5} ", _STYLES[_rank(row)])
        left: list[Span] = [muted(f"{_clock(row.time):<12}"), level]
        left.append((row.message if row.message or row.fields else row.text)[:_SHOWN_LENGTH])
        for name in sorted(row.fields, key=lambda name: name not in _FIRST_FIELDS)[:20]:
            left += [muted(f"  {name}="), row.fields[name][:_SHOWN_LENGTH]]
        more = row.text.count("\n")
        return Row(left, [muted(f"+{figures.count(more, 'line')}" if more else "")])

    def detail(self, scene: Scene, row: LogEntry) -> Detail:
        head, _, rest = row.text.partition("\n")
        blocks: list[Block] = [Facts(list(row.fields.items())) if row.fields else Passage("output", head)]
        blocks += [Passage("output", rest)] if rest else []
        place = self.place(scene, row)
        if place and place.line and (owner := scene.peer(place.agent_id)):
            heading = f"the journal of {place.agent_id} had reached line {place.line}"
            blocks += [Heading(heading), Words(record_spans(owner, place.line))]
        when = _clock(row.time, date=True)
        return Detail(f"{row.level} {row.message[:_SHOWN_LENGTH]}".strip(), blocks, when, row.text)

    def place(self, scene: Scene, row: LogEntry) -> Place | None:
        """The line at an entry's time, in the agent that the entry names, else in the one on screen."""
        owner = scene.peer(row.fields.get("agentId", "")) or scene
        line = min(line_at_time(owner.tree, row.time), owner.view.at)
        return Place(owner.agent_id, line) if line else None

    def locate(self, scene: Scene, rows: Sequence[LogEntry]) -> int:
        """The first entry at or after the time of the selected line."""
        if self.line is None:
            return len(rows) - 1
        return bisect_left(rows, scene.bodies.time_at(self.line), key=_time)

    def find_again(self, scene: Scene, rows: Sequence[LogEntry], row: LogEntry, index: int) -> int:
        if index < len(rows) and rows[index] is row:
            return index
        start, stop = (find(rows, row.time, key=_time) for find in (bisect_left, bisect_right))
        return next((i for i in range(start, stop) if rows[i] is row), start)

    def choose_level(self, scene: Scene, row: LogEntry | None) -> Reaction:
        return Choose("show", [(name, partial(self._set_rank, rank)) for rank, name in enumerate(_LEVELS)])

    def ask_text(self, scene: Scene, row: LogEntry | None) -> Reaction:
        return Ask("show entries that contain", self._set_text, self._text.text)

    def clear_filter(self) -> bool:
        had_one, self._rank, self._text = self._is_filtered, 0, TextFilter()
        return had_one

    def switch_log(self, scene: Scene, row: LogEntry | None) -> Reaction:
        if self._path == SESSION_LOG and not self._has_global:
            return "Only an export can hold the global log, and this session has none."
        self._path = GLOBAL_LOG if self._path == SESSION_LOG else SESSION_LOG
        return None

    @property
    def _is_filtered(self) -> bool:
        return bool(self._rank or self._text.text)

    def _set_rank(self, rank: int) -> None:
        self._rank = rank

    def _set_text(self, text: str) -> None:
        self._text = TextFilter(text)


def _clock(time: int, *, date: bool = False) -> str:
    return f"{figures.clock(time, date=date)}.{time % 1000:03}" if time else ""
