"""Joins the parts of a reply that is stored in many frames.

A provider may alternate between text and thinking, cut at any point, and each piece becomes a frame. Up to
the next call, all text pieces form one text, and all thinking pieces another.
"""

from itertools import takewhile

from transcript.history.bodies import Bodies
from transcript.history.folds.steps import REPLY_LABEL_LENGTH
from transcript.history.nodes import Frame, Reply
from transcript.history.view import View


def whole_frames(frames: list[Frame]) -> list[Frame]:
    """Return the frames, keeping only the first part of each reply."""
    kept: list[Frame] = []
    begun: set[bool] = set()
    for frame in frames:
        if not isinstance(frame, Reply):
            begun.clear()
        elif frame.thinking in begun:
            continue
        else:
            begun.add(frame.thinking)
        kept.append(frame)
    return kept


def reply_parts(view: View, first: Reply) -> list[Reply]:
    frames = first.step.frames
    run = takewhile(
        lambda each: isinstance(each, Reply) and each.line <= view.at, frames[frames.index(first) :]
    )
    return [each for each in run if isinstance(each, Reply) and each.thinking == first.thinking] or [first]


def reply_text(view: View, bodies: Bodies, first: Reply) -> str:
    return "".join(map(bodies.reply, reply_parts(view, first)))


def reply_label(view: View, bodies: Bodies, first: Reply) -> str:
    parts = reply_parts(view, first)
    if len(parts) == 1:
        return first.label
    label = ""
    for part in parts:
        label = (label + bodies.reply(part)).lstrip()
        if len(label) >= REPLY_LABEL_LENGTH:
            break
    return label[:REPLY_LABEL_LENGTH]
