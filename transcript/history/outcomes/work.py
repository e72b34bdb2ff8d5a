"""The turns that one request led to."""

from transcript.history.nodes import Turn
from transcript.history.view import View

_AUTOMATIC_ORIGINS = ("task", "background_task", "task_notification", "system_trigger")


def is_automatic(turn: Turn) -> bool:
    """Whether a goal, a hook or the end of a background task began the turn."""
    return turn.origin in _AUTOMATIC_ORIGINS


def latest_work(view: View) -> list[Turn]:
    """Return the last turn that was asked for, and the turns that followed from it."""
    turns = view.turns
    start = len(turns) - 1
    while start > 0 and (turns[start].continues or is_automatic(turns[start])):
        start -= 1
    return list(turns[max(start, 0) :])
