"""Long lists whose items are made only when they are reached."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass
class InBatches(Generic[T]):
    """A list of which `make` gives the part for any run of the sources, so that cores can share the work."""

    make: Callable[[Sequence[Any]], Iterable[T]]
    sources: Sequence[Any]

    def __iter__(self) -> Iterator[T]:
        return iter(self.make(self.sources))
