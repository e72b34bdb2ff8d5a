"""What the first and last lines of a journal tell, at a cost that does not grow with its size."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, tee

from transcript.values import Json, as_dict, as_int, as_text, as_time
from vis.disk.files import SessionFiles, parse_object

# Most answers lie in the smallest window; the next is read only when they do not.
_WINDOWS = (2 * 1024, 16 * 1024, 128 * 1024, 1024 * 1024)
_WITHOUT_ENDS = ("1.0", "1.1", "1.2", "1.3", "1.4")
_IN_A_TURN = ("turn.prompt", "context.append_loop_event")
_FAILURES = ("failed", "blocked")
_MESSAGE = "context.append_message"
_COMPACTION = ("full_compaction.begin", "full_compaction.complete", "full_compaction.cancel")


class JournalEnds:
    def __init__(self, files: SessionFiles, path: str, size: int) -> None:
        self._windows = _Windows(files, path, size)
        self._parsed: Iterator[Json | None] = map(_record, self._windows.last_lines())

    def first_record(self) -> Json | None:
        return next(_records(self._windows.first_lines()), None)

    def first_prompt(self) -> str | None:
        from transcript.wire.messages import origin_of, typed_parts

        for record in _records(line for line in self._windows.first_lines() if b'"user"' in line):
            message = as_dict(record.get("message")) if record["type"] == "context.append_message" else record
            typed = record["type"] == "turn.prompt" or message.get("role") == "user"
            if typed and (origin := origin_of(message))["kind"] == "user":
                parts = typed_parts(message.get("input") or message.get("content"), origin)
                if words := " ".join(as_text(part.get("text")) for part in parts).split():
                    return " ".join(words)
        return None

    def ending(self) -> tuple[bool, int | None]:
        """Whether the last line is damaged, and the last time that a record states."""
        times = (as_time(each.get("time")) for each in filter(None, self._backwards()))
        return next(self._backwards(), {}) is None, next(filter(None, times), None)

    def last_turn_failed(self) -> bool | None:
        """None unless the journal ends with a turn that is plainly over."""
        records = self._turn_records("context.clear", "agent.switched")
        last = next(records, {"type": ""})
        if last["type"] == "context.undo":
            return False if _undo_leaves_no_failure(chain([last], records)) else None
        if last["type"] == "turn.ended" and "promptIds" not in last:
            return None if self.turn_open() else last.get("reason") in _FAILURES
        is_last_step = as_dict(last.get("event")).get("finishReason") == "end_turn"
        if not is_last_step or "agentId" in last:
            return None
        return False if (self.first_record() or {}).get("protocol_version") in _WITHOUT_ENDS else None

    def is_compacting(self) -> bool:
        return next(self._turn_records(*_COMPACTION), {"type": ""})["type"] == _COMPACTION[0]

    def ends_in_a_step(self) -> bool:
        """Whether the last turn has begun a step and has no end, in a release that would record one."""
        last = next(self._turn_records("context.clear", "agent.switched", "forked", _MESSAGE), {"type": ""})
        return last["type"] == "context.append_loop_event" and "agentId" in last

    def turn_open(self) -> bool:
        """Whether the last turn has no end, which means something only where releases write `turn.ended`."""
        records = self._turn_records()
        last = next(records, {"type": ""})
        if last["type"] != "turn.ended":
            return last["type"] in _IN_A_TURN
        if last.get("reason") != "cancelled":
            return False
        before = next(records, {})  # a queued prompt can overtake the end of a cancelled turn
        begun, ended = (as_int(each.get("turnId")) for each in (as_dict(before.get("event", before)), last))
        return begun is not None and ended is not None and begun > ended

    def writes_markers(self) -> bool:
        """Whether the last turn is by a release that leaves presence files."""
        from transcript.wire.generations import leaves_presence_files

        return leaves_presence_files(self.first_record() or {}, filter(None, self._backwards()))

    def _backwards(self) -> Iterator[Json | None]:
        """The records from the last one back, with None for a damaged line. Each is parsed only once."""
        self._parsed, fresh = tee(self._parsed)
        return fresh

    def _turn_records(self, *also: str) -> Iterator[Json]:
        telling = ("turn.ended", "context.undo", *_IN_A_TURN, *also)
        return (record for record in self._backwards() if record and record["type"] in telling)


class _Windows:
    """The lines at either end. Held apart from their parsing, so that no cycle keeps what was read alive."""

    def __init__(self, files: SessionFiles, path: str, size: int) -> None:
        self._files = files
        self._path = path
        self._size = size

    @cached_property
    def _smallest_windows(self) -> dict[tuple[int, int], bytes]:
        """The first and the last window, read at one opening, which is most of what a window costs."""
        window, last_start = _WINDOWS[0], max(0, self._size - _WINDOWS[0])
        try:
            with self._files.open(self._path) as file:
                first = os.read(file.fileno(), window)
                os.lseek(file.fileno(), last_start, os.SEEK_SET)
                last = os.read(file.fileno(), self._size - last_start)
        except OSError:
            return {}
        return {(0, window): first, (last_start, self._size): last}

    def _read(self, start: int, end: int) -> bytes:
        if (known := self._smallest_windows.get((start, end))) is not None:
            return known
        try:
            return self._files.read_bytes(self._path, start=start, limit=end - start) or b""
        except OSError:
            return b""

    def first_lines(self) -> Iterator[bytes]:
        start = 0
        for window in _WINDOWS:
            data = self._read(start, window)
            lines = data.split(b"\n")
            cut = lines.pop() if window < self._size else b""
            yield from filter(bytes.strip, lines)
            if window >= self._size:
                return
            start += len(data) - len(cut)

    def last_lines(self) -> Iterator[bytes]:
        """The lines of the journal's end, last first."""
        end = self._size
        for window in _WINDOWS:
            start = max(0, self._size - window)
            data = self._read(start, end)
            lines = data.split(b"\n")
            # JSON holds no NUL, so a line with one is known to be damaged before its start is seen.
            cut = lines.pop(0) if start and b"\0" not in lines[0] else b""
            yield from filter(bytes.strip, reversed(lines))
            if not start:
                return
            end = start + len(cut)


def _undo_leaves_no_failure(backwards: Iterator[Json]) -> bool:
    """Whether every turn ended unfailed, as far back as the undos can reach and one further.

    Only the fold can say where an undo cuts, but each of the user's prompts uses up one of its count.
    """
    to_undo, ended, after = 0, None, ""
    for record in backwards:
        kind = record["type"]
        if kind == "context.undo":
            to_undo, ended = to_undo + (as_int(record.get("count")) or 0), None
        elif kind == "turn.ended":
            if "promptIds" in record or record.get("reason") in _FAILURES:
                return False
            if to_undo <= 0:
                return True
            ended = str(record.get("turnId"))
        elif kind == "agent.switched":
            if after != "context.undo":
                return False
        elif ended is None or str(as_dict(record.get("event", record)).get("turnId", ended)) != ended:
            return False
        elif kind == "turn.prompt":
            to_undo, ended = to_undo - (as_dict(record.get("origin")).get("kind") == "user"), None
        after = kind
    return False


def _record(line: bytes) -> Json | None:
    value = parse_object(line.removeprefix(BOM_UTF8).decode(errors="replace"))
    return value if value and type(value.get("type")) is str else None


def _records(lines: Iterator[bytes]) -> Iterator[Json]:
    return filter(None, map(_record, lines))
