"""Describes what an agent is doing, so that users can see whether it is stuck."""

from transcript.history.outcomes.activity import Activity, activity_of
from transcript.history.positions import branch_after
from vis.disk.liveness import State
from vis.disk.locate import MAIN
from vis.entries.totals import total_remarks
from vis.render import figures
from vis.render.row import BRANCH, LIVE, MUTED, WARN, Row, Span, muted, state_mark
from vis.render.unmarked import unmarked
from vis.session.following.status import agent_state
from vis.session.scene import Scene
from vis.session.spending.costs import session_unmetered, session_usage


def status_spans(scene: Scene, now: int) -> list[Span]:
    """What the agent is doing and for how long, up to `now`. A guess is marked as one."""
    activity, session, state = activity_of(scene.view), scene.session, agent_state(scene, now)
    if activity.kind == "idle":
        return _idle_spans(scene)
    what, particulars = activity.words
    if state is State.STOPPED:
        return [("■ stopped mid-turn", WARN), muted(f"{_guess(scene)}, was {what}"), muted(f" {particulars}")]
    if not scene.is_present:
        return [(f"● was {what}", LIVE), muted(f" {particulars}")]
    if state is State.UNKNOWN:
        last = session.liveness_check.last_time
        silence = f"no record for {figures.elapsed(now - last)}, " if last else ""
        since = f" since {figures.clock(activity.since, date=True)}" if activity.since else ""
        was = muted(f"; was {what} {particulars}".rstrip() + since)
        return [(f"◌ {silence}process unknown", WARN), was]
    glyph, style = activity_mark(activity)
    waited = f" {figures.elapsed(now - activity.since)}" if activity.since else ""
    return [(f"{glyph} {what}{waited}", style), muted(_guess(scene)), f" {particulars}"]


def brief_status(scene: Scene, now: int) -> tuple[Span, Span]:
    """A mark and a few words, for a row of the agent tree."""
    activity, turn = activity_of(scene.view), scene.view.last_turn
    if activity.stopped:
        return state_mark("interrupted"), ("stopped", WARN)
    if activity.kind == "idle":
        state = scene.view.turn_state(turn) if turn else "idle"
        return state_mark(state), ("" if state in ("completed", "idle") else state, state_mark(state)[1])
    glyph, style = activity_mark(activity)
    what = activity.calls[0].name if activity.kind == "tool" else activity.kind
    if agent_state(scene, now) is State.UNKNOWN:
        return ("◌", WARN), (f"{what}?", WARN)
    waited = f" {figures.elapsed(now - activity.since)}" if activity.since and scene.is_present else ""
    return (glyph, style), (what + waited, style)


def activity_mark(activity: Activity) -> tuple[str, str]:
    if activity.interaction:
        return state_mark("pending")
    return ("↻", WARN) if activity.retry else state_mark("running")


def position_words(scene: Scene) -> str:
    """Describe the position of a past scene."""
    view = scene.view
    if view.between_turns and branch_after(scene.tree, view.branch):
        undos = len(scene.tree.branch.values) - 1
        return f"branch {view.branch.name}, before undo {scene.tree.branch.count(view.at)} of {undos}"
    step = scene.tree.step_at(view.at)
    place = f"{view.step_name(step)}, " if step and view.has(step.turn.shown_line) else ""
    return f"as at {place}line {view.at:,} {figures.clock(scene.time)}".rstrip()


def branch_badge(scene: Scene) -> Span:
    """The branch's name, if there are several and `position_words` does not give it."""
    is_named = len(scene.tree.branch.values) > 1 and not scene.view.between_turns
    return (f"branch {scene.view.branch.name}", BRANCH) if is_named else ""


def heading_rows(scene: Scene) -> list[Row]:
    """The heading of a printed transcript."""
    session = scene.session
    facts: list[Span] = [muted(f"{session.id} · agent {scene.agent_id}")]
    if branch := branch_badge(scene):
        facts += [muted(" · "), branch]
    facts.append(muted(" · "))
    facts += status_spans(scene, session.clock()) if scene.is_present else [(position_words(scene), WARN)]
    rows = [Row([(session.title, "bold"), muted(f"  {session.state.cwd or ''}")]), Row(facts)]
    if session.loaded_count == len(session.agents):
        usage = session_usage(scene)
        own = f", {figures.spent(scene.usage)} of them by {scene.agent_id}" if scene.usage != usage else ""
        rows.append(Row([muted(f"{figures.spent(usage)} tokens ({figures.split(usage)}){own}")]))
        rows += [Row([muted(words)]) for words in total_remarks(usage, session_unmetered(scene))]
    if scene.agent_id == MAIN and len(session.agents) > 1:
        rows.append(
            Row([muted(f"{figures.count(len(session.agents) - 1, 'subagent')}; see one with --agent")])
        )
    return rows


def _guess(scene: Scene) -> str:
    return " (process unknown)" if scene.session.liveness.guessed else ""


def _idle_spans(scene: Scene) -> list[Span]:
    liveness, view = scene.session.liveness, scene.view
    tasks = view.running_tasks
    state = "idle or closed" if liveness.guessed else "idle" if liveness.running else "not running"
    spans: list[Span] = [(f"○ {state}", MUTED)]
    if view.last_turn and (outcome := view.turn_state(view.last_turn)) != "completed":
        spans.append((f", last turn {outcome}", state_mark(outcome)[1]))
    if tasks:
        spans += [(f", {figures.count(len(tasks), 'task')} running", LIVE), muted(_guess(scene))]
    return spans


def task_of(scene: Scene) -> str:
    """What a subagent was asked to do, in a few words."""
    session = scene.session
    info, parent = session.state.agents.get(scene.agent_id), session.parent(scene.agent_id)
    task = parent.scene.tree.task_of_agent.get(scene.agent_id) if parent and parent.scene else None
    turn = scene.view.last_turn
    if task and not scene.is_present and task.info.now.started > scene.time:
        task = None  # the task began later, so use the prompt of that time
    item = (info and info.swarm_item) or ""
    # The items of a swarm are mostly paths, which differ at the end.
    described = (item if " " in item else item.rstrip("/").rpartition("/")[2]) or (
        task and task.info.now.description
    )
    return described or (unmarked(turn.label) if turn else "")
