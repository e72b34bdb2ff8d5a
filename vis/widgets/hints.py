"""Screens and widgets that have keys, and the footer and the help that show those keys."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from vis.render.blocks import Block, Detail, Facts, Heading
from vis.render.keys import Key, find_key, shown
from vis.render.row import NAME, Row, Span, muted
from vis.widgets.fixed_lines import Lines

OwnKeys = Sequence[Key[Callable[[Any], object]]]
"""Each action is given the screen or widget that has the key."""

_ALWAYS_SHOWN = 2


class HasKeys:
    """A screen or widget with keys. The app asks the screen first, and then the widget with the focus."""

    KEYS: ClassVar[OwnKeys] = ()

    def key_for(self, pressed: str) -> Key[Callable[[Any], object]] | None:
        return find_key(self.KEYS, pressed)


class Hint(NamedTuple):
    names: Sequence[str]
    label: str


def is_text(name: str) -> bool:
    """Whether the key types a character."""
    return len(name) == 1 or name == "space"


def hints_for(keys: Iterable[Key[Any]], labels: Mapping[str, str], *, typing: bool = False) -> list[Hint]:
    """Footer hints. `labels` maps ids, separated by spaces, to a short label. Each id shows one key.

    While the user is `typing`, a key that types no character is preferred.
    """
    first = {key.id: sorted(key.names, key=lambda name: typing and is_text(name))[:1] for key in keys}
    return [Hint([name for each in ids.split() for name in first[each]], labels[ids]) for ids in labels]


class Footer(Lines):
    """A line of hints. A click on a hint presses its key."""

    def __init__(self) -> None:
        super().__init__(id="footer")
        self.clicked = self._press
        self._hints: Sequence[Hint] = ()

    def offer(self, hints: Sequence[Hint]) -> None:
        """Show hints. Where room is short they are dropped from the end, except for the last two."""
        self._hints = [hint for hint in hints if hint.names]
        self.show(lambda width: [_hints_row(self._hints, width)])

    def _press(self, word: str) -> None:
        for names, label in self._hints:
            if named := [name for name in names if word.strip() in (label, _brief([name]))]:
                self.app.simulate_key(named[0])
                return


def key_help(sections: Mapping[str, Sequence[Key[Any]]]) -> Detail:
    room = max(len(shown(key.names)) for keys in sections.values() for key in keys)
    blocks: list[Block] = []
    for title, keys in sections.items():
        facts = Facts([(shown(key.names).ljust(room), key.description) for key in keys if key.names])
        blocks += [Heading(title), facts] if keys else []
    return Detail("Keys", blocks)


def _brief(names: Sequence[str]) -> str:
    return shown(names).replace("Ctrl+", "^")


def _hints_row(hints: Sequence[Hint], width: int) -> Row:
    kept = [(_brief(names), label) for names, label in hints]
    while kept[_ALWAYS_SHOWN:] and sum(len(keys) + len(label) + 3 for keys, label in kept) > width + 2:
        kept.pop(-1 - _ALWAYS_SHOWN)
    spans: list[Span] = []
    for keys, label in kept:  # a span for each key, so that a click can tell them apart
        spans += [*((key, f"bold {NAME}") for key in re.findall(r"\S+ ?", keys)), muted(f" {label}"), "  "]
    return Row(spans[:-1])
