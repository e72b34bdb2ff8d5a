"""What the first and last lines of a journal tell, at a cost that does not grow with its size."""

import os
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from transcript.values import Json, as_dict, as_int, as_text, as_time
from vis.disk.files import SessionFiles, parse_object

# Most answers lie in the smallest window; the next is read only when they do not.
_WINDOWS = (2 * 1024, 64 * 1024, 1024 * 1024)
_WITHOUT_ENDS = ("1.0", "1.1", "1.2", "1.3", "1.4")
_IN_A_TURN = ("turn.prompt", "context.append_loop_event")


class JournalEnds:
    def __init__(self, files: SessionFiles, path: str, size: int) -> None:
        self._files = files
        self._path = path
        self._size = size

    def first_record(self) -> Json | None:
        return next(_records(self._first_lines()), None)

    def first_prompt(self) -> str | None:
        from transcript.wire.messages import origin_of, typed_parts

        for record in _records(line for line in self._first_lines() if b'"user"' in line):
            message = as_dict(record.get("message")) if record["type"] == "context.append_message" else record
            typed = record["type"] == "turn.prompt" or message.get("role") == "user"
            if typed and (origin := origin_of(message))["kind"] == "user":
                parts = typed_parts(message.get("input") or message.get("content"), origin)
                if words := " ".join(as_text(part.get("text")) for part in parts).split():
                    return " ".join(words)
        return None

    def ending(self) -> tuple[bool, int | None]:
        """Whether the last line is damaged, and the last time that a record states."""
        lines = self._last_lines()
        last = next(lines, None)
        if last is None:
            return False, None
        record = _record(last)
        times = (as_time(each.get("time")) for each in chain([record or {}], _records(lines)))
        return record is None, next(filter(None, times), None)

    def last_turn_failed(self) -> bool | None:
        """None unless the journal ends with a turn that is plainly over."""
        last = next(self._turn_records("context.clear"), {"type": ""})
        if last["type"] == "turn.ended" and "promptIds" not in last:
            return None if self.turn_open() else last.get("reason") in ("failed", "blocked")
        is_last_step = as_dict(last.get("event")).get("finishReason") == "end_turn"
        records_no_end = is_last_step and (self.first_record() or {}).get("protocol_version") in _WITHOUT_ENDS
        return False if records_no_end else None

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

        return leaves_presence_files(self.first_record() or {}, _records(self._last_lines()))

    def _turn_records(self, *also: str) -> Iterator[Json]:
        telling = ("turn.ended", "context.undo", *_IN_A_TURN, *also)
        return (record for record in _records(self._last_lines()) if record["type"] in telling)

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

    def _first_lines(self) -> Iterator[bytes]:
        start = 0
        for window in _WINDOWS:
            data = self._read(start, window)
            lines = data.split(b"\n")
            cut = lines.pop() if window < self._size else b""
            yield from filter(bytes.strip, lines)
            if window >= self._size:
                return
            start += len(data) - len(cut)

    def _last_lines(self) -> Iterator[bytes]:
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


def _record(line: bytes) -> Json | None:
    value = parse_object(line.decode("utf-8-sig", errors="replace"))
    return value if value and type(value.get("type")) is str else None


def _records(lines: Iterator[bytes]) -> Iterator[Json]:
    return filter(None, map(_record, lines))
