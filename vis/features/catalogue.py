"""The panels, in the order of their number keys, and the commands. Each is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vis.kit.panel import Panel

TURNS = "Turns"
PANELS = (TURNS, "Branches", "Context", "Timeline", "Tasks", "Plans", "Records", "Problems", "Logs")
_PANEL_MODULES = {"Hits": "search.panel", "Logs": "records.logs_panel"}
COMMANDS = {
    "list": "sessions.command",
    "show": "turns.command",
    "tail": "tail.command",
    "branches": "branches.command",
    "context": "context.command",
    "replay": "context.replay_command",
    "stats": "timeline.command",
    "check": "problems.command",
    "search": "search.command",
    "repair": "repair.command",
}


def make_panel(name: str) -> "Panel[Any]":
    module = import_module(f"vis.features.{_PANEL_MODULES.get(name, f'{name.lower()}.panel')}")
    view: Panel[Any] = getattr(module, name)()
    return view
