"""Rules about single records, and about the state in which the journal ends."""

from transcript.context.restorable import last_on_chain
from transcript.history.lookups import server_failure
from transcript.history.plans import ENTER_PLAN_MODE
from transcript.history.view import View
from transcript.values import as_text
from transcript.wire.catalogue import LOOP_EVENT
from vis.features.problems.model import ONLY_NOW, Finding, Findings
from vis.session.scene import Scene


def unknown_record(scene: Scene, line: int) -> Findings:
    name = as_text(scene.bodies.record(line).get("type"))
    event = as_text(scene.bodies.event(line).get("type"))
    yield Finding(line, 0, f"{name}/{event}" if name == LOOP_EVENT else name)


def failed_server(scene: Scene, line: int) -> Findings:
    server, error = server_failure(scene.bodies, line)
    yield Finding(line, 0, server, error)


def plan_mode_left_on(scene: Scene, view: View) -> Findings:
    working = view.last_turn and view.turn_state(view.last_turn) == "running"
    if view.tree.plan_mode.at(view.at) is not None and not working:
        yield Finding(last_on_chain(view, ENTER_PLAN_MODE), 0, known=ONLY_NOW)


def torn_tail(scene: Scene, view: View) -> Findings:
    if torn := view.surroundings.torn_tail:
        yield Finding(torn.line, view.tree.last_time, reason=torn.label, known=ONLY_NOW)
