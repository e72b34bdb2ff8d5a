"""The one kind of key. The help, the footer, the palette and `docs/keys.md` are all made from these.

A key's name is its character, or a word such as `space`, `pageup` or `ctrl+d`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

A = TypeVar("A")

_SHOWN_AS = {
    "escape": "Esc",
    "left": "←",
    "right": "→",
    "up": "↑",
    "down": "↓",
    "pageup": "PgUp",
    "pagedown": "PgDn",
}
_rebound: dict[str, Sequence[str]] = {}


class Key(NamedTuple, Generic[A]):
    """An action and the keys that run it."""

    id: str
    """Its name in `config.toml`. Keys with the same id have the same default, and are rebound together."""
    default: str
    """Key names, separated by spaces."""
    label: str
    act: A
    in_footer: bool = True
    """For a panel's key. One that is not in the footer works only while the list has the focus."""

    @property
    def names(self) -> Sequence[str]:
        return _rebound.get(self.id, self.default.split())

    @property
    def description(self) -> str:
        return self.label[0].upper() + self.label[1:]


def rebind(names_by_id: Mapping[str, Sequence[str]]) -> None:
    """Use these keys in place of the defaults, in the whole process."""
    _rebound.clear()
    _rebound.update(names_by_id)


def find_key(keys: Iterable[Key[A]], pressed: str) -> Key[A] | None:
    return next((key for key in keys if pressed in key.names), None)


def shown(names: Iterable[str]) -> str:
    return " ".join(_SHOWN_AS.get(name, name.title() if name[1:] else name) for name in names)


def shown_key(key_id: str, default: str) -> str:
    """How a message names a key, which the user may have rebound."""
    return shown(_rebound.get(key_id, [default])[:1]) or f"({key_id}: no key)"
