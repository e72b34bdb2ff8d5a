"""Long lists whose items are made only when they are reached."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class InBatches(Generic[T]):
    """A list of which `make` gives the part for any run of the sources, so that cores can share the work."""

    def __init__(self, make: Callable[[Sequence[Any]], Iterable[T]], sources: Sequence[Any]) -> None:
        self.make = make
        self.sources = sources

    def map(self, change: Callable[[T], R]) -> "InBatches[R]":
        return InBatches(lambda some: map(change, self.make(some)), self.sources)

    def __iter__(self) -> Iterator[T]:
        return iter(self.make(self.sources))
