"""Renderers for markers."""

from functools import cached_property

from transcript.context.compaction_records import CompactionSizes
from transcript.files.changes import FileChange
from transcript.history.outline import plan_review_of
from transcript.history.plans import REVISION
from transcript.history.tree import Goal
from transcript.history.undos import Removal, removal_by, without_turns
from transcript.values import as_int
from transcript.wire.messages import shell_text, text_of
from vis.disk.home import short_id
from vis.entries.base import MarkerRenderer, renderers
from vis.entries.file_changes import coverage, file_row, left_changed_spans
from vis.entries.interactions import answer_span
from vis.render import figures
from vis.render.blocks import Block, Facts, Heading, Passage, Words, note
from vis.render.keys import shown_key
from vis.render.row import BAD, BRANCH, MUTED, NAME, WARN, Row, Span, muted
from vis.render.unmarked import unmarked
from vis.session.file_history import left_behind
from vis.session.side_files import read_plan

_RAW_SHOWN = 100_000


@renderers.markers.register("undo")
class UndoMarker(MarkerRenderer):
    glyph, style = "↶", BRANCH

    @property
    def left(self) -> str:
        """The name of the branch that keeps what the undo removed."""
        return self.scene.tree.branch.at(self.marker.line - 1).name

    @cached_property
    def removal(self) -> Removal:
        return removal_by(self.scene.tree, self.marker.branch, self.marker.line)

    @cached_property
    def files(self) -> list[FileChange]:
        return left_behind(self.scene, self.marker.branch).left_changed if self.marker.branch else []

    def words(self) -> list[Span]:
        turns = self.removal.turns
        what = figures.count(len(turns), "turn") if turns else without_turns(self.marker.branch)
        first = f': "{unmarked(turns[0].label)}"' if turns else ""
        return [(f"removed {what}", BRANCH), muted(first)]

    def figures(self) -> list[Span]:
        return left_changed_spans(self.files)

    def blocks(self) -> list[Block]:
        turns, agents = self.removal
        blocks: list[Block] = [
            Words(
                [
                    f"Enter shows the session as it was before this undo, and {shown_key('fork', 'B')} ",
                    "forks it. That state is named ",
                    (self.left, BRANCH),
                    ".",
                ]
            ),
            Words([muted(f"What came after the undo is branch {self.marker.label}.")]),
        ]
        sections: list[tuple[str, list[Block]]] = [
            ("removed", [Words([(f"t{turn.ordinal} ", NAME), turn.label]) for turn in turns]),
            ("files left changed", [*map(file_row, self.files)]),
            ("subagents started", [note(agent_id, "") for agent_id in agents]),
        ]
        for title, section in sections:
            blocks += [Heading(title), *section] if section else []
        if self.marker.branch and (self.files or agents or turns):
            blocks += [Row([]), note(f"Files: {coverage(left_behind(self.scene, self.marker.branch))}.")]
        return blocks


@renderers.markers.register("fork")
class ForkMarker(MarkerRenderer):
    glyph, title, style = "⑂", "forked", BRANCH

    @property
    def is_own(self) -> bool:
        """Whether this marker made the session. Earlier ones were copied from a parent that was a fork."""
        now = self.scene.now
        return self.marker.line == now.tree.forked_line.at(now.view.at)

    def words(self) -> list[Span]:
        if (parent := self.scene.session.state.forked_from) is None:
            return [muted("from a session that is not named")]
        return [
            f"from {short_id(parent)}" if self.is_own else f"earlier, in the history of {short_id(parent)}"
        ]

    def blocks(self) -> list[Block]:
        parent = self.scene.session.state.forked_from or ""
        facts = Facts([("parent", parent), ("forked", figures.clock(self.marker.time, date=True))])
        compare = shown_key("compare", "=")
        keys = f" Enter opens the parent at this point, and {compare} compares the two." if parent else ""
        return [facts, note(f"What is above was copied, and its tokens were spent there.{keys}", "")]


@renderers.markers.register("compaction")
class CompactionMarker(MarkerRenderer):
    glyph, style = "≡", NAME

    def words(self) -> list[Span]:
        before, after, _ = CompactionSizes.of(self.record)
        return [f"{figures.tokens(before)} → {figures.tokens(after or 0)} tokens"] if before else []

    def figures(self) -> list[Span]:
        compacted = CompactionSizes.of(self.record).messages
        return [muted(figures.count(compacted, "message"))] if compacted else []

    def blocks(self) -> list[Block]:
        summary = self.scene.bodies.compaction_summary(self.marker.line)
        sizes = Words([*self.words(), "  ", *self.figures()])
        return [sizes, Heading("summary"), Passage("markdown", summary)]


@renderers.markers.register(REVISION)
class PlanRevisionMarker(MarkerRenderer):
    glyph, title, style = "◆", "plan", BRANCH

    def words(self) -> list[Span]:
        review = plan_review_of(self.scene.view, self.marker)
        asked = self.scene.view.call_interactions(review) if review else []
        answers = (answer_span(self.scene.view, each) for each in asked[-1:])
        return [(self.marker.label, BRANCH), "  ", *answers]

    def blocks(self) -> list[Block]:
        plan = read_plan(self.scene, self.marker, plan_review_of(self.scene.view, self.marker))
        problem = [note(plan.problem, WARN)] if plan.problem else []
        return [Words(self.words()), *problem, Heading("text"), Passage("markdown", plan.text)]


@renderers.markers.register("plan.enter", "plan.exit", "swarm.enter", "swarm.exit")
class ModeMarker(MarkerRenderer):
    style = MUTED

    @property
    def name(self) -> str:
        mode, _, change = self.marker.name.partition(".")
        return f"{mode} mode {'on' if change == 'enter' else 'off'}"


@renderers.markers.register("clear")
class ClearMarker(MarkerRenderer):
    glyph, title, style = "∅", "context cleared", NAME

    def blocks(self) -> list[Block]:
        return [note("From here on the model sees nothing of what is above.", "")]


@renderers.markers.register("shell")
class ShellMarker(MarkerRenderer):
    glyph, style = "!", NAME

    @property
    def output_line(self) -> int:
        return self.marker.sequel_line if self.scene.view.has(self.marker.sequel_line) else 0

    def figures(self) -> list[Span]:
        return [("failed", BAD)] if self.scene.bodies.input(self.output_line).origin.get("isError") else []

    def blocks(self) -> list[Block]:
        lines = (self.marker.line, self.output_line)
        command, output = (shell_text(text_of(self.scene.bodies.input(line).content)) for line in lines)
        return [Passage("code", command, "bash"), Heading("output"), Passage("output", output)]


@renderers.markers.register("hook")
class HookMarker(MarkerRenderer):
    def blocks(self) -> list[Block]:
        if not self.scene.view.has(self.marker.sequel_line):
            return super().blocks()
        blocked = text_of(self.scene.bodies.input(self.marker.sequel_line).content)
        return [*super().blocks(), Heading("the blocked prompt"), Passage("output", blocked)]


@renderers.markers.register("interruption")
class InterruptionMarker(MarkerRenderer):
    glyph, title = "⊘", "interrupted by the user"

    def words(self) -> list[Span]:
        return []


@renderers.markers.register("goal")
class GoalChange(MarkerRenderer):
    glyph, style = "◎", BRANCH

    def blocks(self) -> list[Block]:
        goal = self.scene.tree.goal.at(self.marker.line)
        return [Facts(goal_facts(goal, goal.status))] if goal else super().blocks()


def goal_facts(goal: Goal, status: Span) -> list[tuple[str, Span]]:
    facts = [("objective", goal.objective), ("done when", goal.completion_criterion), ("status", status)]
    for name, used, limit, show in (
        ("turns", "turnsUsed", "turnBudget", str),
        ("tokens", "tokensUsed", "tokenBudget", figures.tokens),
        ("time", "wallClockMs", "wallClockBudgetMs", figures.duration),
    ):
        spent, allowed = goal.used[used], as_int(goal.budget.get(limit))
        facts.append((name, f"{show(spent)} of {show(allowed)}" if allowed else show(spent) if spent else ""))
    return [*facts, ("reason", goal.reason)]


@renderers.markers.register("damage")
class DamageMarker(MarkerRenderer):
    glyph = "⚠"

    @property
    def name(self) -> str:
        return f"line {self.marker.line}"

    def blocks(self) -> list[Block]:
        raw = self.scene.bodies.raw(self.marker.line)[:_RAW_SHOWN].decode(errors="replace")
        return [note(self.marker.label, self.accent), Heading("as stored"), Passage("output", raw)]
