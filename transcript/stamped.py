"""Values stamped with the journal line that set them."""

from bisect import bisect_right
from typing import Generic, TypeVar

T = TypeVar("T")


class Stamped(Generic[T]):
    """A list that only grows, in line order. One thread may add while others read earlier lines."""

    __slots__ = ("lines", "values")

    def __init__(self) -> None:
        self.lines: list[int] = []
        self.values: list[T] = []

    def add(self, line: int, value: T) -> None:
        self.values.append(value)
        self.lines.append(line)

    def count(self, at: int) -> int:
        return bisect_right(self.lines, at)

    def latest(self, at: int) -> T | None:
        count = bisect_right(self.lines, at)
        return self.values[count - 1] if count else None

    def until(self, at: int) -> list[T]:
        return self.values[: self.count(at)]

    def between(self, after: int, at: int) -> list[T]:
        return self.values[self.count(after) : self.count(at)]


class Fact(Stamped[T]):
    """A value that changes along the journal, starting from an initial value."""

    __slots__ = ()

    def __init__(self, initial: T) -> None:
        super().__init__()
        self.add(0, initial)

    @property
    def now(self) -> T:
        return self.values[-1]

    def at(self, line: int) -> T:
        return self.values[bisect_right(self.lines, line) - 1]

    def set(self, line: int, value: T) -> None:
        if value != self.values[-1]:
            self.add(line, value)

    def revert(self, line: int, to: int) -> None:
        """Undo by stamping the old value again, so that `at` is right on every branch."""
        self.set(line, self.at(to))
