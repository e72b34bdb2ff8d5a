"""The turn tree as a conversation: what was said, with the work in between gathered into runs.

`conversation` gives the parts in order. Each is shown as its `part_row`, then its `part_blocks`.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from transcript.history.nodes import DELEGATING_TOOLS, Call, Item, Marker, Reply, Steer, Step, TaskRef, Turn
from transcript.history.outline import Entry, inside, is_top_level, plan_review_of
from transcript.history.plans import is_revision
from transcript.history.replies import reply_parts, reply_text
from transcript.history.view import View
from vis.entries.call_runs import CallRun, run_row
from vis.entries.entry_details import input_blocks
from vis.entries.entry_rows import ending_span, entry_row, turn_cells
from vis.entries.pauses import pause_before
from vis.entries.renderers import input_renderer, marker_renderer, tool_renderer
from vis.render import figures
from vis.render.blocks import Block, Heading, Passage, Words
from vis.render.row import NAME, Row, muted
from vis.session.scene import Scene

_TOOLS_THAT_ASK = ("AskUserQuestion", "ExitPlanMode")


class TurnEnd(NamedTuple):
    """The end of a turn that did not complete."""

    turn: Turn


Part = Entry | CallRun | TurnEnd
"""One part of a conversation. A `Turn` is its prompt. Thinking and most calls are in a `CallRun`."""


def conversation(view: View, items: Iterable[Item]) -> Iterator[Part]:
    for item in items:
        if is_top_level(view, item):
            yield from pause_before(view, item)
            yield from _turn_parts(view, item) if isinstance(item, Turn) else [item]


def part_row(scene: Scene, part: Part) -> Row | None:
    """The first row of a part. A reply has none."""
    view = scene.view
    if isinstance(part, Reply):
        return None
    if isinstance(part, Turn):
        cells = turn_cells(scene, part)
        left = [(view.name(part), f"bold {NAME}"), muted(f"  {figures.clock(part.time)}  "), cells.tag]
        return Row(left, [cells.took, cells.tokens])
    if isinstance(part, Steer):
        return Row(entry_row(scene, part).left[:1])
    if isinstance(part, CallRun):
        return run_row(scene, part)
    if isinstance(part, TurnEnd):
        return Row([ending_span(view, part.turn)])
    row = entry_row(scene, part)._replace(indent=0)
    if isinstance(part, Call) and part.name == "AskUserQuestion":  # its blocks have the questions
        return Row([row.left[0], (" question", "bold")], row.right[:1])
    return row


def part_blocks(scene: Scene, part: Part) -> list[Block]:
    """The text that is shown in full: a prompt, reply, question, plan or `!` command's output."""
    if isinstance(part, Turn | Steer):
        return _prompt_blocks(scene, part)
    if isinstance(part, Reply):
        return [Passage("markdown", reply_text(scene.view, scene.bodies, part))]
    if isinstance(part, Call) and part.name in _TOOLS_THAT_ASK:
        return _plan_or_question(scene, part)
    if is_revision(part):
        return [each for each in marker_renderer(scene, part).blocks()[1:] if not isinstance(each, Heading)]
    if isinstance(part, Marker) and part.name == "shell":
        return marker_renderer(scene, part).blocks()[-1:]
    return []


def _prompt_blocks(scene: Scene, prompt: Turn | Steer) -> list[Block]:
    """The user's prompt in full. A skill, notification or similar input shows only its label."""
    line = prompt.input_line if isinstance(prompt, Turn) else prompt.line
    if not line or input_renderer(prompt.origin).tag:
        return [Words(entry_row(scene, prompt).left[-1:])]
    typed, *rest = input_blocks(scene, line)
    media = [each for each in rest if not isinstance(each, Heading | Passage)]
    return [typed._replace(kind="markdown") if isinstance(typed, Passage) else typed, *media]


def _plan_or_question(scene: Scene, call: Call) -> list[Block]:
    blocks = tool_renderer(scene, call).input_blocks()
    return blocks[:1] if call.name == "ExitPlanMode" else blocks


def _turn_parts(view: View, turn: Turn) -> Iterator[Part]:
    entries = inside(view, turn)
    revisions = filter(is_revision, entries)
    reviews = {plan_review_of(view, each) for each in revisions}  # a revision has the plan and the verdict
    shown = (each for each in entries if each not in reviews and _adds_something(view, each))
    groups = [
        (key, tuple(group)) for key, group in groupby(shown, lambda each: not _stands_alone(view, each))
    ]
    last_run = max((index for index, (is_work, _) in enumerate(groups) if is_work), default=0)
    thoughts: tuple[Entry, ...] = ()
    yield turn
    for index, (is_work, group) in enumerate(groups):
        if not is_work:
            yield from group
        elif index < last_run and all(isinstance(each, Reply) for each in group):
            thoughts += group  # thinking gets no line of its own, so it joins the next calls
        else:
            yield CallRun((*thoughts, *group))
            thoughts = ()
    if view.turn_state(turn) not in ("completed", "running"):
        yield TurnEnd(turn)


def _adds_something(view: View, entry: Entry) -> bool:
    if isinstance(entry, TaskRef):
        call = view.task_info(entry.task).call
        return call is None or call.name not in DELEGATING_TOOLS
    if isinstance(entry, Reply):
        return any(each.label for each in reply_parts(view, entry))
    return not isinstance(entry, Step)


def _stands_alone(view: View, entry: Entry) -> bool:
    if isinstance(entry, Call):
        answers = {view.interaction_state(each) for each in view.call_interactions(entry)}
        return entry.name in (*_TOOLS_THAT_ASK, *DELEGATING_TOOLS) or bool(answers & {"pending", "rejected"})
    return not entry.thinking if isinstance(entry, Reply) else isinstance(entry, Steer | Marker)
