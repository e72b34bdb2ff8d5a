"""Names for the turn that a call or a moment belongs to."""

from typing import NamedTuple

from transcript.files.events import AgentJournal, Moment
from transcript.files.history import FileHistory
from transcript.history.nodes import Call, Turn
from transcript.history.undos import is_left_behind
from vis.render.row import BRANCH, LIVE, Span
from vis.session.file_history import file_history
from vis.session.scene import Scene


class Origin(NamedTuple):
    """A call, and the main turn that it belongs to."""

    agent_id: str
    call: Call
    turn: Turn
    ordinal: int
    undone: bool
    """Whether the call is undone now, whatever the selected position is."""

    @property
    def where(self) -> str:
        """The turn and the subagent, such as `t4 agent-0`."""
        return f"t{self.ordinal}" + ("" if self.call.step.turn is self.turn else f" {self.agent_id}")

    @property
    def mark(self) -> tuple[str, str]:
        """`where` and its style, for a gutter."""
        return (f"↶{self.where}", BRANCH) if self.undone else (self.where, LIVE)

    @property
    def undone_fact(self) -> tuple[str, Span]:
        return "undone", ("in the conversation only: an undo restores no file", BRANCH) if self.undone else ""

    @property
    def text(self) -> str:
        return f"{self.where}{' (undone)' if self.undone else ''}: {self.turn.label}"


def origin_of(scene: Scene, journal: AgentJournal, call: Call) -> Origin:
    history = file_history(scene)
    main = history.roster.main
    line = history.roster.main_line(journal, call.line)
    turn = history.main_period(main, line).turn
    return Origin(journal.agent_id, call, turn, main.view.ordinal(turn), is_left_behind(main.view, line))


def moment_name(history: FileHistory, moment: Moment) -> str:
    period = history.period(moment.period)
    turn = history.roster.main.view.name(period.turn)
    return (
        f"the end of {turn}"
        if moment == period.end
        else f"line {moment.line:.0f} of {moment.subagent or 'main'}, in {turn}"
    )
