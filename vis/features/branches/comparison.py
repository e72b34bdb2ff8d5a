"""Where two branches part, and what each did from there."""

from bisect import bisect_right
from typing import NamedTuple

from transcript.history.nodes import Call, Frame, Turn
from transcript.history.phases import calls_in
from transcript.history.undos import agents_started_by, files_changed_by
from transcript.history.view import View
from transcript.usage import Usage, total_usage


class BranchTail(NamedTuple):
    """What a branch holds after one of its lines."""

    after: int
    turns: list[Turn]
    """The first began before that line if an undo of a steer cut it in two."""
    calls: list[Call]
    usage: Usage
    files: list[str]
    agents: list[str]


def frames_after(view: View, turn: Turn, after: int) -> list[Frame]:
    return [frame for step in view.steps(turn) if step.line > after for frame in view.frames(step)]


def tail_after(view: View, after: int) -> BranchTail:
    start = bisect_right(view.turns, after, key=lambda turn: turn.shown_line)
    if start and frames_after(view, view.turns[start - 1], after):
        start -= 1
    turns = view.turns[start:]
    steps = [step for turn in turns for step in view.steps(turn) if step.line > after]
    calls = [call for step in steps for call in calls_in(view, step)]
    usage = total_usage(filter(None, map(view.step_usage, steps)))
    return BranchTail(
        after, turns, calls, usage, files_changed_by(calls, view.at), agents_started_by(calls, view.at)
    )
