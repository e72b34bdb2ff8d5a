"""A three-way merge that takes one change out of a file and keeps every other line."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from transcript.files.operations import BOM, as_crlf, as_lf, is_crlf, is_utf8, split_lines
from transcript.line_edits import LineEdit, line_edits


class Clash(NamedTuple):
    """A place where the change to revert overlaps a later change."""

    line: int
    """The line in the current file, from 1, or 0 if it is not known."""
    before: bytes
    written: bytes
    now: bytes


class Conflict(Exception):
    """The change cannot be reverted without touching somebody else's."""

    def __init__(self, reason: str, *clashes: Clash) -> None:
        super().__init__(reason)
        self.clashes = clashes


def take_back(before: bytes, after: bytes, now: bytes) -> bytes:
    """Return `now` without the change from `before` to `after`. Raises Conflict."""
    if now in (before, after):
        return before
    if not is_utf8(before):
        raise Conflict("it was not UTF-8, so it comes back only while it is as the agent left it")
    bom_source = before if after.startswith(BOM) == now.startswith(BOM) else now
    bom = BOM if bom_source.startswith(BOM) else b""
    before, after, now = (each.removeprefix(BOM) for each in (before, after, now))
    if is_crlf(now) and b"\r" not in after:
        before, after = as_crlf(before), as_crlf(after)
    elif is_crlf(after) and b"\r" not in now and b"\n" in now:
        before, after = as_lf(before), as_lf(after)
    # The last line is compared with a line end, so that adding a line after it does not change it.
    end = b"\r\n" if is_crlf(now if b"\n" in now else after) else b"\n"
    old, written, present = (
        split_lines(each + end if _is_open(each) else each) for each in (before, after, now)
    )
    lines = _merged(old, written, present)
    if not is_utf8(now) and not all(line.isascii() for line in set(lines) - set(present)):
        raise Conflict("it is no longer UTF-8")
    has_same_end = _is_open(after) == _is_open(now) and written[-1:] == present[-1:]
    is_open = _is_open(before) and lines[-1:] == old[-1:] if has_same_end else _is_open(now)
    if has_same_end and _is_open(before) == _is_open(after):
        is_open = _is_open(now)
    merged = b"".join(lines)
    return bom + (merged.removesuffix(end) if is_open and lines[-1:] != [end] else merged)


def with_one_hunk_undone(before: bytes, after: bytes, shown: bytes, line: int) -> bytes:
    """Return `after` with one hunk reverted: the hunk that wrote line `line` of the later content `shown`."""
    old, new = split_lines(before), split_lines(after)
    for kind, old_start, _, new_start, new_stop in line_edits(new, split_lines(shown)):
        if kind == "equal" and new_start <= line < new_stop:
            written_at = old_start + line - new_start
            for hunk in line_edits(new, old):
                if hunk.kind == "changed" and hunk.old_start <= written_at < hunk.old_stop:
                    new[hunk.old_start : hunk.old_stop] = old[hunk.new_start : hunk.new_stop]
                    return b"".join(new)
    raise Conflict("the hunk cannot be told from the rest of its call")


def _is_open(data: bytes) -> bool:
    """Whether the last line has no line end."""
    return bool(data) and not data.endswith(b"\n")


def _merged(old: list[bytes], written: list[bytes], present: list[bytes]) -> list[bytes]:
    from_written, from_old = _LineMap(written, present), _LineMap(old, present)
    surplus = Counter(present) - Counter(old)
    lines: list[bytes] = []
    clashes: list[Clash] = []
    copied = 0
    for hunk in _changes(written, old):
        added, removed = written[hunk.old_start : hunk.old_stop], old[hunk.new_start : hunk.new_stop]
        start = from_written.find(hunk.old_start, hunk.old_stop, with_neighbours=not added)
        if start is not None:
            lines += present[copied:start] + removed
            copied = start + len(added)
            continue
        own = {line for line in added if line.strip()} - set(removed)
        is_replacement = bool(added and removed) and set(added).isdisjoint(removed)
        is_back = from_old.find(hunk.new_start, hunk.new_stop, with_neighbours=not is_replacement)
        if is_back is None or any(line in surplus for line in own):
            first, stop = from_written.around(hunk.old_start, hunk.old_stop)
            clashes.append(
                Clash(first + 1, b"".join(removed), b"".join(added), b"".join(present[first:stop]))
            )
    if clashes:
        raise Conflict("the same lines were changed since", *clashes)
    return lines + present[copied:]


class _LineMap:
    """Maps the lines of an earlier content to their positions in the current one."""

    def __init__(self, earlier: list[bytes], present: list[bytes]) -> None:
        self._earlier, self._present = earlier, present
        self._texts = [b"".join([b"\n", *lines]) for lines in (earlier, present)]
        self._changes = [*_changes(earlier, present)]
        self._stops = [change.old_stop for change in self._changes]
        self._is_unique: dict[int, bool] = {}

    def find(self, start: int, stop: int, *, with_neighbours: bool) -> int | None:
        """Return where these lines start now. None if they were changed, or may be mistaken for others."""
        index = bisect_right(self._stops, start)
        previous = self._changes[index - 1] if index else None
        following = self._changes[index] if index < len(self._changes) else None
        first, shift = (previous.old_stop, previous.new_stop - previous.old_stop) if previous else (0, 0)
        last = following.old_start if following else len(self._earlier)
        if stop > last or (
            with_neighbours and ((previous and start == first) or (following and stop == last))
        ):
            return None
        if index not in self._is_unique:
            run = b"".join([b"\n", *self._earlier[first:last]])
            self._is_unique[index] = all(text.find(run, text.find(run) + 1) < 0 for text in self._texts)
        return start + shift if self._is_unique[index] else None

    def around(self, start: int, stop: int) -> tuple[int, int]:
        """Return the current range for this earlier one, widened by the changes that touch it."""
        earlier = [each for each in self._changes if each.old_stop < start]
        touching = [each for each in self._changes[len(earlier) :] if each.old_start <= stop]
        shift = earlier[-1].new_stop - earlier[-1].old_stop if earlier else 0
        if not touching:
            return start + shift, stop + shift
        first, last = touching[0], touching[-1]
        return min(start, first.old_start) + shift, last.new_stop + max(stop - last.old_stop, 0)


def _changes(old: list[bytes], new: list[bytes]) -> Iterator[LineEdit]:
    """Yield the changed ranges. If repeated lines allow several positions for one, it covers all of them."""
    pending: LineEdit | None = None
    edits = line_edits(old, new)
    for index, (kind, old_start, old_stop, new_start, new_stop) in enumerate(edits):
        if kind == "equal":
            continue
        up = down = 0
        if old_start == old_stop or new_start == new_stop:
            lines, start, stop = (
                (new, new_start, new_stop) if new_start < new_stop else (old, old_start, old_stop)
            )
            room_up, room_down = (
                edits[at].old_stop - edits[at].old_start if 0 <= at < len(edits) else 0
                for at in (index - 1, index + 1)
            )
            while up < room_up and lines[start - up - 1] == lines[stop - up - 1]:
                up += 1
            while down < room_down and lines[start + down] == lines[stop + down]:
                down += 1
        change = LineEdit(kind, old_start - up, old_stop + down, new_start - up, new_stop + down)
        if pending and change.old_start <= pending.old_stop:
            change = change._replace(old_start=pending.old_start, new_start=pending.new_start)
        elif pending:
            yield pending
        pending = change
    if pending:
        yield pending
