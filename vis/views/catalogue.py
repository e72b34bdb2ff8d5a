"""The views in the order of their number keys. Each is imported when it is first shown."""

from importlib import import_module
from typing import Any

from vis.views.listing import Listing

TURNS = "Turns"
VIEWS = (TURNS, "Branches", "Context", "Timeline", "Tasks", "Plans", "Records", "Problems", "Logs")


def make_view(name: str) -> Listing[Any]:
    """The view `Logs` is the class of that name in `vis.views.logs`."""
    view: Listing[Any] = getattr(import_module(f"vis.views.{name.lower()}"), name)()
    return view
