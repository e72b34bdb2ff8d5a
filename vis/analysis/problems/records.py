"""Rules about single records, and about the state in which the journal ends."""

from transcript.history.tree import Tree
from transcript.history.view import View
from transcript.values import as_dict, as_text
from transcript.wire.catalogue import LOOP_EVENT
from vis.analysis.problems.model import ONLY_NOW, Evidence, Finding, Findings


def unknown_record(case: Evidence, line: int) -> Findings:
    name = as_text(case.bodies.record(line).get("type"))
    event = as_text(case.bodies.event(line).get("type"))
    yield Finding(line, 0, f"{name}/{event}" if name == LOOP_EVENT else name)


def failed_server(case: Evidence, line: int) -> Findings:
    record = case.bodies.record(line)
    yield Finding(line, 0, as_text(record.get("serverName")), _error_of(record.get("error")))


def failed_compaction(case: Evidence, line: int) -> Findings:
    if reason := _error_of(case.bodies.record(line).get("error")):
        yield Finding(line, 0, reason=reason)


def unfinished_compaction(case: Evidence, view: View) -> Findings:
    begun = _latest(view.tree, view.at, "full_compaction.begin")
    ended = _latest(view.tree, view.at, "full_compaction.complete", "full_compaction.cancel")
    if begun > ended and not (view.running and view.tree.compacting_since.at(view.at) is not None):
        yield Finding(begun, 0, known=ONLY_NOW)


def plan_mode_left_on(case: Evidence, view: View) -> Findings:
    working = view.last_turn and view.turn_state(view.last_turn) == "running"
    if view.tree.plan_mode.at(view.at) is not None and not working:
        entered = [line for line in view.tree.lines_until("plan_mode.enter", view.at) if line in view.chain]
        yield Finding(entered[-1] if entered else 0, 0, known=ONLY_NOW)


def torn_tail(case: Evidence, view: View) -> Findings:
    if torn := view.surroundings.torn_tail:
        yield Finding(torn.line, view.tree.last_time, reason=torn.label, known=ONLY_NOW)


def _latest(tree: Tree, at: int, *record_types: str) -> int:
    each_type = (reversed(tree.lines_of.get(name, [])) for name in record_types)
    return max(next((line for line in lines if line <= at), 0) for lines in each_type)


def _error_of(error: object) -> str:
    return as_text(error) or as_text(as_dict(error).get("message"))
