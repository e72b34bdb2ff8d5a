"""Kimi Code's record numbers beside physical lines.

Branch points name records by number. In a clean file a record's number is its line; empty and
damaged lines shift the count.
"""

from bisect import bisect_left, bisect_right

from transcript.wire.damage import Salvage

MAX_LOST_RECORDS = 1_000_000  # a larger gap is a wrong number, not a loss


class _Irregular:
    __slots__ = ("fragments", "last_number", "line", "numbers", "records")

    def __init__(self, line: int, found: Salvage, numbers_before: int) -> None:
        self.line = line
        self.records = len(found.records)
        self.fragments = found.fragments
        self.numbers = found.numbers
        self.last_number = numbers_before + found.numbers


class Numbering:
    def __init__(self) -> None:
        self._irregular: list[_Irregular] = []
        self._guesses: list[_Irregular] = []

    def note(self, line: int, found: Salvage) -> None:
        guessed = found.damage is not None and found.damage.unparsable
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
        index = bisect_right(self._irregular, number, key=lambda each: each.last_number)
        line = number
        if index:
            before = self._irregular[index - 1]
            line = before.line + number - before.last_number
        if index < len(self._irregular):
            return min(line, self._irregular[index].line - 1)
        return line

    def confirm(self, line: int, number: int, records_after: int = 0) -> int:
        """Learn the true number of a record, and let it overrule the guesses made since the last one.

        Returns by how much the count is still off, which no damaged line accounts for.
        """
        guesses, self._guesses = self._guesses, []
        missing = number + records_after - self.last_number(line)
        if not guesses or not missing:
            return missing
        missing = _add_numbers(guesses, missing) if missing > 0 else _drop_numbers(guesses, missing)
        self._recount(guesses[0].line)
        return missing

    def _recount(self, first_line: int) -> None:
        line, number = first_line - 1, self.last_number(first_line - 1)
        start = bisect_left(self._irregular, first_line, key=lambda each: each.line)
        for each in self._irregular[start:]:
            number = each.last_number = number + each.line - line - 1 + each.numbers
            line = each.line


def _add_numbers(guesses: list[_Irregular], missing: int) -> int:
    """Uncounted fragments are the likeliest lost records, then lines that are only junk."""
    for each in guesses:
        added = min(missing, max(0, each.records + each.fragments - each.numbers))
        each.numbers += added
        missing -= added
    for each in guesses:
        if missing and not each.numbers:
            each.numbers = 1
            missing -= 1
    if missing <= MAX_LOST_RECORDS:
        guesses[-1].numbers += missing
        return 0
    return missing


def _drop_numbers(guesses: list[_Irregular], missing: int) -> int:
    for each in reversed(guesses):
        dropped = min(-missing, each.numbers - each.records)
        each.numbers -= dropped
        missing += dropped
    return missing
