"""Folds only the start and the end of a long journal, to show its newest turns early."""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from transcript.history.bodies import Bodies
from transcript.history.fold import Fold
from transcript.history.nodes import Call, Marker, Reply, Steer, Step, Turn
from transcript.history.outline import Entry, place_line, turn_of
from transcript.values import as_dict, as_int
from transcript.wire.lines import decode_line

HEAD_BYTES = 256 << 10
END_BYTES = (384 << 10, 2 << 20, 8 << 20)
"""The sizes to try, in order. The end must hold the newest turn and the one before it."""
_PROMPT = re.compile(rb'"turn\.prompt"')
_UNDOS = ("agent.switched", "context.undo")
_FLAWS_FROM_SKIPPING = ("miscounted_records", "bad_branch")
"""The flaws that a valid undo gets when the lines and branches before it were skipped."""


class JournalEnd(NamedTuple):
    """A fold that skipped the middle of the journal. Its line numbers, totals and facts are not valid."""

    fold: Fold
    bodies: Bodies
    offset: int
    """The byte offset where folding resumed."""
    resumed_line: int
    """The line number, in this fold, of the line at `offset`."""
    settled_line: int
    """From this line on, the turns are the same as in the whole journal."""

    def settles(self, entry: Entry) -> bool:
        """Whether the whole journal has this entry too, with the same name, state and text.

        Only an undo's text may differ, because it names branches. Tasks, retries and rewritten calls are left
        out: a task may have begun earlier, retry causes are in the log, and detecting a rewritten path needs
        the working directory. So is any kind of entry that is not named here.
        """
        if place_line(turn_of(entry) or entry) < self.settled_line:
            return False
        if isinstance(entry, Call):
            outlives_call = entry.result_line and any(not each.answer for each in entry.interactions)
            return not (entry.rewritten or outlives_call)
        if isinstance(entry, Marker):
            return entry.name != "damage"
        return isinstance(entry, Turn | Step | Reply | Steer)

    def skipped_lines(self, whole: Bodies) -> int | None:
        """Return the number of skipped lines, given the whole fold. None if the journal has been replaced."""
        line = bisect_left(whole.reader.ends, self.offset) + 1
        return line - self.resumed_line if whole.raw(line) == self.bodies.raw(self.resumed_line) else None


def fold_end(read: Callable[[int, int], bytes], size: int) -> JournalEnd | None:
    """Fold the end of a main journal. None if that is not enough to show the newest turn correctly."""
    head = read(0, min(HEAD_BYTES, size))
    if not (preamble := _preamble(head)):
        return None
    for length in END_BYTES:
        start = max(size - length, len(preamble))
        data = read(start, size)
        if end := _fold_settled(preamble, data, _prompt_offsets(data), start):
            return end
    return None


def _preamble(head: bytes) -> bytes:
    """Return the bytes before the first turn, or none if the turn numbers in records cannot be trusted.

    They cannot after an imported conversation, or in a journal that the old engine began.
    """
    fold = Fold()
    fold.feed(head)
    turns = fold.tree.turns.values
    if not turns or fold.tree.first_generation == 1 or not all(map(_has_own_number, turns[:-1] or turns)):
        return b""
    return head[: fold.reader.ends[turns[0].line - 1]]


def _prompt_offsets(data: bytes) -> list[int]:
    """Return the offset of each complete `turn.prompt` line."""
    starts = dict.fromkeys(data.rfind(b"\n", 0, found.start()) + 1 for found in _PROMPT.finditer(data))
    lines = ((start, data[start : data.find(b"\n", start) + 1]) for start in starts if start)
    return [start for start, raw in lines if [each["type"] for each in decode_line(raw)] == ["turn.prompt"]]


def _fold_settled(preamble: bytes, data: bytes, prompts: list[int], start: int) -> JournalEnd | None:
    """Fold from the first prompt after the last record that may refer to skipped lines."""
    resumed_line, after_undo = preamble.count(b"\n") + 1, False
    while prompts:
        joined, fold = preamble + data[prompts[0] :], Fold()
        fold.feed(joined)
        fold.pause()
        tree, bodies = fold.tree, _bodies_in(fold, joined)
        # The skipped turn before the first may still get late records, or be continued by it.
        settled = tree.turns.values if after_undo else tree.turns.values[1:]
        undos = {line for name in _UNDOS for line in tree.lines_of.get(name, ())}
        doubts = [line for line in undos if not _stays_within(fold, bodies, line, resumed_line)]
        flaws = (
            flaw
            for flaw in tree.flaws.values
            if flaw.line not in undos or flaw.code not in _FLAWS_FROM_SKIPPING
        )
        doubt = max([0, *doubts, *(flaw.line for flaw in flaws)])
        if doubt < resumed_line:
            is_numbered = all(_has_own_number(turn) and not turn.infers_end for turn in tree.turns.values)
            if not is_numbered or tree.last_turn.now not in settled:
                return None
            return JournalEnd(fold, bodies, start + prompts[0], resumed_line, settled[0].shown_line)
        after = prompts[0] + fold.reader.ends[doubt] - len(preamble)
        prompts, after_undo = [each for each in prompts if each >= after], doubt in undos
    return None


def _bodies_in(fold: Fold, data: bytes) -> Bodies:
    return Bodies(fold, lambda start, stop: data[start:stop])


def _stays_within(fold: Fold, bodies: Bodies, line: int, resumed_line: int) -> bool:
    """Whether the undo on this line cuts at the same place as in the whole journal.

    Its record numbers do not fit this fold, which counted turns back instead. The whole fold may use either
    method, so both must agree.
    """
    tree, numbering, record = fold.tree, fold.reader.numbering, bodies.record(line)
    branch = tree.branch.at(line)
    if branch.line != line:  # no new branch: an undo's second record, or an undo that removed nothing
        follows_edge = tree.latest_line(line - 1, *_UNDOS) == branch.line and not branch.legacy
        return follows_edge and branch.line > 0 and not tree.turns.between(branch.line, line)
    if branch.base_line < resumed_line:
        return False
    if record.get("type") == "context.undo":
        return True
    base, own = as_int(as_dict(record.get("base")).get("line")), as_int(record.get("legacyUndoLine"))
    if base is None or own is None:
        return False
    numbered = numbering.line_through(numbering.last_number(line) - (own - 1 - base))
    first, last = sorted((numbered, branch.base_line))
    kept = tree.last_turn.at(first)
    is_between_turns = bool(kept and kept.ending and kept.ending.line <= first)
    return first == last or (is_between_turns and not tree.items.between(first, last))


def _has_own_number(turn: Turn) -> bool:
    return turn.ordinal == turn.engine_id
