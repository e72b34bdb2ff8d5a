"""Reads the full records that nodes point to back from the journal."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from orjson import JSONDecodeError, loads

from transcript.history.fold import Fold
from transcript.history.nodes import IN_EVENT, Call, Reply, TaskInfo
from transcript.values import Json, as_dict, as_dicts, as_text, as_time
from transcript.wire.lines import Records, SharedLine, decode_line
from transcript.wire.messages import origin_of, parse_arguments, parts_of, summary_text, text_of
from transcript.wire.subagent_results import answer_of

_SMALL_LINE = 64 << 10
_BULK_READ = 1 << 20
_TYPE_FIRST = b'{"type":"'


class Input(NamedTuple):
    content: list[Json]
    origin: Json
    message_id: str


class CallRequest(NamedTuple):
    arguments: Any
    display: Json
    raw_arguments: str = ""


class Result(NamedTuple):
    stored: object
    """The output as recorded: a string or a list of parts."""
    note: str = ""

    @property
    def content(self) -> list[Json]:
        return parts_of(self.stored)

    @property
    def text(self) -> str:
        return text_of(self.stored)


class _Unread(Exception):
    """A line could not be read. Raising keeps the failure out of the cache, since a retry may succeed."""


def _pick(values: list[Json], index: int) -> Json:
    return values[index] if index < len(values) else {}


class Bodies:
    """Reads records through a bounded cache. A record that can no longer be read is returned empty."""

    def __init__(
        self,
        fold: Fold,
        read: Callable[[int, int], bytes],
        *,
        read_output: Callable[[str], str | None] = lambda task_id: None,
        forget_read: Callable[[], None] = lambda: None,
        session_id: str = "",
        agent_path: str = "",
    ) -> None:
        """`read` gives the journal's bytes from one offset up to another."""
        self.read_output = read_output
        self.session_id = session_id
        self.agent_path = agent_path
        """The agent's directory, relative to Kimi Code's home."""
        self.reader = fold.reader
        self.read_range = read
        self._forget_read = forget_read
        self._fold = fold
        self._ends = fold.reader.ends
        self._small = lru_cache(512)(self._migrated)
        self._large = lru_cache(4)(self._migrated)

    def forget(self) -> None:
        """Empty the caches after a pass over the journal. They are bounded, but each agent has its own."""
        self._small.cache_clear()
        self._large.cache_clear()
        self._forget_read()

    def raw(self, line: int) -> bytes:
        if line in self.reader.oversized:
            return self.reader.oversized[line]
        if line == len(self._ends):
            return self.reader.tail
        return self.read_range(self._ends[line - 1], self._ends[line]) if 0 < line < len(self._ends) else b""

    def size(self, line: int) -> int:
        return self._ends[line] - self._ends[line - 1] if 0 < line < len(self._ends) else 0

    def stored(self, line: int) -> list[Json]:
        """The records of a line before migration."""
        return decode_line(self.raw(line))

    def record(self, line: int) -> Json:
        ends = self._ends
        if not 0 < line < len(ends):
            return {}  # a line that is still being written must not be cached
        try:
            cached = self._small if ends[line] - ends[line - 1] <= _SMALL_LINE else self._large
            return cached(line) if type(line) is int else cached(int(line), getattr(line, "index", 0))
        except _Unread:
            return {}

    def records(self, after: int, last: int) -> Records:
        """Yield the records after line `after`, up to `last`. Much faster than reading one by one."""
        ends, protocol = self._ends, self._fold.protocol
        while protocol and after < last:
            stop = min(last, bisect_right(ends, ends[after] + _BULK_READ) - 1)
            if stop > after:
                raws = self.read_range(ends[after], ends[stop]).split(b"\n")[: stop - after]
            else:
                stop, raws = after + 1, [self.raw(after + 1)]
            for line, raw in enumerate(raws, after + 1):
                for index, record in enumerate(decode_line(raw)):
                    yield SharedLine.of(line, index) if index else line, protocol.migrate(record)
            after = stop

    def records_of(self, type_starts: Sequence[str], after: int, last: int) -> Records:
        """Like `records`, but it may leave out those whose type starts otherwise, without decoding them."""
        ends, protocol = self._ends, self._fold.protocol
        # A damaged line can hold a second record.
        is_irregular = (
            self.reader.oversized or last >= len(ends) or self._fold.tree.flaws.between(after, last)
        )
        if not protocol or is_irregular:
            yield from self.records(after, last)
            return
        migrated = protocol.migrated_types
        wanted = tuple(_TYPE_FIRST + start.encode() for start in type_starts)
        while after < last:
            offset = ends[after]
            stop = max(min(last, bisect_right(ends, offset + _BULK_READ) - 1), after + 1)
            block, start = self.read_range(offset, ends[stop]), 0
            view = memoryview(block)
            for line in range(after + 1, stop + 1):
                end = ends[line] - offset
                if block.startswith(wanted, start) or not block.startswith(_TYPE_FIRST, start):
                    try:
                        record = loads(view[start:end])
                        is_plain = type(kind := record["type"]) is str and kind not in migrated
                    except (JSONDecodeError, LookupError, TypeError):
                        is_plain = False
                    if is_plain:
                        yield line, record
                    else:
                        yield from self.records(line - 1, line)
                start = end
            after = stop

    def time_at(self, line: int) -> int:
        """The time of the record on this line, or of the nearest before it that has one."""
        times = (self.record(each).get("time") for each in range(line, max(line - 20, 0), -1))
        return as_time(next((time for time in times if as_time(time)), 0))

    def event(self, line: int) -> Json:
        return as_dict(self.record(line).get("event"))

    def message(self, line: int) -> Json:
        return as_dict(self.record(line).get("message"))

    def input(self, line: int) -> Input:
        """Read an input from its message, or from its `turn.prompt` if the message is missing."""
        record = self.record(line)
        holder = as_dict(record.get("message")) or record
        content = holder.get("content", holder.get("input"))
        return Input(
            parts_of(content), origin_of(holder), as_text(holder.get("id") or holder.get("promptId"))
        )

    def reply(self, reply: Reply) -> str:
        if reply.index == IN_EVENT:
            part = as_dict(self.event(reply.line).get("part"))
        else:
            part = _pick(parts_of(self.message(reply.line).get("content")), reply.index)
        return as_text(part.get("think" if reply.thinking else "text"))

    def request(self, call: Call, at: int) -> CallRequest:
        """Read a call's arguments. Before its `tool.call`, only the approval's `display` has them."""
        asked = as_dict(self.record(call.interactions[0].line).get("request")) if call.interactions else {}
        display = as_dict(asked.get("display")) if asked and call.interactions[0].line <= at else {}
        if not 0 < call.call_line <= at:
            return CallRequest({"questions": asked["questions"]} if "questions" in asked else None, display)
        if call.index != IN_EVENT:
            stored = _pick(as_dicts(self.message(call.call_line).get("toolCalls")), call.index)
            return CallRequest(parse_arguments(stored.get("arguments")), display)
        event = self.event(call.call_line)
        return CallRequest(
            event.get("args"), as_dict(event.get("display")) or display, as_text(event.get("argsRaw"))
        )

    def result(self, line: int) -> Result:
        record = self.record(line)
        holder = as_dict(record.get("message")) or as_dict(as_dict(record.get("event")).get("result"))
        content = holder.get("content", holder.get("output"))
        return Result(content, as_text(holder.get("note") or holder.get("message")))

    def subagent_answer(self, info: TaskInfo) -> str:
        record = self.record(info.summary_line)
        recorded = as_text(record.get("resultSummary") or as_dict(record.get("info")).get("resultSummary"))
        return recorded or answer_of(self.result(info.summary_line).text, info.agent_id)

    def compaction_summary(self, line: int) -> str:
        return summary_text(self.record(line).get("summary", self.message(line)))

    def _migrated(self, line: int, index: int = 0) -> Json:
        protocol = self._fold.protocol
        if not protocol or not (raw := self.raw(line)):
            raise _Unread
        records = decode_line(raw)
        return protocol.migrate(records[index]) if index < len(records) else {}
