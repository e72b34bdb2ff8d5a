"""The rows and details of plans and their revisions."""

from typing import NamedTuple

from transcript.history.plans import Plan, Revision, previous_revision, review_response, reviewed_text
from transcript.history.undos import is_left_behind
from vis.entries.interactions import after_wait, answer_span
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, Heading, Passage, note
from vis.render.diffs import diff_counts, diff_lines
from vis.render.row import BAD, BRANCH, GOOD, MUTED, NAME, WARN, Row, Span, muted, state_mark
from vis.session.scene import Scene
from vis.session.side_files import MAX_SHOWN_OUTPUT, PlanText, read_plan
from vis.session.undone import how_undone, is_undone

CONTEXT_LINES = 2
_TITLE_LENGTH = 200
_MARKED_AS = {"approved": "done", "rejected": "failed"}


class RevisionSummary(NamedTuple):
    """What the rows need of a revision's text."""

    title: str
    change: tuple[int, int] | None
    """Lines added and removed since the revision that it was made from."""
    has_problem: bool


def revision_summary(scene: Scene, plan: Plan, index: int) -> RevisionSummary:
    text, problem = _read_revision(scene, plan.revisions[index])
    _, lines = _changes(scene, plan, index, text)
    title = text.lstrip()[:_TITLE_LENGTH].partition("\n")[0].lstrip("# ")
    return RevisionSummary(title, diff_counts(lines) if lines else None, bool(problem))


def plan_row(scene: Scene, plan: Plan, latest: RevisionSummary | None) -> Row:
    title = (latest and latest.title) or plan.id or "plan"
    size = figures.count(len(plan.revisions), "revision") if plan.revisions else "never put up for review"
    return Row([("◆ ", BRANCH), (title, "bold")], [_undone(scene, plan.line), muted(size)])


def _undone(scene: Scene, line: int) -> Span:
    return "↶ undone" if is_undone(scene, scene.agent_id, line) else "", BRANCH


def revision_row(scene: Scene, revision: Revision, summary: RevisionSummary) -> Row:
    state, words = _decision(scene, revision)
    right: list[Span] = [_undone(scene, revision.line)]
    right += [("⚠ file", WARN)] if summary.has_problem else []
    right += [muted("+{} -{}".format(*summary.change))] if summary.change else []
    return Row([state_mark(_MARKED_AS.get(state, state)), (f" v{revision.version} ", NAME), words], right, 2)


def plan_detail(scene: Scene, plan: Plan) -> Detail:
    """The latest text of a plan on this branch."""
    kept = [each for each in plan.revisions if not is_left_behind(scene.view, each.line)]
    revisions = kept or plan.revisions
    where = f"line {plan.line}"
    if not revisions:
        draft = _read_draft(scene, plan)
        remark = note(f"This plan has not been put up for review.{' Its working copy:' if draft else ''}")
        return Detail(plan.id or "plan", [remark, Passage("markdown", draft)], where, draft or None)
    text, problem = _read_revision(scene, revisions[-1])
    blocks: list[Block] = [*([note(problem, WARN)] if problem else []), Passage("markdown", text)]
    return Detail(f"{plan.id or 'plan'}, as of v{revisions[-1].version}", blocks, where, text)


def revision_detail(scene: Scene, plan: Plan, index: int) -> Detail:
    revision = plan.revisions[index]
    text, problem = _read_revision(scene, revision)
    blocks: list[Block] = [Facts([*_review_facts(scene, revision), ("file", (problem, WARN))])]
    previous, lines = _changes(scene, plan, index, text)
    if previous and lines:
        changed = Passage("diff", "\n".join(near)) if (near := _near_changes(lines)) else note("none")
        blocks += [Heading(f"changes since v{previous.version}"), changed]
    blocks += [Heading("text"), Passage("markdown", text)] if text else []
    step = scene.tree.step_at(revision.line)
    where = f"{scene.view.step_name(step)} · " if step else ""
    return Detail(f"plan v{revision.version}", blocks, f"{where}line {revision.line}", text)


def _changes(scene: Scene, plan: Plan, index: int, text: str) -> tuple[Revision | None, list[str]]:
    """The previous revision and the diff from it. The diff is empty if either text is lost."""
    previous = previous_revision(scene.view, plan, index)
    before = _read_revision(scene, previous).text if previous else ""
    return previous, diff_lines(before, text) if before and text else []


def _near_changes(lines: list[str]) -> list[str]:
    changed = (index for index, line in enumerate(lines) if line[0] != " ")
    near = {each for index in changed for each in range(index - CONTEXT_LINES, index + CONTEXT_LINES + 1)}
    shown = [
        line if index in near else "@@"
        for index, line in enumerate(lines)
        if index in near or index - 1 in near
    ]
    return shown[:-1] if shown[-1:] == ["@@"] else shown


def _decision(scene: Scene, revision: Revision) -> tuple[str, Span]:
    view, review = scene.view, revision.review
    if review and (asked := view.call_interactions(review)):
        return view.interaction_state(asked[-1]), answer_span(view, asked[-1])
    if review and view.call_state(review) == "done":
        return "approved", ("approved without asking", GOOD)
    if review and review.failure and view.has(review.result_line):
        return "failed", (f"failed: {review.failure.summary}", BAD)
    return "", ("not reviewed", MUTED)


def _review_facts(scene: Scene, revision: Revision) -> list[tuple[str, Span]]:
    view = scene.view
    facts: list[tuple[str, Span]] = [("decision", _decision(scene, revision)[1])]
    asked = view.call_interactions(revision.review) if revision.review else []
    if asked and (answer := view.happened(asked[-1].answer)):
        choice, feedback = review_response(scene.bodies, answer.line)
        facts = [
            ("decision", (answer.reason + after_wait(view, asked[-1]), answer_span(view, asked[-1])[1])),
            ("chose", choice),
            ("feedback", (feedback, "bold")),
        ]
    return [*facts, ("undone", (how_undone(scene, revision.line), BRANCH))]


def _read_revision(scene: Scene, revision: Revision) -> PlanText:
    if revision.marker:
        return read_plan(scene, revision.marker, revision.review)
    return PlanText(reviewed_text(scene.view, scene.bodies, revision.review) if revision.review else "")


def _read_draft(scene: Scene, plan: Plan) -> str:
    """A plan's working copy. It is edited in place, so a past scene has none."""
    path = f"agents/{scene.agent_id}/plans/{plan.id}.md"
    return (scene.session.files.read_text(path, limit=MAX_SHOWN_OUTPUT) or "") if scene.is_present else ""
