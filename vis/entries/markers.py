"""Renderers for markers."""

from functools import cached_property

from transcript.history.nodes import Call, Turn
from transcript.history.outline import review_of
from transcript.history.undos import (
    agents_started_by,
    files_changed_by,
    undone_by,
    undone_calls,
    without_turns,
)
from transcript.values import as_dict, as_int, as_text
from transcript.wire.messages import shell_text, text_of
from vis.entries.base import MarkerRenderer, renderers
from vis.entries.interactions import answer_span
from vis.render import figures
from vis.render.blocks import Block, Facts, Heading, Passage, Words, note
from vis.render.row import BAD, BRANCH, MUTED, NAME, WARN, Span, muted
from vis.session.side_files import read_plan

_RAW_SHOWN = 100_000


@renderers.markers.register("undo")
class Undo(MarkerRenderer):
    glyph, style = "↶", BRANCH

    @cached_property
    def undone(self) -> list[Turn]:
        return undone_by(self.scene.tree, self.marker.branch) if self.marker.branch else []

    @cached_property
    def calls(self) -> list[Call]:
        return undone_calls(self.scene.tree, self.marker.branch) if self.marker.branch else []

    def words(self) -> list[Span]:
        what = figures.count(len(self.undone), "turn") if self.undone else without_turns(self.marker.branch)
        first = f'  "{self.undone[0].label}"' if self.undone else ""
        return [(f"{what} → {self.marker.label}", BRANCH), muted(first)]

    def figures(self) -> list[Span]:
        files = files_changed_by(self.calls, self.marker.line)
        return [(f"{figures.count(len(files), 'file')} left changed", WARN)] if files else []

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [
            Words(
                [
                    "This undo opened branch ",
                    (self.marker.label, BRANCH),
                    ". Enter shows what came before it.",
                ]
            )
        ]
        sections: list[tuple[str, list[Block]]] = [
            ("removed", [Words([(f"t{turn.ordinal} ", NAME), turn.label]) for turn in self.undone]),
            (
                "files left changed",
                [note(path, "") for path in files_changed_by(self.calls, self.marker.line)],
            ),
            (
                "subagents started",
                [note(agent_id, "") for agent_id in agents_started_by(self.calls, self.marker.line)],
            ),
        ]
        for title, section in sections:
            blocks += [Heading(title), *section] if section else []
        return blocks


@renderers.markers.register("compaction")
class Compaction(MarkerRenderer):
    glyph, style = "≡", NAME

    def words(self) -> list[Span]:
        before, after = (as_int(self.record.get(key)) for key in ("tokensBefore", "tokensAfter"))
        return [f"{figures.tokens(before)} → {figures.tokens(after or 0)} tokens"] if before else []

    def figures(self) -> list[Span]:
        compacted = as_int(self.record.get("compactedCount", self.record.get("count")))
        return [muted(figures.count(compacted, "message"))] if compacted else []

    def blocks(self) -> list[Block]:
        summary = self.scene.bodies.compaction_summary(self.marker.line)
        return [
            Words([*self.words(), "  ", *self.figures()]),
            Heading("summary"),
            Passage("markdown", summary),
        ]


@renderers.markers.register("plan.revision")
class PlanRevision(MarkerRenderer):
    glyph, title, style = "◆", "plan", BRANCH

    def words(self) -> list[Span]:
        review = review_of(self.scene.view, self.marker)
        asked = self.scene.view.call_interactions(review) if review else []
        return [
            (self.marker.label, BRANCH),
            "  ",
            *(answer_span(self.scene.view, each) for each in asked[-1:]),
        ]

    def blocks(self) -> list[Block]:
        plan = read_plan(self.scene, self.marker, review_of(self.scene.view, self.marker))
        problem = [note(plan.problem, WARN)] if plan.problem else []
        return [Words(self.words()), *problem, Heading("text"), Passage("markdown", plan.text)]


@renderers.markers.register("plan.enter", "plan.exit", "swarm.enter", "swarm.exit")
class Mode(MarkerRenderer):
    style = MUTED

    @property
    def name(self) -> str:
        mode, _, change = self.marker.name.partition(".")
        return f"{mode} mode {'on' if change == 'enter' else 'off'}"


@renderers.markers.register("clear")
class Clear(MarkerRenderer):
    glyph, title, style = "∅", "context cleared", NAME

    def blocks(self) -> list[Block]:
        return [note("From here on the model sees nothing of what is above.", "")]


@renderers.markers.register("shell")
class ShellCommand(MarkerRenderer):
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
class Hook(MarkerRenderer):
    def blocks(self) -> list[Block]:
        if not self.scene.view.has(self.marker.sequel_line):
            return super().blocks()
        blocked = text_of(self.scene.bodies.input(self.marker.sequel_line).content)
        return [*super().blocks(), Heading("the blocked prompt"), Passage("output", blocked)]


@renderers.markers.register("interruption")
class Interruption(MarkerRenderer):
    glyph, title = "⊘", "interrupted by the user"

    def words(self) -> list[Span]:
        return []


@renderers.markers.register("goal")
class Goal(MarkerRenderer):
    glyph, style = "◎", BRANCH

    def blocks(self) -> list[Block]:
        goal = self.scene.tree.goal.at(self.marker.line)
        if goal is None:
            return super().blocks()
        budget = as_dict(self.record.get("budgetLimits"))
        pairs: list[tuple[str, Span]] = [
            ("objective", goal.objective),
            ("done when", goal.completion_criterion),
            ("status", goal.status),
            ("reason", as_text(self.record.get("reason"))),
            ("tokens used", f"{goal.used['tokensUsed']:,}"),
        ]
        return [Facts([*pairs, *((name, str(limit)) for name, limit in budget.items())])]


@renderers.markers.register("damage")
class Damage(MarkerRenderer):
    glyph = "⚠"

    @property
    def name(self) -> str:
        return f"line {self.marker.line}"

    def blocks(self) -> list[Block]:
        raw = self.scene.bodies.raw(self.marker.line)[:_RAW_SHOWN].decode(errors="replace")
        return [note(self.marker.label, self.accent), Heading("as stored"), Passage("output", raw)]
