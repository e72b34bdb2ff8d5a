"""Both forms of undo, each of which opens a branch, and `/clear`."""

from transcript.history.folds.turns import TurnFold
from transcript.history.tree import Flaw, Tree
from transcript.values import Json, as_dict, as_int, as_text
from transcript.wire.branches import TRUNK, Branch
from transcript.wire.numbering import Numbering
from transcript.wire.undo_reach import UndoReach


class UndoFold:
    def __init__(self, tree: Tree, turns: TurnFold, numbering: Numbering) -> None:
        self._tree = tree
        self._turns = turns
        self._numbering = numbering
        self._names = {TRUNK}
        self._legacy_undos = 0
        self._miscount = 0
        self._unpaired_edge = 0

    def switched(self, record: Json, line: int, time: int) -> None:
        name, base = as_text(record.get("branch")), as_dict(record.get("base"))
        base_number = as_int(base.get("line"))
        if not name or base_number is None or type(base.get("branch")) is not str:
            self._tree.report_field(line, "agent.switched", "branch or base")
            return
        fork_line = self._recorded_fork_line(record, base_number, line)
        if base["branch"] not in self._names:
            self._report(line, f"branch {name[:40]} starts from a branch that the journal does not have")
        if fork_line is None:
            fork_line = self._reach().fork_line(as_int(record.get("turns")) or 1, partly=True)
        self._unpaired_edge = line
        self._open(name, line, time, line - 1 if fork_line is None else fork_line, legacy=False)

    def undo(self, record: Json, line: int, time: int) -> None:
        """Fold a `context.undo`. One that follows `agent.switched` is only for older readers."""
        edge, self._unpaired_edge = self._unpaired_edge, 0
        if edge and self._tree.turns.count(line) == self._tree.turns.count(edge):
            return
        count = as_int(record.get("count"))
        if count is None:
            self._tree.report_field(line, "context.undo", "count")
            return
        fork_line = self._reach().fork_line(count, partly=self._tree.generation.now == 1)
        if fork_line is None:
            self._tree.mark(line, time, "notice", "undo removed nothing")
            return
        flaw = self._tree.flaws.latest(line)
        if flaw and flaw.line >= line - 1 and self._tree.generation.now > 2:
            # These releases write `agent.switched` before each undo, so that record was lost to damage.
            self._open(f"b{len(self._names) - self._legacy_undos}", line, time, fork_line, legacy=False)
            return
        self._legacy_undos += 1
        self._open(f"u{self._legacy_undos}", line, time, fork_line, legacy=True)

    def cleared(self, record: Json, line: int, time: int) -> None:
        self._turns.leave(line)
        self._tree.newest_anchor.add(line, "clear")
        self._tree.context_tokens.add(line, 0)
        self._tree.mark(line, time, "clear")

    def _recorded_fork_line(self, record: Json, base_number: int, line: int) -> int | None:
        """The last line that the undo kept; None where its numbers do not fit this file."""
        undo_number = as_int(record.get("legacyUndoLine"))
        if undo_number is not None:
            miscount = self._numbering.confirm(line, undo_number - 1, getattr(line, "records_after", 0))
            if miscount and miscount != self._miscount:
                change = f"{abs(miscount)} {'fewer' if miscount > 0 else 'more'}"
                message = f"the journal has {change} records before this undo than when it was written"
                self._tree.report(Flaw(line, "miscounted_records", message))
            self._miscount = miscount
        fork_line = self._numbering.line_through(base_number)
        if not self._miscount and not 0 <= fork_line < line:
            self._report(line, "an undo starts its branch from a line that does not come before it")
            return None
        return None if self._miscount else fork_line

    def _report(self, line: int, message: str) -> None:
        self._tree.report(Flaw(line, "bad_branch", message, "error"))

    def _reach(self) -> UndoReach:
        return UndoReach(self._tree.newest_anchor.now, self._tree.generation.now)

    def _open(self, name: str, line: int, time: int, fork_line: int, legacy: bool) -> None:
        tree = self._tree
        fork_line = min(fork_line, line - 1)
        self._turns.leave(line)
        self._names.add(name)
        branch = Branch(name, line, tree.branch.at(fork_line), fork_line, legacy)
        tree.branch.add(line, branch)
        tree.last_turn.revert(line, fork_line)
        tree.newest_anchor.revert(line, fork_line)
        tree.context_tokens.revert(line, fork_line)
        if tree.generation.now > 1 or not legacy:
            tree.todos.revert(line, fork_line)
            tree.plan_mode.revert(line, fork_line)
        if tree.generation.now == 4:
            tree.settings.revert(line, fork_line)
        marker = tree.mark(line, time, "undo", name)
        marker.branch = branch
        tree.undos.add(line, marker)
        tree.lasting.add(line, marker)
        if (flaw := tree.flaws.latest(line)) and flaw.line == line and flaw.code == "bad_branch":
            tree.mark(line, time, "damage", flaw.message, flaw.severity)
