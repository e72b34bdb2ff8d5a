"""Rules about single records, and about the state in which the journal ends."""

from transcript.history.messages import error_text
from transcript.history.restorable import last_on_chain
from transcript.history.view import View
from transcript.values import as_text
from transcript.wire.catalogue import LOOP_EVENT
from vis.analysis.problems.model import ONLY_NOW, Evidence, Finding, Findings


def unknown_record(evidence: Evidence, line: int) -> Findings:
    name = as_text(evidence.bodies.record(line).get("type"))
    event = as_text(evidence.bodies.event(line).get("type"))
    yield Finding(line, 0, f"{name}/{event}" if name == LOOP_EVENT else name)


def failed_server(evidence: Evidence, line: int) -> Findings:
    record = evidence.bodies.record(line)
    yield Finding(line, 0, as_text(record.get("serverName")), error_text(record.get("error")))


def failed_compaction(evidence: Evidence, line: int) -> Findings:
    if reason := error_text(evidence.bodies.record(line).get("error")):
        yield Finding(line, 0, reason=reason)


def unfinished_compaction(evidence: Evidence, view: View) -> Findings:
    begun = view.tree.latest_line(view.at, "full_compaction.begin")
    ended = view.tree.latest_line(view.at, "full_compaction.complete", "full_compaction.cancel")
    if begun > ended and not (view.running and view.tree.compacting_since.at(view.at) is not None):
        yield Finding(begun, 0, known=ONLY_NOW)


def plan_mode_left_on(evidence: Evidence, view: View) -> Findings:
    working = view.last_turn and view.turn_state(view.last_turn) == "running"
    if view.tree.plan_mode.at(view.at) is not None and not working:
        yield Finding(last_on_chain(view, "plan_mode.enter"), 0, known=ONLY_NOW)


def torn_tail(evidence: Evidence, view: View) -> Findings:
    if torn := view.surroundings.torn_tail:
        yield Finding(torn.line, view.tree.last_time, reason=torn.label, known=ONLY_NOW)
