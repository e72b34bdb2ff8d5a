"""Every key of the session screen, the features' included. Help, palette and docs all follow this table."""

from collections.abc import Callable, Sequence
from functools import partial

from vis.app.controller import Controller
from vis.app.navigator import Navigator
from vis.features import catalogue
from vis.features.catalogue import PANELS, Shortcut
from vis.kit.panel import TURNS, Copy, Position, Show
from vis.widgets.hints import described, key_help
from vis.widgets.line_scroller import LineScroller


def _help(host: Controller) -> Show:
    own = [(key.keys, key.label[0].upper() + key.label[1:]) for key in host.panel.keys]
    groups = {title: [(each.key, each.description) for each in group] for title, group in GROUPS.items()}
    return Show(
        key_help({f"In {host.position.panel}": own, "Moving": MOVING, **groups, "Anywhere": ANYWHERE})
    )


def _copy_command(host: Controller) -> Copy:
    return Copy(command := host.navigator.command(), f"Copied: {command}")


def _toggle_reading(host: Controller) -> Position:
    host.panes.is_reading = not host.panes.is_reading or host.position.panel != TURNS
    return host.position._replace(panel=TURNS)


def _back(host: Controller) -> None:
    if not host.panes.restore():
        host.back()


def _moving(move: Callable[[Navigator], str | None]) -> Callable[[Controller], None]:
    return partial(Controller.move, move=move)


_OWN: dict[str, Sequence[Shortcut[Controller]]] = {
    "Branches and time": [
        Shortcut("left_square_bracket", "Previous undo point", _moving(lambda to: to.step_undo(-1))),
        Shortcut("right_square_bracket", "Next undo point", _moving(lambda to: to.step_undo(1))),
        Shortcut("comma", "One step back in time", _moving(lambda to: to.step_time(-1))),
        Shortcut("full_stop", "One step forward in time", _moving(lambda to: to.step_time(1))),
        Shortcut("t", "Go back in time to the selected step", _moving(Navigator.travel_to_selection)),
        Shortcut("f", "Back to the present, and follow", _moving(Navigator.follow)),
    ],
    "Find": [],
    "Panels": [
        *(
            Shortcut(entry.key, f"{name} panel", partial(Controller.show_panel, name=name))
            for name, entry in PANELS.items()
            if entry.key
        ),
        Shortcut("v", "Read as a conversation; back to the tree", _toggle_reading),
        Shortcut("m", "Give this pane the whole screen; back", lambda host: host.panes.toggle_maximised()),
        Shortcut("a", "Go to the agent tree", Controller.visit_agents),
        Shortcut("escape", "Back; then clear the filter; then up to the parent agent", _back),
    ],
    "The selected row": [
        Shortcut("r", "Show its raw records", lambda host: host.panes.toggle_raw()),
        Shortcut("o", "Open it in $PAGER", Controller.page_detail),
        Shortcut("y", "Copy its text", Controller.copy_detail),
        Shortcut("Y", "Copy the command that opens this place", _copy_command),
    ],
    "App": [
        Shortcut("s", "Sessions", lambda host: host.services.pick_session()),
        Shortcut("T", "Light or dark theme", lambda host: host.services.switch_theme()),
        Shortcut("question_mark", "Help", _help),
        Shortcut("q", "Quit", lambda host: host.app.exit()),
    ],
}
GROUPS: dict[str, Sequence[Shortcut[Controller]]] = {
    title: [*_OWN.get(title, ()), *catalogue.SHORTCUTS.get(title, ())]
    for title in (*_OWN, *catalogue.SHORTCUTS)
}
SHORTCUTS = {each.key: each for group in GROUPS.values() for each in group}
MOVING = (
    *described(LineScroller.BINDINGS),
    ("enter", "Into a subagent, a branch or the place that a row points to"),
    ("tab,shift+tab", "Next and previous pane"),
    ("J,K", "In the detail: next and previous turn, section or row"),
)
ANYWHERE = (
    ("ctrl+p", "Command palette"),
    ("ctrl+z", "Suspend; fg in the shell comes back"),
    ("ctrl+c", "Say how to quit"),
    ("ctrl+q", "Quit"),
)
NEED_THE_DETAIL = {"o", "y"}
NEED_NO_ROWS = {
    *(each.key for group in ("Panels", "App") for each in _OWN[group]),
    *("ctrl+c", "ctrl+p", "ctrl+q", "ctrl+z"),
}
"""These act while the agent on screen is still being read. All others wait for it."""
