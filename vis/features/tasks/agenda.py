"""The rows and details of an agent's goals, todo list and cron jobs."""

from collections.abc import Iterator

from transcript.history.cron import CronJob, firings, read_job
from transcript.history.goals import GoalRun, status_changes
from vis.entries.entry_rows import turn_row
from vis.entries.markers import goal_facts
from vis.entries.tools import checklist
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, Heading, Passage, Words, note
from vis.render.row import BAD, BRANCH, GOOD, LIVE, MUTED, NAME, WARN, Row, Span, muted
from vis.session.scene import Scene

MAX_FIRINGS = 20
_GOAL_STYLES = {"active": LIVE, "complete": GOOD, "blocked": BAD, "cleared": MUTED, "replaced": MUTED}


def goal_row(goal_run: GoalRun) -> Row:
    return Row([("◎ ", BRANCH), goal_run.goal.objective], [_goal_status(goal_run.status)])


def goal_detail(scene: Scene, goal_run: GoalRun) -> Detail:
    goal, line = goal_run.goal, goal_run.line
    changes = [
        Words([muted(f"{figures.clock(time)}  "), _goal_status(status), f"  {reason}"])
        for time, status, reason in status_changes(scene.view, scene.bodies, goal_run)
    ]
    facts = goal_facts(goal, _goal_status(goal_run.status))
    facts.append(("set", figures.clock(scene.bodies.time_at(line), date=True)))
    history: list[Block] = [Heading("changes"), *changes] if changes else []
    return Detail("goal", [Facts(facts), *history], f"line {line}", goal.objective)


def todos_detail(scene: Scene) -> Detail:
    todos = scene.tree.todos.at(scene.view.at)
    when = figures.clock(todos.time, date=True)
    written: list[Block] = [Row([]), note(f"written {when}")] if when else []
    return Detail("todo list", [*checklist(todos.items), *written], f"line {todos.line}")


def job_row(job: CronJob) -> Row:
    style = MUTED if job.deleted_line else ""
    left: list[Span] = [muted("⊘ ") if job.deleted_line else ("◷ ", LIVE), (job.schedule, style or NAME)]
    right: list[Span] = [("deleted", WARN)] if job.deleted_line else []
    right.append(muted("recurring" if job.recurring else "once"))
    right += [muted(f"fired {figures.clock(job.last_fired)}")] if job.last_fired else []
    return Row([*left, "  ", (job.prompt[:400], style)], right)


def job_detail(scene: Scene, job: CronJob) -> Detail:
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


def jobs_in_files(scene: Scene) -> Iterator[CronJob]:
    """The cron jobs that the old engine keeps as files. A past scene gets only what existed by then."""
    files, folder = scene.session.files, f"agents/{scene.agent_id}/cron"
    for name in files.names(folder):
        stored = files.read_json(f"{folder}/{name}") if name.endswith(".json") else None
        if not stored:
            continue
        job = read_job({"id": name.removesuffix(".json")} | stored)
        if scene.is_present:
            yield job
        elif job.created <= scene.time:
            yield job._replace(last_fired=job.last_fired if job.last_fired <= scene.time else 0)
