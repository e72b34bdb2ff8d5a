"""Every key of the app, and the user's changes to them. This imports all panels, so import it late."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from vis.app.app import KimiVis
from vis.app.keys import SESSION_KEYS
from vis.disk.config import Config
from vis.features.catalogue import PANELS, conversation_panel, screens
from vis.render.keys import Key
from vis.widgets.dialogs import Checks, TextDialog
from vis.widgets.row_list import RowList

_KEY_NAME = re.compile(
    r"\S|space|enter|escape|backspace|(shift\+)?tab|ctrl\+[a-z]"
    r"|(ctrl\+)?(shift\+)?(up|down|left|right|home|end|pageup|pagedown|insert|delete|f[1-9]|f1[0-2])"
)
_ALIASES = {"esc": "escape", "pgup": "pageup", "pgdn": "pagedown", " ": "space"}
_FIXED = ("enter", "escape")
"""These keep their actions, so that there is always a way on and a way out."""
_TAKEN = {
    "ctrl+c": "always says how to quit",
    "ctrl+q": "always quits",
    "ctrl+h": "is Backspace to a terminal",
    "ctrl+i": "is Tab to a terminal",
    "ctrl+j": "is Enter to a terminal",
    "ctrl+m": "is Enter to a terminal",
}


def panel_keys() -> dict[str, Sequence[Key[Any]]]:
    kinds = {name: entry.load() for name, entry in PANELS.items()} | {"Conversation": conversation_panel()}
    return {name: kind().all_keys for name, kind in kinds.items()}


def screen_keys() -> dict[str, Sequence[Key[Any]]]:
    dialogs = {key.id: key for key in (*TextDialog.KEYS, *Checks.KEYS)}
    return {name: screen.KEYS for name, screen in screens().items()} | {"Dialogs": [*dialogs.values()]}


def keys_by_place() -> dict[str, Sequence[Key[Any]]]:
    """For each panel and screen, all keys that work there."""
    places = {name: [*keys, *SESSION_KEYS, *RowList.KEYS] for name, keys in panel_keys().items()}
    for name, keys in screen_keys().items():
        has_own_moves = any(key.id == "list_down" for key in keys)
        places[name] = [*keys, *(() if has_own_moves else RowList.KEYS)]
    return {name: [*keys, *KimiVis.KEYS] for name, keys in places.items()}


def configured_keys(config: Config) -> dict[str, list[str]]:
    """The key names that the file gives to each id. Raises SessionError for a mistake in it."""
    places = keys_by_place()
    defaults = {key.id: key.default.split() for keys in places.values() for key in keys}
    chosen: dict[str, list[str]] = {}
    for key_id, value in config.table("keys").items():
        if key_id not in defaults:
            raise config.unknown("key id", [*defaults], "keys", key_id)
        fixed = [name for name in defaults[key_id] if name in _FIXED]
        chosen[key_id] = [*dict.fromkeys([*fixed, *_names(config, key_id, value)])]
    for key_id, names in reversed(chosen.items()):
        for place, keys in places.items():
            ids = [key.id for key in keys]
            for other, name in product(ids if key_id in ids else (), names):
                is_default = name in defaults[key_id] and name in defaults[other]
                if other != key_id and name in chosen.get(other, defaults[other]) and not is_default:
                    message = f"'{name}' is the key of both {key_id} and {other} ({place})"
                    raise config.mistake(message, "keys", key_id)
    return chosen


def _names(config: Config, key_id: str, value: object) -> Iterator[str]:
    for word in value.split() if isinstance(value, str) else value if isinstance(value, list) else [value]:
        if not isinstance(word, str):
            raise config.mistake(f'write keys in quotes, such as {key_id} = "x f5"', "keys", key_id)
        name = _ALIASES.get(word.lower(), word if len(word) == 1 else word.lower())
        if name in _TAKEN:
            raise config.mistake(f"'{word}' cannot be bound: it {_TAKEN[name]}", "keys", key_id)
        if not (name.isprintable() and _KEY_NAME.fullmatch(name)):
            raise config.mistake(f"unknown key '{word}'; write one like x, f5 or ctrl+x", "keys", key_id)
        yield name
