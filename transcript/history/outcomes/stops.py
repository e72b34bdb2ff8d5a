"""Turns that Kimi Code itself stopped. It records them as completed."""

from transcript.history.bodies import Bodies
from transcript.history.nodes import Turn
from transcript.history.view import View
from transcript.values import as_text

_WORDS = {"repeat_breaker": "it kept repeating one call"}
_ORDINARY = ("", "completed", "end_turn", "prompt_only", "stop_turn")


def why_stopped(view: View, bodies: Bodies, turn: Turn) -> str:
    """Return why Kimi Code stopped a turn. Empty if the model or the user ended it."""
    ending = view.happened(turn.ending)
    if not ending or ending.reason != "completed":
        return ""
    reason = as_text(bodies.record(ending.line).get("stopReason"))
    return "" if reason in _ORDINARY else _WORDS.get(reason, reason)
