"""Where a fork cuts the journals of its source."""

from transcript.history.bodies import Bodies
from transcript.history.view import View
from transcript.values import Json, as_text, as_time


def time_of(record: Json) -> int:
    return as_time(record.get("created_at" if record["type"] == "metadata" else "time"))


def last_line_to_copy(view: View, bodies: Bodies) -> int:
    """Return the view's last line, or the line before a generation 1 step that had only begun.

    Generation 1 would keep such a step as an empty message, which providers refuse.
    """
    turn = view.last_turn
    step = view.last_step(turn) if turn and view.generation == 1 else None
    if not step or view.step_state(step) != "running":
        return view.at
    since = (record["type"] for _, record in bodies.records(step.line, view.at))
    return view.at if any(kind.startswith("context.") for kind in since) else step.line - 1


def last_line_by(view: View, bodies: Bodies, time: int) -> int:
    """Return the last line before the first record that is later than `time`."""
    later = (line for line, record in bodies.records(0, view.at) if time_of(record) > time)
    return next(later, view.at + 1) - 1


def last_plan_revision(view: View, bodies: Bodies, plan_id: str) -> str:
    """The file of a plan's last revision, relative to the agent's folder. Empty if it has none."""
    records = map(bodies.record, reversed(view.tree.lines_until("plan.revision", view.at)))
    return next((as_text(record.get("key")) for record in records if record.get("id") == plan_id), "")
