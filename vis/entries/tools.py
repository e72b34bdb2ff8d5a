"""Renderers for Kimi Code's built-in tools."""

import re
from collections.abc import Iterable
from functools import cached_property

from transcript.values import as_dict, as_dicts, as_list, as_text
from transcript.wire.matches import count_matches
from transcript.wire.messages import media_of, plan_title, questions_text
from transcript.wire.subagent_results import answer_of, swarm_members
from vis.disk.files import parse_object
from vis.entries.base import ToolRenderer, renderers
from vis.entries.file_changes import call_span, overwritten_blocks
from vis.entries.running import running_blocks, running_spans
from vis.render import figures
from vis.render.blocks import Block, Facts, Heading, Passage, Words, note, readable
from vis.render.diffs import diff_counts, diff_lines
from vis.render.row import GOOD, LIVE, MUTED, LineCounts, Span, muted
from vis.session.running_commands import running_command

_LINE_NUMBER = re.compile(r"^ *(\d{1,9})\t", re.M)
_NUMBERED_LINES = re.compile(r"(?: *\d{1,9}\t.*\n?)*+")
_TODO_MARKS = {"done": ("[x] ", GOOD), "in_progress": ("[>] ", LIVE)}


def todo_spans(title: str, status: str) -> list[Span]:
    return [_TODO_MARKS.get(status, ("[ ] ", MUTED)), (title, MUTED if status == "done" else "")]


def checklist(items: Iterable[tuple[str, str]]) -> list[Block]:
    return [Words(todo_spans(*item)) for item in items]


def _line_count(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n")) if text else 0


class _Builtin(ToolRenderer):
    shown: tuple[str, ...] = ()
    """The arguments that a subclass draws itself. The others are listed as facts."""

    def input_blocks(self) -> list[Block]:
        others = ((name, value) for name, value in self.arguments.items() if name not in self.shown)
        return [Facts([(name, str(value)) for name, value in others])]


@renderers.tools.register("Bash")
class ShellTool(_Builtin):
    shown = ("command",)

    def figures(self) -> list[Span]:
        if self.arguments.get("run_in_background"):
            return [muted("in background")]
        command = running_command(self.scene, self.call)
        return running_spans(self.scene, command, self.arguments) if command else []

    def with_progress(self, inputs: list[Block]) -> list[Block]:
        command = None if self.arguments.get("run_in_background") else running_command(self.scene, self.call)
        return running_blocks(self.scene, command, self.arguments, inputs) if command else inputs

    def input_blocks(self) -> list[Block]:
        return [Passage("code", self.argument("command"), "bash"), *super().input_blocks()]

    def output_blocks(self, output: str) -> list[Block]:
        return [Heading("output"), Passage("output", output) if output else note("no output")]


@renderers.tools.register("Grep", "Glob")
class SearchTool(_Builtin):
    def subject(self) -> str:
        path = self.scene.session.shorten_path(as_text(self.arguments.get("path")))
        return f"{self.call.label} in {path}" if path else self.call.label

    def figures(self) -> list[Span]:
        found = count_matches(self.arguments, self.result.text) if self.answered else None
        if found is None:
            return []
        if not found.total:
            return [muted("no match" if found.complete else "no match, incomplete")]
        noun = "line" if found.with_context else "match"
        if found.total != 1 or not found.complete:
            noun += "s" if found.with_context else "es"
        page = f"{found.shown:,} of " if found.shown < found.total else ""
        return [muted(f"{page}{found.total:,}{'' if found.complete else '+'} {noun}")]


def _split_read(output: str) -> tuple[str, str]:
    """The numbered lines of the file, and what Kimi Code or a hook added after them."""
    end = found.end() if (found := _NUMBERED_LINES.match(output)) else 0
    return output[:end], output[end:]


@renderers.tools.register("Read", "ReadMediaFile")
class ReadTool(_Builtin):
    def figures(self) -> list[Span]:
        if not self.answered:
            return []
        if media := media_of(self.result.content):
            return [muted(", ".join(dict.fromkeys(kind for kind, _ in media)))]
        lines, rest = _split_read(self.result.text)
        # Without numbers, a file's lines cannot be told from a notice or from a hook's text.
        return [] if rest and not lines else [muted(figures.count(_line_count(lines), "line"))]

    def output_blocks(self, output: str) -> list[Block]:
        first = _LINE_NUMBER.match(output)
        if not first:
            return super().output_blocks(output)
        lines, rest = _split_read(output)
        text = _LINE_NUMBER.sub("", lines.removesuffix("\n") if rest else lines)
        blocks: list[Block] = [Heading("result"), Passage("code", text, self.argument("path"), int(first[1]))]
        return [*blocks, Heading("after the file's lines"), Passage("output", rest)] if rest else blocks


class _Writing(_Builtin):
    def figures(self) -> list[Span]:
        return [call_span(self.scene, self.call)]


@renderers.tools.register("Write")
class WriteTool(_Writing):
    shown = ("content",)

    def input_blocks(self) -> list[Block]:
        content = Passage("code", self.argument("content"), self.argument("path"), 1)
        return [
            *super().input_blocks(),
            *overwritten_blocks(self.scene, self.call),
            Heading("content"),
            content,
        ]


@renderers.tools.register("Edit")
class EditTool(_Writing):
    shown = ("old_string", "new_string")

    def input_blocks(self) -> list[Block]:
        lines = diff_lines(self.argument("old_string", "before"), self.argument("new_string", "after"))
        return [
            *super().input_blocks(),
            Heading("change"),
            Passage("diff", "\n".join(lines), self.argument("path")),
        ]


class ForeignTool(ToolRenderer):
    """A call by another coding agent. Its arguments are that agent's own, so only its `display` is read."""

    @cached_property
    def diff(self) -> list[str]:
        display = self.request.display
        return diff_lines(as_text(display.get("before")), as_text(display.get("after")))

    def figures(self) -> list[Span]:
        return [LineCounts("+{:,} -{:,}".format(*diff_counts(self.diff)))] if self.diff else []

    def input_blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if command := as_text(self.request.display.get("command")):
            blocks.append(Passage("code", command, "bash"))
        if self.diff:
            path = as_text(self.request.display.get("path"))
            blocks += [Heading("change"), Passage("diff", "\n".join(self.diff), path)]
        given = self.request.arguments or self.request.display
        return [*blocks, Heading("as the other agent gave it"), *readable(given)]


@renderers.tools.register("TodoList")
class TodosTool(ToolRenderer):
    @cached_property
    def items(self) -> list[tuple[str, str]]:
        todos = as_dicts(self.arguments.get("todos"))
        return [(as_text(each.get("title")), as_text(each.get("status"))) for each in todos]

    def subject(self) -> str:
        return next((title for title, status in self.items if status == "in_progress"), "")

    def figures(self) -> list[Span]:
        done = sum(status == "done" for _, status in self.items)
        return [muted(f"{done}/{len(self.items)} done")] if self.items else []

    def input_blocks(self) -> list[Block]:
        return checklist(self.items)


@renderers.tools.register("Agent")
class SubagentTool(_Builtin):
    shown = ("prompt",)

    def input_blocks(self) -> list[Block]:
        return [*super().input_blocks(), Heading("prompt"), Passage("markdown", self.argument("prompt"))]

    def output_blocks(self, output: str) -> list[Block]:
        if not (answer := answer_of(output, "")):
            return super().output_blocks(output)
        head = output.partition("[summary]")[0].strip()
        return [Heading("answer"), Passage("markdown", answer), Heading("result"), note(head)]


@renderers.tools.register("AgentSwarm")
class SwarmTool(ToolRenderer):
    def figures(self) -> list[Span]:
        agents = self.scene.view.call_agents(self.call) or as_list(self.arguments.get("items"))
        return [(f"→ {figures.count(len(agents), 'agent')}", LIVE)]

    def output_blocks(self, output: str) -> list[Block]:
        blocks: list[Block] = []
        for member in swarm_members(output):
            title = " · ".join(filter(None, (member.agent_id, member.item, member.outcome)))
            blocks += [Heading(title), Passage("markdown", member.answer)]
        return blocks or super().output_blocks(output)


@renderers.tools.register("AskUserQuestion")
class QuestionTool(ToolRenderer):
    def subject(self) -> str:
        return questions_text(self.arguments)

    def input_blocks(self) -> list[Block]:
        blocks: list[Block] = []
        answers = as_dict((parse_object(self.result.text) or {}).get("answers")) if self.answered else {}
        for question in as_dicts(self.arguments.get("questions")):
            blocks.append(note(asked := as_text(question.get("question")), "bold"))
            answer = f", {as_text(answers.get(asked))}, "  # several choices come as one text
            for option in as_dicts(question.get("options")):
                label, description = as_text(option.get("label")), as_text(option.get("description"))
                option_span = (f"  ● {label}  ", GOOD) if f", {label}, " in answer else f"  ○ {label}  "
                blocks.append(Words([option_span, muted(description)]))
        return blocks or super().input_blocks()


@renderers.tools.register("ExitPlanMode")
class PlanReviewTool(ToolRenderer):
    def subject(self) -> str:
        return plan_title(self.argument("plan"))[:200]

    def input_blocks(self) -> list[Block]:
        arguments = super().input_blocks() if self.arguments else []
        return [Passage("markdown", self.argument("plan")), *arguments]
