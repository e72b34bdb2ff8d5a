"""The newest turns of a long journal, from the same fold fed only its two ends."""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from transcript.history.bodies import Bodies
from transcript.history.fold import Fold
from transcript.history.nodes import Call, Marker, Reply, Steer, Step, Turn
from transcript.history.outline import Entry, place_line, turn_of
from transcript.wire.lines import decode_line

HEAD_BYTES = 256 << 10
END_BYTES = (512 << 10, 2 << 20, 8 << 20)
"""Each is tried in turn, since the end must hold the newest turn and the one before it."""
_PROMPT = re.compile(rb'"turn\.prompt"')
_UNDOS = ("agent.switched", "context.undo")


class JournalEnd(NamedTuple):
    """A fold that has skipped the middle. Its lines, totals and facts are not those of the journal."""

    fold: Fold
    bodies: Bodies
    offset: int
    """Where in the journal it went on."""
    resumed_line: int
    """Its own number for the line that starts there."""
    settled_line: int
    """From here on its turns are those of the whole journal."""

    def settles(self, entry: Entry) -> bool:
        """Whether the whole journal has this entry too, with the same name, state and words.

        A task can have begun earlier, the log has the causes of retries, and whether a hook rewrote a path
        depends on the working directory. A kind of entry that is not named here is left out.
        """
        if place_line(turn_of(entry) or entry) < self.settled_line:
            return False
        if isinstance(entry, Call):
            outlives_call = entry.result_line and any(not each.answer for each in entry.interactions)
            return not (entry.rewritten or outlives_call)
        return isinstance(entry, Turn | Step | Reply | Steer | Marker)

    def skipped_lines(self, whole: Bodies) -> int | None:
        """What to add to its lines, once all has been folded. None if that is another journal by now."""
        line = bisect_left(whole.reader.ends, self.offset) + 1
        return line - self.resumed_line if whole.raw(line) == self.bodies.raw(self.resumed_line) else None


def fold_end(read: Callable[[int, int], bytes], size: int) -> JournalEnd | None:
    """The end of a main agent's journal, or None where it does not settle the newest turn."""
    head = read(0, min(HEAD_BYTES, size))
    if not (preamble := _preamble(head)):
        return None
    for length in END_BYTES:
        start = max(size - length, len(preamble))
        data = read(start, size)
        if len(prompts := _prompt_offsets(data)) > 1:
            return _fold_settled(preamble, data, prompts, start)
    return None


def _preamble(head: bytes) -> bytes:
    """What comes before the first turn; nothing if turns do not go by the numbers in their records.

    They do not after an imported conversation, or in a journal that the old engine began.
    """
    fold = Fold()
    fold.feed(head)
    turns = fold.tree.turns.values
    if not turns or fold.tree.first_generation == 1 or not all(map(_has_own_number, turns[:-1] or turns)):
        return b""
    return head[: fold.reader.ends[turns[0].line - 1]]


def _prompt_offsets(data: bytes) -> list[int]:
    """Where the whole lines start that are a `turn.prompt`."""
    starts = dict.fromkeys(data.rfind(b"\n", 0, found.start()) + 1 for found in _PROMPT.finditer(data))
    lines = ((start, data[start : data.find(b"\n", start) + 1]) for start in starts if start)
    return [start for start, raw in lines if [each["type"] for each in decode_line(raw)] == ["turn.prompt"]]


def _fold_settled(preamble: bytes, data: bytes, prompts: list[int], start: int) -> JournalEnd | None:
    """Fold from the first prompt after the last undo or flaw: both can be about what was skipped."""
    resumed_line, after_undo = preamble.count(b"\n") + 1, False
    while prompts:
        joined, fold = preamble + data[prompts[0] :], Fold()
        fold.feed(joined)
        fold.pause()
        tree = fold.tree
        undo = tree.latest_line(tree.line, *_UNDOS)
        doubt = max([undo, *tree.flaws.lines[-1:]])
        if doubt < resumed_line:
            break
        after = prompts[0] + fold.reader.ends[doubt] - len(preamble)
        prompts, after_undo = [each for each in prompts if each >= after], doubt == undo
    else:
        return None
    # The turn before the first can still have records to come, and can hand over to it.
    turns = tree.turns.values
    settled = turns if after_undo else turns[1:]
    if not settled or any(turn.infers_end or not _has_own_number(turn) for turn in turns):
        return None
    bodies = Bodies(fold, lambda first, stop: joined[first:stop])
    return JournalEnd(fold, bodies, start + prompts[0], resumed_line, settled[0].shown_line)


def _has_own_number(turn: Turn) -> bool:
    return turn.ordinal == turn.engine_id
