"""What an agent is meant to do: its goal, its todo list and its cron jobs."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.history.tree import Goal
from transcript.history.view import View
from transcript.values import as_text
from vis.entries.entry_rows import turn_row
from vis.entries.markers import goal_facts
from vis.entries.tools import checklist
from vis.features.tasks.cron import Job, firings
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, Heading, Passage, Words, note
from vis.render.row import BAD, BRANCH, GOOD, LIVE, MUTED, NAME, WARN, Row, Span, muted
from vis.session.scene import Scene

MAX_FIRINGS = 20
_GOAL_STYLES = {"active": LIVE, "complete": GOOD, "blocked": BAD, "cleared": MUTED, "replaced": MUTED}


class GoalRun(NamedTuple):
    goal: Goal
    """As it last stood."""
    line: int
    last: int
    """The last line before the next goal."""
    status: str


def goal_runs(view: View) -> Iterator[GoalRun]:
    """Every goal that it has had. One is cleared as soon as it is complete, and is still worth seeing."""
    tree = view.tree
    lines = tree.lines_until("goal.create", view.at)
    for line, stop in zip(lines, [*lines[1:], view.at + 1], strict=False):
        states = tree.goal.between(line - 1, stop - 1)
        if goal := next(filter(None, reversed(states)), None):
            end = "cleared" if states[-1] is None else "replaced" if stop <= view.at else ""
            status = goal.status if goal.status == "complete" else end or goal.status
            yield GoalRun(goal, line, stop - 1, status)


def goal_row(goal_run: GoalRun) -> Row:
    return Row([("◎ ", BRANCH), goal_run.goal.objective], [_goal_status(goal_run.status)])


def goal_detail(scene: Scene, goal_run: GoalRun) -> Detail:
    goal, line = goal_run.goal, goal_run.line
    updates = scene.tree.lines_between("goal.update", line, goal_run.last)
    changes: list[Block] = []
    for each in [line, *updates]:
        record = scene.bodies.record(each)
        if status := as_text(record.get("status")):
            when, why = figures.clock(scene.bodies.time_at(each)), as_text(record.get("reason"))
            changes.append(Words([muted(f"{when}  "), _goal_status(status), f"  {why}"]))
    facts = goal_facts(goal, _goal_status(goal_run.status))
    facts.append(("set", figures.clock(scene.bodies.time_at(line), date=True)))
    history = [Heading("changes"), *changes] if changes else []
    return Detail("goal", [Facts(facts), *history], f"line {line}", goal.objective)


def todos_detail(scene: Scene) -> Detail:
    todos = scene.tree.todos.at(scene.view.at)
    when = figures.clock(todos.time, date=True)
    written: list[Block] = [Row([]), note(f"written {when}")] if when else []
    return Detail("todo list", [*checklist(todos.items), *written], f"line {todos.line}")


def job_row(job: Job) -> Row:
    style = MUTED if job.deleted_line else ""
    left: list[Span] = [muted("⊘ ") if job.deleted_line else ("◷ ", LIVE), (job.schedule, style or NAME)]
    right: list[Span] = [("deleted", WARN)] if job.deleted_line else []
    right.append(muted("recurring" if job.recurring else "once"))
    right += [muted(f"fired {figures.clock(job.last_fired)}")] if job.last_fired else []
    return Row([*left, "  ", (job.prompt[:400], style)], right)


def job_detail(scene: Scene, job: Job) -> Detail:
    turns = firings(scene.view, scene.bodies, job)
    deleted = figures.clock(scene.bodies.time_at(job.deleted_line), date=True) or "yes"
    facts: list[tuple[str, Span]] = [
        ("schedule", f"{job.schedule} ({'recurring' if job.recurring else 'once'})"),
        ("created", figures.clock(job.created, date=True)),
        ("last fired", figures.clock(job.last_fired or (turns[-1].time if turns else 0), date=True)),
        ("deleted", (deleted, WARN) if job.deleted_line else ""),
    ]
    blocks: list[Block] = [Facts(facts), Heading("prompt"), Passage("output", job.prompt)]
    if turns:
        blocks.append(Heading(f"started {figures.count(len(turns), 'turn')}"))
        blocks += [note("…")] if len(turns) > MAX_FIRINGS else []
        blocks += [turn_row(scene, turn) for turn in turns[-MAX_FIRINGS:]]
    return Detail(f"cron job {job.id}", blocks, f"line {job.line}" if job.line else "", job.prompt)


def _goal_status(status: str) -> Span:
    return status, _GOAL_STYLES.get(status, WARN)
