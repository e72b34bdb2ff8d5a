"""The interface of a panel. A panel is a list of rows of any type, and says how each is shown."""

from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from transcript.wire.branches import Branch
from vis.render.blocks import Detail
from vis.render.keys import Key
from vis.render.row import Row
from vis.session.scene import Scene
from vis.session.session import Session

R = TypeVar("R")
TURNS = "Turns"


class Position(NamedTuple):
    """Where the user is. All panels share it."""

    agent_id: str
    branch: str | None = None
    """None follows the active branch."""
    at: int | None = None
    """A past line; None for the end of the branch."""
    line: int | None = None
    """The selected line; None follows the newest."""
    panel: str = TURNS


class Place(NamedTuple):
    """A line of an agent's journal. The app finds the branch that has it, and its row in Turns."""

    agent_id: str
    line: int | None
    """None for the newest."""
    branch: str | None = None
    """The branch to open. By default, the newest one that has the line."""


class Choose(NamedTuple):
    """Ask the user to pick one of several options."""

    title: str
    options: Sequence[tuple[str, Callable[[], "Reaction"]]]


class Ask(NamedTuple):
    """Ask the user for a line of text."""

    title: str
    then: Callable[[str], "Reaction"]
    text: str = ""


class Checklist(NamedTuple):
    """Ask the user to switch each of several rows on or off."""

    title: Callable[[Sequence[bool]], str]
    hint: str
    checked: Sequence[bool]
    draw: Callable[[int, bool, int], Row]
    """Gets a row's index, whether it is on, and the width."""
    then: Callable[[Sequence[bool]], "Reaction"]
    cancelled: Callable[[], None]


class Select(NamedTuple):
    """Put the cursor on this row, once the rows have been made again."""

    row: Any
    at_top: bool = False
    """In a document, bring it to the top."""


class Open(NamedTuple):
    """Show another session or journal in place of this one."""

    spec: str
    position: Position | None = None
    then: Callable[[Session], "Reaction"] | None = None
    """Gets the new session, off the UI thread, and returns where to go in it."""


class Show(NamedTuple):
    """Put a text over the screen. Enter runs `confirm`, and Esc cancels."""

    detail: Detail
    confirm: Callable[[], "Reaction"] | None = None


class Copy(NamedTuple):
    """Put text on the clipboard. `what` names it in the notice, which otherwise gives its length."""

    text: str
    what: str = ""


class Work(NamedTuple):
    """Run this off the UI thread, and then react to what it returns."""

    run: Callable[[], "Reaction"]


class Focus(Enum):
    DETAIL = "detail"


Reaction = (
    Place | Position | Choose | Checklist | Ask | Show | Copy | Work | Select | Open | Focus | str | None
)
"""What a key leads to. A string is shown as a notice, as is a `SessionError` that is raised."""


PanelKeys = Sequence[Key[Callable[[Scene, R | None], Reaction]]]
"""Each action is given the row under the cursor. If it returns None, the rows are made again."""


class Panel(Generic[R]):
    """One instance serves a panel for as long as the session is open, across agents and positions."""

    slow: bool = False
    """`rows` runs on another thread, while the rows made before stay on screen and are still drawn."""
    follows: ClassVar[bool] = False
    """The rows are in time order, and the cursor keeps to the last one until it is moved away."""
    shares_cursor: ClassVar[bool] = True
    """Moving the cursor moves the line that all panels share."""
    large_detail: bool = False
    """The detail gets more room than the list. It may change with the rows."""
    detail_position: ClassVar[Literal["beside", "below"]] = "beside"

    def __init__(self) -> None:
        self.line: int | None = None
        """The shared line, as of the last `arrive`. None is the newest."""
        self.home: Path | None = None
        """The user's Kimi Code home."""
        self.is_first_frame = False
        """True while the first frame is drawn. A second follows at once, so slow extras can wait."""

    @property
    def keys(self) -> PanelKeys[R]:
        return ()

    @property
    def all_keys(self) -> PanelKeys[R]:
        """For the docs and `config.toml`. A panel whose `keys` change lists them all here."""
        return self.keys

    def offers(self, scene: Scene, row: R | None, key_id: str) -> bool:
        """Whether the footer shows this key of the panel's for the row. It must be cheap."""
        return True

    def arrive(self, scene: Scene, line: int | None) -> None:
        """The user has come to this panel or to another position. `rows` and `locate` follow."""
        self.line = line

    def step_out(self) -> Reaction:
        """Called for Esc: close the panel's inner view. Returns None if none is open."""
        return None

    def clear_filter(self) -> bool:
        """Called for Esc: clear the filter. Returns whether there was one."""
        return False

    def version(self, scene: Scene) -> object:
        """The rows are made again when this changes. It is asked at every wake-up, so it must be cheap."""
        return scene

    def rows(self, scene: Scene) -> Sequence[R]:
        raise NotImplementedError

    def draw(self, scene: Scene, row: R, width: int) -> Row:
        """A row as it is shown. Called only for visible rows."""
        raise NotImplementedError

    def detail(self, scene: Scene, row: R) -> Detail | None:
        """What the detail pane shows of a row. Runs on another thread."""
        return None

    def title(self, scene: Scene) -> str:
        """The words on the border, such as the filter that is on."""
        return ""

    def title_clicked(self, scene: Scene, word: str) -> Reaction:
        return None

    def banner(self, scene: Scene, rows: Sequence[R], width: int) -> Sequence[Row]:
        """Lines that stay above the rows."""
        return ()

    def pinned(self, scene: Scene, top_row: R) -> R | None:
        """A row that has scrolled out of sight and should stay at the top."""
        return None

    def empty(self, scene: Scene) -> str:
        return "Nothing here."

    def place(self, scene: Scene, row: R) -> Place | None:
        return None

    def branches_of(self, scene: Scene, row: R) -> Sequence[Branch]:
        """The row's branch, if it has one, and then the branch to compare it with."""
        place = self.place(scene, row)
        line = (place.line or 0) if place and place.agent_id == scene.agent_id else 0
        return [scene.tree.branch.at(line - 1)] if line and scene.tree.branch.at(line).line == line else []

    def enter(self, scene: Scene, row: R) -> Reaction:
        return self.place(scene, row) or Focus.DETAIL

    def raw_lines(self, scene: Scene, row: R) -> Sequence[int]:
        """The lines to show as raw records, from the journal of the row's agent."""
        place = self.place(scene, row)
        return [place.line] if place and place.line else []

    def locate(self, scene: Scene, rows: Sequence[R]) -> int:
        """Where the cursor starts, given `self.line`."""
        return len(rows) - 1 if self.follows else 0

    def find_again(self, scene: Scene, rows: Sequence[R], row: R, index: int) -> int:
        """Where the cursor goes among new rows, if it was on `row` at `index`."""
        if index < len(rows) and rows[index] == row:
            return index
        try:
            return rows.index(row)
        except ValueError:
            return index


def session_version(scene: Scene) -> object:
    """The `version` for a panel that shows all agents."""
    return scene, scene.session.revision if scene.is_present else scene.session.loaded_count
