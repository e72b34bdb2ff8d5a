"""`cached_property` without the lock that Python 3.11 shares among all instances of a class."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class once(Generic[T]):
    """A cached property with no lock, so that drawing never waits for a thread that lists files."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
