"""Every key of the app, by where it works. This imports all panels and screens, so import it late."""

from collections.abc import Sequence
from typing import Any

from vis.app.app import KimiVis
from vis.app.keys import SESSION_KEYS
from vis.features.catalogue import PANELS, conversation_panel, screens
from vis.render.keys import Key
from vis.widgets.dialogs import Checks, TextDialog
from vis.widgets.row_list import RowList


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
