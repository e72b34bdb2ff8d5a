"""Where a fork cuts the journals of its source."""

from transcript.history.bodies import Bodies
from transcript.history.nodes import Turn
from transcript.history.view import View
from transcript.values import Json, as_dict, as_text, as_time
from transcript.wire.messages import origin_of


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


def line_before_prompt(view: View, bodies: Bodies, turn: Turn) -> int:
    """Return the line from which a turn can be redone."""
    # A turn's first line can lie before an undo that its prompt follows.
    line = max(turn.line - 1, view.tree.branch.at(turn.shown_line).line)
    # Generations 2 and 3 write a hook's words ahead of the prompt, and the hook runs again for the redo.
    while line > 1 and _is_from_prompt_hook(bodies.record(line)):
        line -= 1
    return line


def _is_from_prompt_hook(record: Json) -> bool:
    origin = origin_of(as_dict(record.get("message")))
    return origin.get("event") == "UserPromptSubmit" and not origin.get("blocked")


def last_line_by(view: View, bodies: Bodies, time: int) -> int:
    """Return the last line before the first record that is later than `time`."""
    later = (line for line, record in bodies.records(0, view.at) if time_of(record) > time)
    return next(later, view.at + 1) - 1


def last_plan_revision(view: View, bodies: Bodies, plan_id: str) -> str:
    """The file of a plan's last revision, relative to the agent's folder. Empty if it has none."""
    records = map(bodies.record, reversed(view.tree.lines_until("plan.revision", view.at)))
    return next((as_text(record.get("key")) for record in records if record.get("id") == plan_id), "")
