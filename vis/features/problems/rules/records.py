"""Rules about single records, and about the state in which the journal ends."""

from collections.abc import Mapping
from typing import TypeVar

from transcript.context.restorable import last_on_chain
from transcript.history.outcomes.recovery import Relief
from transcript.history.view import View
from transcript.values import as_text
from transcript.wire.catalogue import LOOP_EVENT
from transcript.wire.messages import error_text
from vis.features.problems.model import ONLY_NOW, Finding, Findings
from vis.features.problems.prices import Price
from vis.features.problems.rules.compactions import compaction_price
from vis.features.problems.rules.steps import PROMPT_RETRY_S, waited_for
from vis.session.scene import Scene

T = TypeVar("T")


def unknown_record(scene: Scene, line: int) -> Findings:
    name = as_text(scene.bodies.record(line).get("type"))
    event = as_text(scene.bodies.event(line).get("type"))
    yield Finding(line, 0, f"{name}/{event}" if name == LOOP_EVENT else name)


def failed_server(scene: Scene, line: int) -> Findings:
    record = scene.bodies.record(line)
    yield Finding(line, 0, as_text(record.get("serverName")), error_text(record.get("error")))


def logged_compaction_failure(scene: Scene, view: View) -> Findings:
    """A failure that only the log explains: older releases cancel a compaction without recording why."""
    for begun, cause in _of_compactions(view, view.surroundings.failures):
        for line in view.tree.lines_between("full_compaction.cancel", begun, view.at)[:1]:
            is_own = view.tree.latest_line(line, "full_compaction.begin") == begun
            if is_own and not error_text(scene.bodies.record(line).get("error")):
                yield Finding(line, cause.time, reason=cause.text, price=compaction_price(scene, line))


def retried_compaction(scene: Scene, view: View) -> Findings:
    for begun, retries in _of_compactions(view, view.surroundings.retries):
        ms = waited_for(retries, scene.bodies.time_at(begun))
        ends = (
            view.tree.lines_between(f"full_compaction.{end}", begun, view.at)[:1]
            for end in ("complete", "cancel")
        )
        end = min((line for lines in ends for line in lines), default=0)
        relief = Relief(end, "it cost little") if end and ms < PROMPT_RETRY_S * 1000 else None
        for each in retries:
            yield Finding(
                begun, each.time, "compaction", each.reason, price=Price(ms=ms // len(retries)), relief=relief
            )


def _of_compactions(view: View, by_line: Mapping[int, T]) -> list[tuple[int, T]]:
    begun = view.tree.lines_until("full_compaction.begin", view.at) if by_line else []
    return [(line, by_line[line]) for line in begun if line in by_line]


def unfinished_compaction(scene: Scene, view: View) -> Findings:
    begun = view.tree.latest_line(view.at, "full_compaction.begin")
    ended = view.tree.latest_line(view.at, "full_compaction.complete", "full_compaction.cancel")
    if begun > ended and not (view.running and view.tree.compacting_since.at(view.at) is not None):
        yield Finding(begun, 0, known=ONLY_NOW)


def plan_mode_left_on(scene: Scene, view: View) -> Findings:
    working = view.last_turn and view.turn_state(view.last_turn) == "running"
    if view.tree.plan_mode.at(view.at) is not None and not working:
        yield Finding(last_on_chain(view, "plan_mode.enter"), 0, known=ONLY_NOW)


def torn_tail(scene: Scene, view: View) -> Findings:
    if torn := view.surroundings.torn_tail:
        yield Finding(torn.line, view.tree.last_time, reason=torn.label, known=ONLY_NOW)
