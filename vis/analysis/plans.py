"""Plans, their revisions and their reviews."""

from transcript.history.nodes import Call, Marker
from transcript.history.view import View


def review_of(view: View, revision: Marker) -> Call | None:
    """The `ExitPlanMode` call that put this revision to the user: one of the step that froze it."""
    step = view.tree.step_at(revision.line)
    frames = view.frames(step) if step else []
    reviews = [each for each in frames if isinstance(each, Call) and each.name == "ExitPlanMode"]
    return next((call for call in reviews if not 0 < call.result_line < revision.line), None)
