"""The row of each entry of the turn tree. A row says what happened without being opened."""

from typing import NamedTuple

from transcript.history.nodes import Call, Marker, Reply, Steer, Step, Task, Turn
from transcript.history.outcomes.overflow import overflow_of
from transcript.history.outcomes.phases import run_time, step_duration
from transcript.history.outcomes.recovery import recovery_of
from transcript.history.outcomes.stops import why_stopped
from transcript.history.outline import Attempt, Entry
from transcript.history.permissions import review_of, session_approval_of
from transcript.history.replies import reply_label
from transcript.history.view import View
from vis.entries.interactions import answer_span, review_span
from vis.entries.renderers import input_renderer, marker_renderer, tool_renderer
from vis.render import figures
from vis.render.blocks import span_text
from vis.render.row import BAD, LIVE, MUTED, NAME, WARN, Row, Span, muted, state_mark
from vis.render.unmarked import unmarked
from vis.session.passes import find_recovery
from vis.session.scene import Scene
from vis.session.shell_calls import hidden_failures, hidden_outcome, hidden_task_outcome
from vis.session.spending.costs import tokens_per_second, turn_cost

STEP_INDENT = 2
FRAME_INDENT = 4
HIDDEN_STATES = {"failed": "check failed", "unknown": "outcome hidden"}
"""The states of a call that succeeded, by the outcome of its check."""
_RECOVERED = "×"
PLAIN_FINISHES = ("tool_use", "end_turn", "unknown", "error", "interrupted")


def entry_row(scene: Scene, entry: Entry) -> Row:
    view = scene.view
    if isinstance(entry, Turn):
        return turn_row(scene, entry)
    if isinstance(entry, Step):
        return _step_row(scene, entry)
    if isinstance(entry, Call):
        return call_row(scene, entry)
    if isinstance(entry, Reply):
        glyph, style = ("∴ ", f"italic {MUTED}") if entry.thinking else ("¶ ", "")
        label = reply_label(view, scene.bodies, entry)
        return Row([muted(glyph), (unmarked(label), style)], indent=FRAME_INDENT)
    if isinstance(entry, Steer):
        tag = input_renderer(entry.origin).tag or "steer"
        return Row([(f"» {tag} ", NAME), (unmarked(entry.label), "bold")], indent=STEP_INDENT)
    if isinstance(entry, Attempt):
        return _attempt_row(entry)
    row = _marker_row(scene, entry) if isinstance(entry, Marker) else task_row(scene, entry.task)
    return row._replace(indent=FRAME_INDENT if entry.turn else 0)


class TurnCells(NamedTuple):
    """The cells of a turn's row, for lists that arrange them differently."""

    mark: Span
    name: Span
    clock: Span
    tag: Span
    label: Span
    troubles: list[Span]
    steps: Span
    took: Span
    tokens: Span


def turn_row(scene: Scene, turn: Turn) -> Row:
    cells = turn_cells(scene, turn)
    left = [cells.mark, cells.name, cells.tag, cells.label]
    return Row(left, [*cells.troubles, cells.steps, cells.took, cells.tokens, cells.clock])


def turn_cells(scene: Scene, turn: Turn) -> TurnCells:
    view = scene.view
    state, steps, error = view.turn_state(turn), view.steps(turn), view.turn_error(turn)
    tag = input_renderer(turn.origin).tag or (
        "steer" if turn.continues and turn.origin == "user" and turn.label else ""
    )
    troubles: list[Span] = []
    if state not in ("completed", "running"):
        troubles.append((f"{state}: {error}" if error else state, state_mark(state)[1]))
    elif state == "running" and view.surroundings.process_unknown:
        troubles.append(("no end recorded, process unknown", WARN))
    elif stopped := why_stopped(view, scene.bodies, turn):
        state = "cancelled"
        troubles.append((f"stopped: {stopped}", WARN))
    calls = list(view.calls(turn))
    is_recovered = [bool(find_recovery(scene, call)) for call in calls if view.call_state(call) == "error"]
    is_recovered += hidden_failures(scene, calls).values()
    if unresolved := is_recovered.count(False):
        troubles.append((f"{unresolved}✗", BAD))
    if recovered := is_recovered.count(True):
        troubles.append(muted(f"{recovered}{_RECOVERED}"))
    duration, spent = view.turn_duration(turn), turn_cost(scene, turn).whole
    return TurnCells(
        state_mark(state),
        (f" {view.name(turn)} ", NAME),
        muted(figures.clock(turn.time)[:5]),
        muted(tag and f"{tag} "),
        (unmarked(turn.label), "" if tag else "bold")
        if turn.label
        else muted("(goes on, with no new input)"),
        troubles,
        muted(f"{len(steps):>2} step{' ' if len(steps) == 1 else 's'}"),
        muted(f"{'' if duration is None else figures.duration(duration):>5}"),
        muted(f"{figures.spent(spent) if spent.total else '':>4}"),
    )


def ending_span(view: View, turn: Turn) -> Span:
    """How a turn ended: its mark, its state and any error."""
    state, error = view.turn_state(turn), view.turn_error(turn)
    glyph, style = state_mark(state)
    return f"{glyph} {state}: {error}" if error else f"{glyph} {state}", style


def _refusal(scene: Scene, step: Step) -> str:
    if not (found := overflow_of(scene.view, scene.bodies, step)):
        return ""
    return f"  refused as too long{' (inferred)' if found.is_inferred else ''}"


def _step_row(scene: Scene, step: Step) -> Row:
    view = scene.view
    state, usage, ended = view.step_state(step), view.step_usage(step), view.has(step.end_line)
    left: list[Span] = [muted(f"step {step.ordinal}")]
    if state != "completed":
        glyph, style = state_mark(state)
        left.append((f"  {glyph} {state}", style))
    if state != "running" and not (usage and usage.total):
        left.append((_refusal(scene, step), WARN))
    if ended and step.finish not in PLAIN_FINISHES:
        left.append((f"  stopped: {step.finish}", WARN))
    cached = figures.cached(usage) if usage else ""
    took = "" if (duration := step_duration(view, step)) is None else figures.duration(duration)
    spent = figures.spent(usage) if usage else ""
    speed = figures.speed(tokens_per_second(view, step))
    return Row(left, [*map(muted, (speed, cached, f"{took:>5}", f"{spent:>4}"))], STEP_INDENT)


def shown_state(scene: Scene, call: Call) -> str:
    """The state to show. It also tells of a wait for the user, a cut-off call and a hidden outcome."""
    view = scene.view
    state, asked = view.call_state(call), view.call_interactions(call)
    if state == "done" and (outcome := hidden_outcome(scene, call)):
        return HIDDEN_STATES[outcome]
    if asked and view.interaction_state(asked[-1]) == "pending":
        return "pending"
    return "interrupted" if state == "error" and not view.has(call.result_line) else state


def call_row(scene: Scene, call: Call) -> Row:
    view, tool = scene.view, tool_renderer(scene, call)
    state, asked = view.call_state(call), view.call_interactions(call)
    answer = view.interaction_state(asked[-1]) if asked else ""
    mark = state_mark(shown := shown_state(scene, call))
    recovery = find_recovery(scene, call) if state == "error" and tool.answered else None
    left: list[Span] = [muted(_RECOVERED) if recovery else mark, (f" {call.name} ", "bold"), tool.subject()]
    right: list[Span] = []
    review = review_of(view, scene.bodies, call)
    for_session = session_approval_of(view, scene.bodies, call) is not None
    if answer and answer != "approved":
        right.append(answer_span(view, asked[-1], with_wait=asked[-1].kind == "question"))
    elif review and review.decision == "deny" and not answer:
        right.append((f"{review_span(review)[0]}: {review.reason}".removesuffix(": "), BAD))
    elif recovery and call.failure:
        right.append(muted(f"{recovery.words} · {call.failure.reason}"))
    elif tool.answered and call.failure:
        right.append((call.failure.reason, BAD))
    elif state == "error":
        right.append(("interrupted", WARN))
    else:
        right += [(shown, mark[1])] if shown in HIDDEN_STATES.values() else []
        right += tool.figures()
        if answer:
            right.append(answer_span(view, asked[-1], for_session=for_session))
        elif review:
            right.append(review_span(review))
    if tool.rewritten:
        right.insert(0, ("rewritten by a hook", WARN))
    if (duration := run_time(view, call)) is not None:
        right.append(muted(f"{figures.duration(duration):>5}"))
    return Row(left, right, FRAME_INDENT)


class CallHead(NamedTuple):
    mark: Span
    name: str
    subject: str


def call_head(row: Row) -> CallHead:
    """Split the left of a `call_row`, for lists that arrange it differently."""
    mark, name, subject = row.left
    return CallHead(mark, span_text(name).strip(), span_text(subject))


def task_row(scene: Scene, task: Task, kind: str = "", outcome: Span | None = None) -> Row:
    """The row of a task. `kind` and `outcome` replace the default texts."""
    view = scene.view
    info = view.task_info(task)
    mark, kind = state_mark(info.state_words), kind or ("agent" if info.agent_id else "task")
    if info.state == "completed" and info.command and (hidden := hidden_task_outcome(scene, task)):
        mark = state_mark(HIDDEN_STATES[hidden])
        outcome = HIDDEN_STATES[hidden], mark[1]
    if recovery := recovery_of(view, task):
        mark = muted(_RECOVERED)
        outcome = outcome or muted(f"{recovery.words} · {info.state}")
    left: list[Span] = [mark, (f" {kind} ", NAME), info.description or task.id]
    right = [outcome] if outcome else []
    if not outcome and info.left_running:
        right.append(muted("left running when the session closed"))
    elif not outcome and info.state != "completed":
        exit_words = f"exit {info.exit_code}" if info.exit_code else ""
        why = info.error or exit_words if info.state == "killed" else exit_words or info.error
        right.append((f"{info.state}: {why}" if why else info.state, mark[1]))
    if info.agent_id:
        right.append((f"→ {info.agent_id}", LIVE))
    if info.duration is not None and not info.left_running:
        right.append(muted(f"{figures.duration(info.duration):>5}"))
    return Row(left, right)


def _attempt_row(attempt: Attempt) -> Row:
    retry = attempt.retry
    of = f"/{retry.max_attempts}" if retry.max_attempts else ""
    left: list[Span] = [(f"↻ attempt {retry.failed_attempt}{of} failed: ", WARN), retry.reason]
    wait = [muted(f"retry in {figures.duration(retry.delay_ms)}")] if retry.delay_ms else []
    return Row(left, wait, FRAME_INDENT)


def _marker_row(scene: Scene, marker: Marker) -> Row:
    shown = marker_renderer(scene, marker)
    return Row([(f"{shown.glyph} {shown.name} ", shown.accent), *shown.words()], shown.figures())
