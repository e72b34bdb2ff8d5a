"""How keys are written, and the footer that hints at some of them on every screen."""

import re
from collections.abc import Iterable, Mapping, Sequence

from textual.binding import Binding, BindingType

from vis.render.blocks import Block, Detail, Facts, Heading
from vis.render.row import NAME, Row, Span, muted
from vis.widgets.fixed_lines import Lines

Hint = tuple[str, str]
"""Keys, by Textual's names and with commas between them, and what they do."""

_SHOWN_AS = {
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "comma": ",",
    "full_stop": ".",
    "ampersand": "&",
    "equals_sign": "=",
    "colon": ":",
    "slash": "/",
    "question_mark": "?",
    "escape": "Esc",
    "left": "←",
    "right": "→",
    "up": "↑",
    "down": "↓",
    "pageup": "PgUp",
    "pagedown": "PgDn",
}
_ALWAYS_SHOWN = 2


class Footer(Lines):
    """A click on a hint presses its key."""

    def __init__(self) -> None:
        super().__init__(id="footer")
        self.clicked = self._press
        self._hints: Sequence[Hint] = ()

    def offer(self, hints: Sequence[Hint]) -> None:
        """Where room is short they are dropped from the end, except for the last two."""
        self._hints = hints
        self.show(lambda width: [_hints_row(hints, width)])

    def _press(self, word: str) -> None:
        for keys, label in self._hints:
            if named := [key for key in keys.split(",") if word.strip() in (label, _brief(key))]:
                self.app.simulate_key(named[0])
                return


def shown(keys: str) -> str:
    return " ".join(_SHOWN_AS.get(key, key.title() if key[1:] else key) for key in keys.split(","))


def described(bindings: Iterable[BindingType]) -> list[Hint]:
    return [(each.key, each.description) for each in bindings if isinstance(each, Binding)]


def key_help(sections: Mapping[str, Sequence[Hint]]) -> Detail:
    room = max(len(shown(keys)) for hints in sections.values() for keys, _ in hints)
    blocks: list[Block] = []
    for title, hints in sections.items():
        facts = Facts([(shown(keys).ljust(room), text) for keys, text in hints])
        blocks += [Heading(title), facts] if hints else []
    return Detail("Keys", blocks)


def _brief(keys: str) -> str:
    return shown(keys).replace("Ctrl+", "^")


def _hints_row(hints: Sequence[Hint], width: int) -> Row:
    kept = [(_brief(keys), label) for keys, label in hints]
    while kept[_ALWAYS_SHOWN:] and sum(len(keys) + len(label) + 3 for keys, label in kept) > width + 2:
        kept.pop(-1 - _ALWAYS_SHOWN)
    spans: list[Span] = []
    for keys, label in kept:  # a span for each key, so that a click can tell them apart
        spans += [*((key, f"bold {NAME}") for key in re.findall(r"\S+ ?", keys)), muted(f" {label}"), "  "]
    return Row(spans[:-1])
