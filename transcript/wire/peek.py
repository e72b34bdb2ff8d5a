"""What a journal's first and last records say, without a fold. The cost does not grow with its size."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, tee

from transcript.values import Json, as_dict, as_int, as_text, as_time

_PROTOCOLS_WITHOUT_TURN_END = ("1.0", "1.1", "1.2", "1.3", "1.4")
_IN_A_TURN = ("turn.prompt", "context.append_loop_event")
_FAILURES = ("failed", "blocked")
_MESSAGE = "context.append_message"
_COMPACTION = ("full_compaction.begin", "full_compaction.complete", "full_compaction.cancel")
_CLOSING_TIME = re.compile(rb',"time":([1-9][0-9]{0,13})\}\r?\n\Z')
CLOSING_BYTES = 32


def closing_time(last_bytes: bytes) -> int:
    """Return the time that ends a journal's last `CLOSING_BYTES`, or 0. Most records end with their time."""
    found = _CLOSING_TIME.search(last_bytes)
    return as_time(int(found[1])) if found else 0


class JournalPeek:
    def __init__(self, forwards: Callable[[bytes], Iterator[Json]], backwards: Iterator[Json | None]) -> None:
        """`forwards` yields the first records whose lines contain the given bytes.

        `backwards` yields the last records, newest first, and None for a damaged line.
        """
        self._forwards, self._parsed = forwards, backwards

    def first_record(self) -> Json | None:
        return next(self._forwards(b""), None)

    def created_at(self) -> int:
        return as_time((self.first_record() or {}).get("created_at"))

    def has_valid_start(self) -> bool:
        """Whether there is a first record, and it is either a valid header or no header."""
        first = self.first_record()
        if first is None or first["type"] != "metadata":
            return first is not None
        return type(first.get("protocol_version")) is str and type(first.get("created_at")) in (int, float)

    def first_prompt(self) -> str | None:
        from transcript.wire.messages import origin_of, typed_parts

        for record in self._forwards(b'"user"'):
            message = as_dict(record.get("message")) if record["type"] == _MESSAGE else record
            typed = record["type"] == "turn.prompt" or message.get("role") == "user"
            if typed and (origin := origin_of(message))["kind"] == "user":
                parts = typed_parts(message.get("input") or message.get("content"), origin)
                if words := " ".join(as_text(part.get("text")) for part in parts).split():
                    return " ".join(words)
        return None

    def is_torn(self) -> bool:
        """Whether the last line is damaged."""
        return next(self._backwards(), {}) is None

    def last_time(self) -> int:
        """Return the time of the last record that has one, or 0."""
        times = (as_time(each.get("time")) for each in filter(None, self._backwards()))
        return next(filter(None, times), 0)

    def last_turn_failed(self) -> bool | None:
        """Whether the last turn failed. None unless the journal ends with a turn that is clearly over."""
        records = self._turn_records("context.clear", "agent.switched")
        last = next(records, {"type": ""})
        if last["type"] == "context.undo":
            return False if _undo_leaves_no_failure(chain([last], records)) else None
        if last["type"] == "turn.ended" and "promptIds" not in last:
            return None if self.turn_open() else last.get("reason") in _FAILURES
        is_last_step = as_dict(last.get("event")).get("finishReason") == "end_turn"
        if not is_last_step or "agentId" in last:
            return None
        return (
            False
            if (self.first_record() or {}).get("protocol_version") in _PROTOCOLS_WITHOUT_TURN_END
            else None
        )

    def is_compacting(self) -> bool:
        return next(self._turn_records(*_COMPACTION), {"type": ""})["type"] == _COMPACTION[0]

    def ends_in_a_step(self) -> bool:
        """Whether the last turn has begun a step and has no end, in a release that would record one."""
        last = next(self._turn_records("context.clear", "agent.switched", "forked", _MESSAGE), {"type": ""})
        return last["type"] == "context.append_loop_event" and "agentId" in last

    def turn_open(self) -> bool:
        """Whether the last turn has no end. This is useful only for releases that write `turn.ended`."""
        records = self._turn_records()
        last = next(records, {"type": ""})
        if last["type"] != "turn.ended":
            return last["type"] in _IN_A_TURN
        if last.get("reason") != "cancelled":
            return False
        before = next(records, {})  # a queued prompt can overtake the end of a cancelled turn
        begun, ended = (as_int(each.get("turnId")) for each in (as_dict(before.get("event", before)), last))
        return begun is not None and ended is not None and begun > ended

    def writes_presence_files(self) -> bool:
        """Whether the release that ran the last turn writes presence files."""
        from transcript.wire.generations import leaves_presence_files

        return leaves_presence_files(self.first_record() or {}, filter(None, self._backwards()))

    def _backwards(self) -> Iterator[Json | None]:
        """Iterate from the last record again. Each record is parsed only once."""
        self._parsed, fresh = tee(self._parsed)
        return fresh

    def _turn_records(self, *also: str) -> Iterator[Json]:
        wanted = ("turn.ended", "context.undo", *_IN_A_TURN, *also)
        return (record for record in self._backwards() if record and record["type"] in wanted)


def _undo_leaves_no_failure(backwards: Iterator[Json]) -> bool:
    """Whether no turn failed, among those that the undos may remove and the one before them.

    Only the fold knows exactly where an undo cuts, but it removes at most `count` prompts of the user.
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
