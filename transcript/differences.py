"""Where two lists, or two mappings, differ."""

from collections.abc import Mapping
from typing import Any, TypeVar

T = TypeVar("T")


def differing_keys(old: Mapping[T, Any], new: Mapping[T, Any]) -> list[T]:
    return [] if old is new else [key for key in {**old, **new} if old.get(key) != new.get(key)]


def shared_start(old: list[T], new: list[T]) -> int:
    """Return the length of the common prefix of two lists."""
    if new[: len(old)] == old:
        return len(old)
    return next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(new))
