"""Maps Kimi Code's record numbers to physical lines.

Branch points name records by number. In a clean file a record's number is its line; empty and
damaged lines shift the count.
"""

from bisect import bisect_left, bisect_right

from transcript.wire.damage import NUL_BYTES, STRAY, Salvage

MAX_LOST_RECORDS = 1_000_000  # in one journal; a larger gap is a wrong number, not a loss


class _Irregular:
    def __init__(self, line: int, found: Salvage, numbers_before: int) -> None:
        self.line = line
        self.records = len(found.records)
        self.fragments = found.fragments
        self.has_nuls = found.damage is not None and found.damage.code == NUL_BYTES
        self.loses_after = 0 < self.records == found.intact
        """True if anything that was lost on this line came after its whole records."""
        self.numbers = found.numbers
        self.last_number = numbers_before + found.numbers

    def last_held(self) -> int:
        """Return the lowest record number at which a branch keeps this line."""
        return self.last_number - (self.numbers - self.records if self.loses_after else 0)


class Numbering:
    def __init__(self) -> None:
        self._irregular: list[_Irregular] = []
        self._guesses: list[_Irregular] = []
        self._may_be_lost = MAX_LOST_RECORDS

    def note(self, line: int, found: Salvage) -> None:
        guessed = found.damage is not None and (found.damage.unparsable or found.damage is STRAY)
        if guessed or found.numbers != 1:
            irregular = _Irregular(line, found, self.last_number(line - 1))
            self._irregular.append(irregular)
            if guessed:
                self._guesses.append(irregular)

    def last_number(self, line: int) -> int:
        """How many records Kimi Code counts up to the end of this line."""
        index = bisect_right(self._irregular, line, key=lambda each: each.line)
        if not index:
            return line
        before = self._irregular[index - 1]
        return before.last_number + line - before.line

    def line_through(self, number: int) -> int:
        """The last line that holds no record beyond this number."""
        index = bisect_right(self._irregular, number, key=_Irregular.last_held)
        line = number
        if index:
            before = self._irregular[index - 1]
            line = before.line + max(number - before.last_number, 0)
        if index < len(self._irregular):
            return min(line, self._irregular[index].line - 1)
        return line

    def confirm(self, line: int, number: int, records_after: int = 0) -> int:
        """Correct the guesses since the last confirmed record, given the true number of this one.

        Returns the remaining difference, which no damaged line explains.
        """
        guesses, self._guesses = self._guesses, []
        if guesses and guesses[-1].line == line and guesses[-1].loses_after:
            self._guesses.append(guesses.pop())
        missing = number + records_after - self.last_number(line)
        if not guesses or not missing or missing > self._may_be_lost:
            return missing
        if missing > 0:
            _add_numbers(guesses, missing)
            self._may_be_lost -= missing
            missing = 0
        else:
            missing = _drop_numbers(guesses, missing)
        self._recount(guesses[0].line)
        return missing

    def _recount(self, first_line: int) -> None:
        line, number = first_line - 1, self.last_number(first_line - 1)
        start = bisect_left(self._irregular, first_line, key=lambda each: each.line)
        for each in self._irregular[start:]:
            number = each.last_number = number + each.line - line - 1 + each.numbers
            line = each.line


def _add_numbers(guesses: list[_Irregular], missing: int) -> None:
    """Assign missing numbers to the likeliest lines: fragments, then NULs, which hide many, then junk."""
    for each in guesses:
        added = min(missing, max(0, each.records + each.fragments - each.numbers))
        each.numbers += added
        missing -= added
    suspects = [each for each in guesses if each.has_nuls] or guesses
    for each in suspects:
        if missing and not each.numbers:
            each.numbers = 1
            missing -= 1
    max(reversed(suspects), key=lambda each: each.fragments > 0).numbers += missing


def _drop_numbers(guesses: list[_Irregular], missing: int) -> int:
    """Remove surplus numbers, first from stray values, which are the likeliest insertions."""
    for each in sorted(guesses, key=lambda each: (each.fragments > 0, -each.line)):
        dropped = min(-missing, each.numbers - each.records)
        each.numbers -= dropped
        missing += dropped
    return missing
