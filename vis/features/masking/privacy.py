"""The user's choices about what a copy of a session may hold."""

from collections.abc import Callable
from typing import NamedTuple

Progress = Callable[[str, float], None]


class Privacy(NamedTuple):
    keep_secrets: bool = False
    no_text: bool = False
    images: bool = False
    mask: tuple[str, ...] = ()
    """Texts to mask besides those that are found."""
    keep: tuple[str, ...] = ()
    """Values to leave as they are although they are found."""

    @property
    def masks(self) -> bool:
        return not (self.keep_secrets or self.no_text)
