"""Releases up to 0.20 record no plan revisions or cron jobs, so their tool calls are used instead."""

from transcript.history.nodes import Call, calls_of
from transcript.history.view import View


def old_engine_calls(view: View, *names: str) -> list[Call]:
    """The old engine's calls of these tools, on any branch."""
    turns = (turn for turn in view.tree.turns.until(view.at) if turn.infers_end)
    return [call for call in calls_of(turns) if call.name in names and view.has(call.call_line)]
