"""The keys of the session screen that work in every panel, the features' included."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from vis.app.controller import Controller
from vis.app.legend import legend
from vis.app.navigator import Navigator
from vis.features import catalogue
from vis.features.catalogue import PANELS
from vis.kit.panel import TURNS, Copy, Position, Reaction, Show
from vis.render.blocks import Detail
from vis.render.keys import Key
from vis.widgets.hints import HasKeys, key_help
from vis.widgets.row_list import RowList

SessionKey = Key[Callable[[Controller], Reaction]]


def help_sections(app_keys: Sequence[Key[Any]]) -> dict[str, Sequence[Key[Any]]]:
    return {**GROUPS, "Moving": [*RowList.KEYS, *GROUPS["Moving"]], "App": [*GROUPS["App"], *app_keys]}


def _help(host: Controller) -> Show:
    assert isinstance(host.app, HasKeys)
    keys = key_help({f"In {host.position.panel}": host.panel.keys, **help_sections(host.app.KEYS)})
    hints = host.panes.frame.hints(host.panes.main, for_help=True)
    return Show(Detail("Help", [*legend(hints), *keys.blocks]))


def _copy_command(host: Controller) -> Copy:
    return Copy(command := host.navigator.command(), command)


def _toggle_reading(host: Controller) -> Position:
    host.panes.is_reading = not host.panes.is_reading or host.position.panel != TURNS
    return host.position._replace(panel=TURNS)


def _back(host: Controller) -> None:
    if not host.panes.layout.restore():
        host.back()


def _step_from_detail(direction: int, host: Controller) -> None:
    if host.app.focused is host.panes.detail.widget:
        host.panes.main.widget.action_move(direction)


def _panel_key(name: str) -> SessionKey:
    return Key(name.lower(), PANELS[name].key, f"{name} panel", lambda host: host.show_panel(name))


def _moving(move: Callable[[Navigator], str | None]) -> Callable[[Controller], None]:
    return partial(Controller.move, move=move)


_OWN: dict[str, Sequence[SessionKey]] = {
    "Moving": [
        Key("next_pane", "tab", "Next pane", lambda host: host.panes.layout.cycle_focus(1)),
        Key("previous_pane", "shift+tab", "Previous pane", lambda host: host.panes.layout.cycle_focus(-1)),
        Key("next", "J", "In the detail: next turn, section or row", partial(_step_from_detail, 1)),
        Key("previous", "K", "In the detail: the previous one", partial(_step_from_detail, -1)),
    ],
    "Branches and time": [
        Key("previous_undo", "[", "Previous undo point", _moving(lambda to: to.step_undo(-1))),
        Key("next_undo", "]", "Next undo point", _moving(lambda to: to.step_undo(1))),
        Key("earlier", ",", "One step back in time", _moving(lambda to: to.step_time(-1))),
        Key("later", ".", "One step forward in time", _moving(lambda to: to.step_time(1))),
        Key("travel", "t", "Go back in time to the selected step", _moving(Navigator.travel_to_selection)),
        Key("follow", "f", "Back to the present, and follow", _moving(Navigator.follow)),
    ],
    "Find": [],
    "Panels": [
        *(_panel_key(name) for name, entry in PANELS.items() if entry.key),
        Key("read", "v", "Read as a conversation; back to the tree", _toggle_reading),
        Key(
            "maximise",
            "m",
            "Give this pane the whole screen; back",
            lambda host: host.panes.layout.toggle_maximised(),
        ),
        Key("agents", "a", "Go to the agent tree", Controller.visit_agents),
        Key("back", "escape", "Back; then clear the filter; then up to the parent agent", _back),
    ],
    "The selected row": [
        Key("raw", "r", "Show its raw records", lambda host: host.panes.toggle_raw()),
        Key("pager", "o", "Open it in $PAGER", Controller.page_detail),
        Key("copy", "y", "Copy its text", Controller.copy_detail),
        Key("copy_command", "Y", "Copy the command that opens this place", _copy_command),
    ],
    "App": [
        Key("sessions", "s", "Sessions", lambda host: host.services.pick_session()),
        Key("theme", "T", "Light or dark theme", lambda host: host.services.switch_theme()),
        Key("help", "? f1", "Help", _help),
        Key("quit", "q", "Quit", lambda host: host.app.exit()),
    ],
}
GROUPS: dict[str, Sequence[Key[Any]]] = {
    title: [*_OWN.get(title, ()), *catalogue.KEYS.get(title, ())] for title in (*_OWN, *catalogue.KEYS)
}
SESSION_KEYS: list[SessionKey] = [key for group in GROUPS.values() for key in group]
NEED_THE_DETAIL = {"pager", "copy"}
NEED_NO_ROWS = {
    "palette",
    "suspend",
    "ctrl+c",
    *(key.id for group in ("Panels", "App") for key in _OWN[group]),
}
"""The ids of keys that work while the agent on screen is still loading. All others wait for it."""
