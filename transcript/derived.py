"""The cache for values that are computed from a session or a view, and live as long as it does."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

T = TypeVar("T")


class HasDerived:
    def __init__(self) -> None:
        self._derived: dict[object, Any] = {}

    def __copy__(self) -> Self:
        """A copy starts with an empty cache, because it is made in order to be changed."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _derived={})
        return twin

    def derived(self, make: Callable[[Self], T]) -> T:
        """Return `make(self)`, computed on first use. Pass a class or a top-level function: it is the key.

        Threads that ask at the same time may each compute it, but all get the same object.
        """
        if make not in self._derived:
            self._derived.setdefault(make, make(self))
        value: T = self._derived[make]
        return value
