"""Finds lost writes: they succeeded, but their text was gone when the turn ended."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from transcript.files.events import ABSENT, OVERSIZE, FileCall
from transcript.files.history import FileHistory
from transcript.files.operations import Operation, as_edited
from transcript.files.period import TurnPeriod
from transcript.files.proof import Proof

_WORD = re.compile(rb"\w+")


class LostWrite(NamedTuple):
    path: str
    use: FileCall
    rivals: list[str]
    """The agents that wrote to the file at the same time."""
    is_certain: bool
    """False if Kimi Code may have skipped the file. See `Proof.is_checkpoint_doubtful`."""


def lost_writes(history: FileHistory, period: TurnPeriod) -> Iterator[LostWrite]:
    """Yield a period's lost writes. Deleted files are skipped, since temporary files end that way."""
    for path in (path for path, uses in period.uses.items() if any(use.writes for use in uses)):
        proof = history.proof(period, path)
        first, last = proof.tracked, proof.closing
        if not first or not last or last.digest in (ABSENT, OVERSIZE) or proof.matches_checkpoint:
            continue
        final = history.cache.contents.get(last)
        for use in _lost(proof, final, first.digest == last.digest):
            rivals = [each.journal.agent_id for each in proof.writes if each.races(use)]
            yield LostWrite(path, use, rivals, not proof.is_checkpoint_doubtful)


def _lost(proof: Proof, final: bytes | None, is_as_it_began: bool) -> Iterator[FileCall]:
    operations = [(use, operation) for use in proof.writes if (operation := use.operation())]
    if is_as_it_began and len(operations) == 1:
        yield from (use for use, each in operations if each.old != each.new)
        return
    first_final = next(
        (at for at, each in enumerate(proof.replays) if each.data == final), len(proof.replays)
    )
    for index, (use, operation) in enumerate(operations if final is not None else ()):
        later = [each for other, each in operations[index + 1 :] if not other.races(use)]
        if any(each.kind == "overwrite" or _reworks(each, operation) for each in later):
            continue
        rivals = [each.new for other, each in operations if other.races(use) and each.kind == "overwrite"]
        is_older = first_final <= index or final in rivals
        if _is_gone(operation, final or b"", proof.replays[-1].data or b"", is_older):
            yield use


def _reworks(later: Operation, earlier: Operation) -> bool:
    return later.kind == "edit" and (later.old in earlier.new or earlier.new in later.old)


def _is_gone(operation: Operation, final: bytes, expected: bytes, is_older: bool) -> bool:
    """Whether the old text is back or the new words are absent. Reformatted text is not gone."""
    if operation.kind == "overwrite":
        return is_older and final != operation.new
    old, new, text = operation.old, operation.new, as_edited(final)
    if old not in new:
        return text.count(old) > as_edited(expected).count(old) and (
            new in old or new not in text or is_older
        )
    words = set(_WORD.findall(new)) - set(_WORD.findall(old))
    return old in text and new not in text and (is_older or not words <= set(_WORD.findall(text)))
