"""Works out the content before and after each Write or Edit, and how to revert it."""

import heapq
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from copy import copy
from typing import NamedTuple

from transcript.files.events import ABSENT, FileCall, FileHash, Moment
from transcript.files.history import FileHistory
from transcript.files.merge import Clash, Conflict, take_back
from transcript.files.operations import Operation, as_edited
from transcript.files.packing import Packer, unpacked
from transcript.files.proof import Proof
from transcript.files.readings import FileRead
from transcript.history.nodes import Call

_EXCERPTS_KEPT = 32
_CONTEXT_LINES = 2


class UnknownContent(Exception):
    """The session does not show the content before a call."""


class FileStep:
    """A change with the whole file before and after. None means that the file does not exist."""

    __match_args__ = ("before", "after")

    def __init__(self, before: bytes | None, after: bytes | None, packer: Packer | None = None) -> None:
        """Steps that have the same `packer` share the memory of their common content."""
        packer = packer or Packer()
        self._before, self._after = packer.pack(before), packer.pack(after)

    @property
    def before(self) -> bytes | None:
        return unpacked(self._before)

    @property
    def after(self) -> bytes | None:
        return unpacked(self._after)

    def followed_by(self, later: "FileStep") -> "FileStep":
        both = copy(self)
        both._after = later._after
        return both

    def opposite(self) -> "FileStep":
        step = copy(self)
        step._before, step._after = self._after, self._before
        return step

    def taken_back(self, now: bytes | None) -> bytes | None:
        before, after = self.before, self.after
        if before == after:
            return now
        if now in (before, after):
            return before
        if now is None:
            raise Conflict("it was removed or renamed since")
        if before is None:
            raise Conflict("it was new, and has been changed since", Clash(1, b"", after or b"", now))
        if after is None:
            raise Conflict("another file is in its place")
        return take_back(before, after, now)


class TextStep(NamedTuple):
    """An Edit of a file that is only partly known. Both sides include the surrounding text."""

    before: bytes
    after: bytes

    def opposite(self) -> "TextStep":
        return TextStep(self.after, self.before)

    def taken_back(self, now: bytes | None) -> bytes | None:
        if now is None:
            raise Conflict("it was removed or renamed since")
        text = as_edited(now)
        if self.before in text and self.before not in self.after:
            if self.after not in text or self.after in self.before:
                return now
        elif (result := Operation("edit", self.after, self.before).applied(now)) is not None:
            return result
        reason = (
            "its new text is there more than once" if self.after in text else "its new text was changed since"
        )
        raise Conflict(reason, Clash(0, self.before, self.after, b""))


RevertStep = FileStep | TextStep


def take_back_all(steps: Sequence[RevertStep], now: bytes | None) -> bytes | None:
    """Return the content without these steps, which are given oldest first. Raises Conflict."""
    joined = _joined(steps)
    if joined and isinstance(joined[0], FileStep) and now == joined[0].before and now != joined[-1].after:
        return now
    if len(joined) < len(steps):  # the joined steps are faster, but fail if some are already reverted
        with suppress(Conflict):
            return _newest_first(joined, now)
    try:
        return _newest_first(steps, now)
    except Conflict:
        if _are_all_gone(joined, now):
            return now
        raise


def _joined(steps: Sequence[RevertStep]) -> list[RevertStep]:
    """Merge consecutive steps that have no other change between them."""
    joined: list[RevertStep] = []
    for step in steps:
        previous = joined[-1] if joined else None
        if isinstance(previous, FileStep) and isinstance(step, FileStep) and previous.after == step.before:
            joined[-1] = previous.followed_by(step)
        else:
            joined.append(step)
    return joined


def _newest_first(steps: Sequence[RevertStep], now: bytes | None) -> bytes | None:
    for step in reversed(steps):
        now = step.taken_back(now)
    return now


def _are_all_gone(steps: Sequence[RevertStep], now: bytes | None) -> bool:
    """Whether all steps are already reverted, tested by applying them again and then reverting them."""
    if len(steps) < 2:
        return False
    try:
        redone = _newest_first([step.opposite() for step in reversed(steps)], now)
        return _newest_first(steps, redone) == now
    except Conflict:
        return False


def steps_of(
    history: FileHistory, names: Collection[str], chosen: Collection[FileCall], now: bytes | None
) -> list[RevertStep]:
    """Return the steps of some writes to one file, which may have several names. Raises UnknownContent.

    The current content, `now`, may match a recorded hash. That can recover versions that have no backup.
    """
    history = history if now is None else history.with_backup(now)
    calls = {use.call for use in chosen}
    first, last = _periods_needed(history, names, chosen)
    by_name = [
        ((event, proof) for proof in history.proofs(name, first, last) for event in proof.events)
        for name in names
    ]
    file, steps = _KnownFile(), list[RevertStep]()
    for event, proof in heapq.merge(*by_name, key=lambda each: each[0].start):
        if isinstance(event, FileHash):
            file.take_hash(event, history.cache.contents.get(event))
        elif not event.writes:
            file.take_reading(event, event.reading())
        elif event.outcome != "failed":
            if len(names) == 1:
                file.take_proof(event, proof)
            file.settle_last_newline(event, now or b"")
            if event.call in calls:
                steps.append(file.step_of(event, proof, calls))
            file.take_write(event, proof)
    return steps


def _periods_needed(
    history: FileHistory, names: Collection[str], chosen: Collection[FileCall]
) -> tuple[int, int]:
    """The first and last period to follow. Earlier ones add nothing if each write's input is proved."""
    (name, *other_names), periods = names, [use.start.period for use in chosen]
    first, last = min(periods), max(periods)
    if other_names or first <= last - first:  # the test would cost more than it saves
        return 0, last
    inputs = (history.proof(history.period(use.start.period), name).before(use) for use in chosen)
    return first if all(each.data is not None for each in inputs) else 0, last


class _KnownFile:
    """What the hashes, reads and writes so far show about a file.

    An Edit records its own change, so outdated content is enough to locate it. An overwrite does not record
    what it replaced, so it needs up-to-date content.
    """

    def __init__(self) -> None:
        self._data: bytes | None = None
        self._exists = True
        self._seen_at: Moment | None = None
        """When `_data` was last known to be the whole file."""
        self._is_proved = False
        self._knows_line_ends = False
        """False after a Read alone, which hides the line ends and the BOM."""
        self._pages: FileRead | None = None
        self._excerpts: deque[bytes] = deque(maxlen=_EXCERPTS_KEPT)
        self._last_write: FileCall | None = None
        self._packer = Packer()

    def take_hash(self, hashed: FileHash, data: bytes | None) -> None:
        self._exists, self._knows_line_ends = hashed.digest != ABSENT, data is not None
        self._seen_at = None if data is None else hashed.start
        self._data = self._data if data is None else data

    def take_reading(self, use: FileCall, reading: FileRead | None) -> None:
        if reading is None:
            return
        pages = self._pages = reading.joined(self._pages)
        agrees = self._data is not None and self._exists == reading.exists and reading.agrees(self._data)
        if not pages.is_whole:
            self._excerpts.append(b"\n".join(reading.lines))
            self._seen_at = self._seen_at if agrees else None
            return
        if not agrees:
            self._knows_line_ends &= self._exists
            self._data = pages.variants(self._data or b"\n")[0] if reading.exists else b""
        self._exists = reading.exists
        self._seen_at = use.stop if self._knows_line_ends or not reading.exists else None

    def take_proof(self, use: FileCall, proof: Proof) -> None:
        state = proof.before(use)
        self._is_proved = state.data is not None
        if self._is_proved:
            self._data, self._exists, self._seen_at = state.data, bool(state.exists), use.start

    def settle_last_newline(self, use: FileCall, now: bytes) -> None:
        """Drop the final newline that a Read assumed, if an append was joined directly to the last line."""
        operation = None if self._knows_line_ends or self._is_proved else use.operation()
        if self._data and operation and operation.kind == "append":
            unended = self._data.removesuffix(b"\n")
            last_line = unended.rpartition(b"\n")[2]
            if (
                last_line
                and last_line + operation.new in now
                and last_line + b"\n" + operation.new not in now
            ):
                self._data = unended

    def take_write(self, use: FileCall, proof: Proof) -> None:
        operation, self._last_write, self._pages = use.operation(), use, None
        data = operation.applied(self._data) if operation else None
        if operation is None or data is None or use.outcome != "done":
            self._seen_at = None
        elif operation.kind == "overwrite" or self._is_current(use, proof):
            self._seen_at, self._knows_line_ends = use.stop, True
        self._data, self._exists = self._data if data is None else data, True
        if operation and operation.kind == "edit":
            edited = [each.replace(operation.old, operation.new) for each in self._excerpts]
            self._excerpts = deque([operation.new, *edited], maxlen=_EXCERPTS_KEPT)

    def step_of(self, use: FileCall, proof: Proof, chosen: Collection[Call]) -> RevertStep:
        if (operation := use.operation()) is None:
            raise UnknownContent("its call does not record the change in a known form")
        after, before = operation.applied(self._data), self._data if self._exists else None
        if operation.kind == "edit":
            return self._text_step(operation) if after is None else FileStep(before, after, self._packer)
        previous = self._last_write
        # A shell command's change between two chosen writes of a turn was overwritten, so it is reverted too.
        is_seen_in_turn = self._seen_at is not None and self._seen_at.period == use.start.period
        follows_chosen = (
            is_seen_in_turn
            and previous
            and previous.call in chosen
            and previous.start.period == use.start.period
        )
        adds_to_known_text = operation.kind == "append" and before
        if self._data is not None and (self._is_current(use, proof) or follows_chosen or adds_to_known_text):
            return FileStep(before, after, self._packer)
        raise UnknownContent("the session does not show what the file held before the Write")

    def _is_current(self, use: FileCall, proof: Proof) -> bool:
        seen = self._seen_at
        return self._is_proved or bool(
            seen and seen.period == use.start.period and proof.is_watched(seen, use.start)
        )

    def _text_step(self, edit: Operation) -> TextStep:
        """Locate an Edit by the text around it, since its new text may also appear elsewhere."""
        for excerpt in reversed(self._excerpts) if edit.times == 1 else ():
            if excerpt.count(edit.old) == 1:
                head, _, tail = excerpt.partition(edit.old)
                head = b"\n".join(head.split(b"\n")[-_CONTEXT_LINES - 1 :])
                tail = b"\n".join(tail.split(b"\n")[: _CONTEXT_LINES + 1])
                if (head + tail).strip():
                    return TextStep(head + edit.old + tail, head + edit.new + tail)
        if edit.times == 1 and edit.old in edit.new:  # the old text was there only once
            return TextStep(edit.old, edit.new)
        raise UnknownContent("the session does not show where in the file the Edit was made")
