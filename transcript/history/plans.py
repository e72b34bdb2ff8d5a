"""Plans, their revisions and their reviews."""

from collections.abc import Iterator
from typing import NamedTuple, TypeGuard

from transcript.history.bodies import Bodies
from transcript.history.nodes import Call, Marker
from transcript.history.old_engine import old_engine_calls
from transcript.history.outline import plan_review_of
from transcript.history.view import View
from transcript.values import as_dict, as_int, as_text
from transcript.wire.branches import Chain

ENTER_PLAN_MODE = "plan_mode.enter"
REVISION = "plan.revision"
"""The record type, and the name of its marker."""


class Revision(NamedTuple):
    line: int
    version: int
    marker: Marker | None
    """None in releases that write no `plan.revision`, where the review has the text."""
    review: Call | None


class Plan(NamedTuple):
    id: str
    line: int
    revisions: list[Revision]


def plans_of(view: View, bodies: Bodies) -> list[Plan]:
    """The plans of every branch, in the order in which they were begun."""
    plans: dict[str, Plan] = {}
    entered = [(line, None) for line in view.tree.lines_until(ENTER_PLAN_MODE, view.at)]
    plan_id = ""
    for line, revision in sorted([*entered, *_revisions(view, bodies)], key=lambda event: event[0]):
        if revision is None or revision.marker:
            plan_id = as_text(bodies.record(line).get("id")) or plan_id
        plan = plans.setdefault(plan_id, Plan(plan_id, line, []))
        if revision:
            plan.revisions.append(revision._replace(version=revision.version or len(plan.revisions) + 1))
    return list(plans.values())


def previous_revision(view: View, plan: Plan, index: int) -> Revision | None:
    """The revision that this one was made from. Revisions that had been undone are skipped."""
    line = plan.revisions[index].line
    branch = view.tree.branch.at(line)
    if index and plan.revisions[index - 1].line >= branch.line:
        return plan.revisions[index - 1]
    chain = Chain(branch, line)
    return next((each for each in reversed(plan.revisions[:index]) if each.line in chain), None)


def reviewed_text(view: View, bodies: Bodies, review: Call) -> str:
    request = bodies.request(review, view.at)
    shown = as_text(request.display.get("plan") or as_dict(request.arguments).get("plan"))
    if shown or not view.has(review.result_line):
        return shown
    return bodies.result(review.result_line).text.partition("## Approved Plan:")[2].lstrip("\n")


def review_response(bodies: Bodies, answer_line: int) -> tuple[str, str]:
    """The option that the user chose in a review, and the feedback that they gave."""
    record = bodies.record(answer_line)
    response = as_dict(record.get("response") or record.get("result"))
    return as_text(response.get("selectedLabel")), as_text(response.get("feedback"))


def is_revision(entry: object) -> TypeGuard[Marker]:
    return isinstance(entry, Marker) and entry.name == REVISION


def is_overwritten(view: View, bodies: Bodies, revision: Marker) -> bool:
    """Whether a later revision was saved to the same file."""
    key = bodies.record(revision.line).get("key")
    later = view.tree.lines_between(REVISION, revision.line, view.at)
    return any(bodies.record(line).get("key") == key for line in later)


def _revisions(view: View, bodies: Bodies) -> Iterator[tuple[int, Revision | None]]:
    for line in view.tree.lines_until(REVISION, view.at):
        for item in view.tree.items.between(line - 1, line):
            if is_revision(item):
                version = as_int(bodies.record(line).get("version")) or 0
                yield line, Revision(line, version, item, plan_review_of(view, item))
    for call in old_engine_calls(view, "ExitPlanMode"):
        if reviewed_text(view, bodies, call):
            yield call.line, Revision(call.line, 0, None, call)
