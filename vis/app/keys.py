"""Every key of the session screen. Bindings, footer, help, palette and docs all follow this table."""

from typing import NamedTuple

from vis.features.catalogue import PANELS
from vis.kit.panel import Key
from vis.render.blocks import Block, Detail, Facts, Heading

_SHOWN_AS = {
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "comma": ",",
    "full_stop": ".",
    "ampersand": "&",
    "slash": "/",
    "question_mark": "?",
    "escape": "Esc",
    "space": "Space",
    "left": "←",
    "right": "→",
    "tab": "Tab",
}


class Command(NamedTuple):
    key: str
    action: str
    description: str


COMMANDS = {
    "Branches and time": (
        Command("left_square_bracket", "undo_point(-1)", "Previous undo point"),
        Command("right_square_bracket", "undo_point(1)", "Next undo point"),
        Command("comma", "step(-1)", "One step back in time"),
        Command("full_stop", "step(1)", "One step forward in time"),
        Command("t", "travel", "Go back in time to the selected step"),
        Command("f", "follow", "Back to the present, and follow"),
    ),
    "Find": (
        Command("slash", "search", "Search the whole session"),
        Command("n", "hit(1)", "Next hit"),
        Command("N", "hit(-1)", "Previous hit"),
        Command("0", "view('Hits')", "List the hits"),
        Command("e", "problem(1)", "Next problem"),
        Command("E", "problem(-1)", "Previous problem"),
    ),
    "Views": (
        *(Command(str(number), f"view('{name}')", f"{name} view") for number, name in enumerate(PANELS, 1)),
        Command("a", "agents", "Go to the agent tree"),
        Command("escape", "back", "Back; then clear the filter; then up to the parent agent"),
    ),
    "The selected row": (
        Command("r", "raw", "Show its raw records"),
        Command("o", "pager", "Open it in $PAGER"),
        Command("y", "copy", "Copy its text"),
        Command("Y", "copy_command", "Copy the command that opens this place"),
        Command("i", "media", "Open or save its image"),
    ),
    "App": (
        Command("s", "app.pick", "Sessions"),
        Command("T", "app.toggle_dark", "Light or dark theme"),
        Command("question_mark", "help", "Help"),
        Command("q", "app.quit", "Quit"),
    ),
}
MOVING = (
    ("↑ ↓ j k", "Move"),
    ("PgUp PgDn g G", "Move by a page; to the start, to the end"),
    ("Enter", "Into a subagent, a branch or the place that a row points to"),
    ("Tab", "Next pane"),
    ("Ctrl+P", "Command palette"),
    ("Ctrl+Z", "Suspend; fg in the shell comes back"),
)
NEED_THE_DETAIL = {each.key for each in COMMANDS["The selected row"] if each.action in ("pager", "copy")}
NEED_NO_ROWS = {
    *(each.key for group in ("Views", "App") for each in COMMANDS[group]),
    *("ctrl+c", "ctrl+p", "ctrl+q", "ctrl+z"),
}
"""These act while the agent on screen is still being read. All others wait for it."""
FOOTER = (
    ("/", "search"),
    ("e", "problem"),
    ("[ ]", "undo points"),
    (", .", "time"),
    ("f", "follow"),
    ("r", "raw"),
)
ALWAYS_IN_FOOTER = (("?", "help"), ("q", "quit"))


def shown(keys: str) -> str:
    return " ".join(_SHOWN_AS.get(key, key) for key in keys.split(","))


def help_detail(view: str, view_keys: tuple[Key, ...]) -> Detail:
    sections = {
        "Moving": list(MOVING),
        f"In {view}": [(shown(key.keys), key.label[0].upper() + key.label[1:]) for key in view_keys],
        **{
            title: [(shown(each.key), each.description) for each in group]
            for title, group in COMMANDS.items()
        },
    }
    blocks: list[Block] = []
    for title, pairs in sections.items():
        blocks += [Heading(title), Facts([(f"{key:<13}", text) for key, text in pairs])] if pairs else []
    return Detail("Keys", blocks, "Esc closes")
