"""Everything recorded in one agent's journal, on all its branches. The tree only grows."""

from bisect import bisect_right
from typing import NamedTuple

from transcript.history.ledger import Ledger
from transcript.history.nodes import (
    Aside,
    Attachment,
    Call,
    Interaction,
    Item,
    Marker,
    Prompt,
    Step,
    Task,
    Turn,
)
from transcript.stamped import Fact, Stamped
from transcript.values import Json
from transcript.wire.branches import TRUNK, Branch
from transcript.wire.undo_reach import Anchor, Boundary


class Flaw(NamedTuple):
    """Something wrong with the journal itself."""

    line: int
    code: str
    message: str
    severity: str = "warning"
    unparsable: bool = False


class Settings(NamedTuple):
    model: str = ""
    thinking_effort: str = ""
    profile: str = ""
    system_prompt_line: int = 0


class Goal(NamedTuple):
    id: str
    objective: str
    completion_criterion: str
    used: dict[str, int]
    """`turnsUsed`, `tokensUsed` and `wallClockMs`."""
    budget: Json
    """`turnBudget`, `tokenBudget` and `wallClockBudgetMs`, as far as they are set."""
    status: str = "active"
    reason: str = ""
    """Why it is not active."""


class PlanMode(NamedTuple):
    key: str = ""
    """The file of its latest revision, relative to the agent's directory."""
    version: int | None = None


class Todos(NamedTuple):
    items: tuple[tuple[str, str], ...] = ()
    """Pairs of title and status."""
    line: int = 0
    time: int = 0


class Tree:
    """The nodes and facts of one journal, on all its branches. Folds write it, and a `View` reads it."""

    def __init__(self) -> None:
        self.line = 0
        """The last line that has been folded whole. Readers on other threads stay at or below it."""
        self.last_time = 0
        self.lines_of: dict[str, list[int]] = {}
        """The lines of each record type, known or not, apart from loop events."""
        self.verdicts: dict[int, str] = {}
        """The id of the call that each auto review or approval result is about, by its line."""
        self.flaws: Stamped[Flaw] = Stamped()

        self.branch = Fact(Branch(TRUNK))
        self.items: Stamped[Item] = Stamped()
        self.turns: Stamped[Turn] = Stamped()
        self.undos: Stamped[Item] = Stamped()
        self.lasting: Stamped[Item] = Stamped()
        """The markers that no undo removes: those of undos and of forks."""
        self.tasks: Stamped[Task] = Stamped()
        self.task_of_agent: dict[str, Task] = {}
        """The latest task of each subagent."""
        self.interactions: Stamped[Interaction] = Stamped()
        self.prompts: Stamped[Prompt] = Stamped()
        self.attachments: Stamped[Attachment] = Stamped()
        self.injections: Stamped[str] = Stamped()
        """The reminders, each as the id of the prompt that owns it, or empty."""
        self.delegations: Stamped[Call] = Stamped()
        """The calls that start subagents."""
        self.ledger = Ledger()
        self.revised: Stamped[Turn | Step | Marker | Task | Interaction | Prompt] = Stamped()
        """The nodes that changed outside the newest step, so that a `Delta` need not search for them."""
        self.recovered_at: dict[Call | Task, int] = {}
        """For a failure, the line on which the same thing later succeeded."""
        self.passed: list[Call] = []
        """The commands that succeeded in the foreground."""
        self.late_lines: dict[int, Turn] = {}
        """Records of a turn that were written after the next one had been announced."""
        self.unexplained_checkpoints: set[int] = set()
        """The lines of the file checkpoints whose sizes the turn's own calls do not explain."""

        self.generation = Fact(1)
        """Which of Kimi Code's four generations was writing."""
        self.forked_line = Fact(0)
        self.last_turn: Fact[Turn | None] = Fact(None)
        self.newest_anchor: Fact[Anchor | Boundary] = Fact("start")
        self.context_tokens = Fact(0)
        self.compacting_since: Fact[int | None] = Fact(None)
        self.unanswered: Fact[tuple[Interaction, ...]] = Fact(())
        self.unfinished: Fact[tuple[Task, ...]] = Fact(())
        self.settings = Fact(Settings())
        self.permission = Fact("")
        self.todos = Fact(Todos())
        self.goal: Fact[Goal | None] = Fact(None)
        self.plan_mode: Fact[PlanMode | None] = Fact(None)
        self.swarm_trigger: Fact[str | None] = Fact(None)
        self.tower_mode = Fact(False)

        self._markers = 0

    @property
    def first_generation(self) -> int:
        """The generation that wrote the first turn."""
        return self.generation.at(self.turns.lines[0] if self.turns.lines else self.line)

    @property
    def has_task_files(self) -> bool:
        """Whether it was begun by a release that keeps a JSON file for each task."""
        return self.first_generation < 4

    @property
    def leaves_presence_files(self) -> bool:
        """Whether the release that wrote last keeps a presence file while the session is open."""
        return self.generation.now == 4

    def lines_until(self, record_type: str, at: int) -> list[int]:
        return self.lines_between(record_type, 0, at)

    def lines_between(self, record_type: str, after: int, at: int) -> list[int]:
        lines = self.lines_of.get(record_type, [])
        return lines[bisect_right(lines, after) : bisect_right(lines, at)]

    def latest_line(self, at: int, *record_types: str) -> int:
        """The line of the newest record of any of these types, on any branch; 0 if there is none."""
        each_type = (self.lines_of.get(name, []) for name in record_types)
        return max((lines[count - 1] for lines in each_type if (count := bisect_right(lines, at))), default=0)

    def placed_line(self, line: int) -> int:
        """Return the line to look up in a chain for a record. A turn's first lines can survive its undo."""
        if late := self.late_lines.get(line):
            return late.shown_line
        turn = self.turn_at(line)
        return max(line, turn.shown_line) if turn else line

    def is_lasting(self, line: int) -> bool:
        return bool(self.lasting.between(line - 1, line))

    def turn_at(self, line: int) -> Turn | None:
        """Return the latest turn that had begun at this line, or None if an undo came after it."""
        if late := self.late_lines.get(line):
            return late
        index = bisect_right(self.turns.values, line, key=lambda turn: turn.line)
        turn = self.turns.values[index - 1] if index else None
        return turn if turn and turn.line >= self.branch.at(line).line else None

    def step_at(self, line: int) -> Step | None:
        steps = turn.steps if (turn := self.turn_at(line)) else []
        index = bisect_right(steps, line, key=lambda step: step.line)
        return steps[index - 1] if index else None

    def open_turn(self) -> Turn | None:
        """Return the turn that is still running at the end of the journal. Only the folds use this."""
        turn = self.last_turn.now
        if turn is None or turn.ending or turn.superseded_line:
            return None
        finished = turn.cancel or (turn.steps and turn.steps[-1].finish not in ("", "tool_use"))
        return None if turn.infers_end and finished else turn

    def supersede(self, line: int) -> None:
        """Note that nothing more can happen in the newest turn, whether or not its end was recorded."""
        if (turn := self.last_turn.now) and not turn.superseded_line:
            turn.superseded_line = line

    def add_aside(self, aside: Aside) -> None:
        if turn := self.open_turn():
            aside.turn = turn
            turn.asides.append(aside)
        self.items.add(aside.line, aside)

    def mark(self, line: int, time: int, name: str, label: str = "", level: str = "info") -> Marker:
        self._markers += 1
        marker = Marker(line, time, f"m{self._markers}", name, label, level)
        self.add_aside(marker)
        return marker

    def report(self, flaw: Flaw, *, in_place: bool = False) -> None:
        """Record a flaw. With `in_place`, also show it among the turns, because they lost something there."""
        self.flaws.add(flaw.line, flaw)
        if in_place:
            self.mark(flaw.line, 0, "damage", flaw.message, flaw.severity)

    def report_field(self, line: int, record_type: str, field: str, severity: str = "warning") -> None:
        message = f"{record_type} has no usable {field}"
        self.report(Flaw(line, "malformed_record", message, severity), in_place=True)
