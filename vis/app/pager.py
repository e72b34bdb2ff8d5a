"""Handing text to the user's pager."""

import os
import shlex
import subprocess
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

if TYPE_CHECKING:
    from vis.app.app import KimiVis


def page(app: "KimiVis", text: str) -> None:
    """The text goes to its standard input. No shell is involved."""
    pager = os.environ.get("PAGER", "").strip() or ("more" if os.name == "nt" else "less")
    failure: Exception | None = None
    try:
        with app.suspend():
            try:
                subprocess.run(shlex.split(pager), input=text.encode() + b"\n", check=False)
            except (OSError, ValueError) as error:
                failure = error  # raised through `suspend`, it would leave the terminal suspended
    except SuspendNotSupported as error:
        failure = error
    if failure:
        app.tell(f"Cannot run the pager {pager}: {failure}", "error")
