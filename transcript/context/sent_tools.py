"""Which recorded list of tools a request of generation 4 had.

`tools.settled` lists what was available, and the model decides which of those are sent. A request records its
own list as `llm.tools_snapshot`, but only the first time that the journal has that list.
"""

from transcript.context.restorable import last_on_chain
from transcript.history.bodies import Bodies
from transcript.history.positions import line_of_reply
from transcript.history.view import View
from transcript.values import Json, as_dicts

SETTLED = "tools.settled"
SNAPSHOT = "llm.tools_snapshot"
_LOADER = "select_tools"


def settled_line(view: View) -> int:
    return last_on_chain(view, SETTLED) or view.tree.latest_line(view.at, SETTLED)


def snapshot_line(view: View, bodies: Bodies) -> int:
    """Return the line of this view's snapshot, or 0 if no request has used these tools yet."""
    tree = view.tree
    step = tree.step_at(view.at)
    # A step's snapshot follows its `step.begin`.
    last = max(view.at, line_of_reply(tree, step) - 1) if step else view.at
    snapshots = [line for line in reversed(tree.lines_until(SNAPSHOT, last)) if tree.generation.at(line) == 4]
    if snapshots and snapshots[0] > view.at:
        return snapshots[0]
    available, model = tools_in(bodies, settled_line(view)), tree.settings.at(view.at).model
    of_other_model = 0
    for line in snapshots:
        if tools_in(bodies, settled_line(View(tree, line, running=True))) == available:
            if tree.settings.at(line).model == model:
                return line
            of_other_model = of_other_model or line
    return of_other_model


def tools_in(bodies: Bodies, line: int) -> list[Json]:
    return as_dicts(bodies.record(line).get("tools"))


def without_loader(available: list[Json]) -> list[Json]:
    """The tools that a model gets if it cannot load tools on demand, as most cannot."""
    return [tool for tool in available if tool.get("name") != _LOADER]
