"""One thing in which two runs may differ, apart from their turns."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from vis.entries.file_changes import diff_passages
from vis.render.blocks import Block, Words
from vis.render.row import BAD, GOOD, Row

Names = tuple[str, str]


class Aspect(NamedTuple):
    name: str
    left: Row
    right: Row
    differs: bool | None
    """None if the files do not show whether it differs."""
    blocks: Callable[[], Sequence[Block]] | None = None
    """Makes the detail, if there is more to show than the rows."""
    is_file: bool = False


def diff_blocks(left: str | bytes, right: str | bytes, names: Names, path: str = "") -> list[Block]:
    """The diff from left to right, with only the lines near a change."""
    old, new = (
        each if isinstance(each, bytes) else f"{each}\n".encode() if each else b"" for each in (left, right)
    )
    return [Words([(f"- {names[0]}", BAD), "   ", (f"+ {names[1]}", GOOD)]), *diff_passages(path, old, new)]
