"""The detail of each entry of the turn tree."""

from collections.abc import Sequence

from transcript.history.nodes import Call, Marker, Reply, Steer, Step, Task, Turn
from transcript.history.outcomes.phases import run_time, step_duration
from transcript.history.outcomes.stops import why_stopped
from transcript.history.outline import Attempt, Entry, step_of, turn_of
from transcript.history.permissions import review_of, session_approval_of
from transcript.history.replies import reply_text
from transcript.history.unmetered import unmetered_in_turn
from transcript.history.view import View
from transcript.usage import Usage
from transcript.values import as_dict, as_int, as_text, dump_json
from transcript.wire.messages import INTERRUPTED_RESULT, text_of
from vis.entries.base import ToolRenderer
from vis.entries.entry_rows import call_row, shown_state
from vis.entries.file_changes import coverage
from vis.entries.file_list import FileList
from vis.entries.interactions import answer_span, review_span
from vis.entries.media import media_blocks
from vis.entries.renderers import input_renderer, marker_renderer, tool_renderer
from vis.entries.totals import unmetered_words
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, Heading, Passage, Words, note, readable, titled
from vis.render.row import BAD, MUTED, WARN, Row, Span, muted, state_mark
from vis.session.file_history import changes_of
from vis.session.passes import find_recovery
from vis.session.scene import Scene
from vis.session.side_files import read_moved_result, read_task_output
from vis.session.spending.costs import tokens_per_second, turn_cost

_LATENCIES = {
    "building the request": "llmRequestBuildMs",
    "first token": "llmFirstTokenLatencyMs",
    "  at the provider": "llmServerFirstTokenMs",
    "streaming": "llmStreamDurationMs",
    "  provider decoding": "llmServerDecodeMs",
    "  client consuming": "llmClientConsumeMs",
    "  client blocked": "llmClientBlockedMs",
}


def entry_detail(scene: Scene, entry: Entry) -> Detail:
    if isinstance(entry, Turn):
        detail = _turn_detail(scene, entry)
    elif isinstance(entry, Step):
        detail = _step_detail(scene, entry)
    elif isinstance(entry, Call):
        detail = _call_detail(scene, entry)
    elif isinstance(entry, Reply):
        text = reply_text(scene.view, scene.bodies, entry)
        detail = Detail("thinking" if entry.thinking else "reply", [Passage("markdown", text)])
    elif isinstance(entry, Steer):
        detail = Detail("steer", input_blocks(scene, entry.line))
    elif isinstance(entry, Attempt):
        detail = _attempt_detail(entry)
    elif isinstance(entry, Marker):
        shown = marker_renderer(scene, entry)
        detail = Detail(shown.name, shown.blocks())
    else:
        detail = task_detail(scene, entry.task)
    return detail._replace(where=where(scene, entry))


def entry_body(scene: Scene, entry: Entry) -> Sequence[Block]:
    """The blocks that are printed below a row: its detail, without what other rows show."""
    if isinstance(entry, Step | Attempt):
        return []
    if isinstance(entry, Turn):
        return input_blocks(scene, entry.input_line)
    blocks = entry_detail(scene, entry).blocks
    return blocks[:-2] if isinstance(entry, Call) else blocks


def where(scene: Scene, entry: Entry) -> str:
    turn, step = turn_of(entry), step_of(entry)
    name = f"{scene.view.name(turn, step)} · " if turn else ""
    return f"{name}line {entry.line}"


def usage_facts(usage: Usage | None) -> list[tuple[str, Span]]:
    if not usage or not any(usage):
        return []
    share = figures.share(usage.cache_share) + (" of what was reported" if usage.estimated_input else "")
    return [
        ("new input", _counted(usage.new_input, usage.estimated_input)),
        ("  into cache", f"{usage.cache_creation:,}" if usage.cache_creation else ""),
        ("cached input", f"{usage.cache_read:,} ({share})" if usage.reported_input else "not reported"),
        ("output", _counted(usage.output, usage.estimated_output)),
        (
            "predictions",
            f"{usage.prediction:,} of these, to guess the next prompt" if usage.prediction else "",
        ),
    ]


def _counted(count: int, estimated: int) -> str:
    if not estimated:
        return f"{count:,}"
    return f"~{count:,} ({'' if estimated == count else f'{estimated:,} '}estimated by Kimi Code)"


def state_span(state: str) -> Span:
    glyph, style = state_mark(state)
    return f"{glyph} {state}", style


def input_blocks(scene: Scene, line: int) -> list[Block]:
    given = scene.bodies.input(line)
    return [*input_renderer(given.origin["kind"]).blocks(given), *media_blocks(scene, given.content)]


def _turn_detail(scene: Scene, turn: Turn) -> Detail:
    view = scene.view
    duration, calls = view.turn_duration(turn), view.calls(turn)
    failed = sum(view.call_state(call) == "error" for call in calls)
    changes = changes_of(scene, [turn], thorough=False)
    facts: list[tuple[str, Span]] = [
        ("state", state_span(view.turn_state(turn))),
        ("error", (error, BAD) if (error := view.turn_error(turn)) else ""),
        ("stopped", (why, WARN) if (why := why_stopped(view, scene.bodies, turn)) else ""),
        ("started", figures.clock(turn.time, date=True)),
        ("took", "" if duration is None else figures.duration(duration)),
        ("calls", f"{len(calls)}, {failed} failed" if failed else str(len(calls))),
    ]
    blocks = input_blocks(scene, turn.input_line)
    blocks += titled("last reply", _reply_of(scene, view.last_step(turn)), "markdown")
    if rows := FileList(scene, changes).rows():
        blocks += [Heading("files"), *rows, note(coverage(changes))]
    blocks += [Heading("outcome"), Facts([*facts, *_cost_facts(scene, turn)])]
    prompt = text_of(scene.bodies.input(turn.input_line).content)
    return Detail(f"turn {view.ordinal(turn)}", blocks, copy=prompt)


def _cost_facts(scene: Scene, turn: Turn) -> list[tuple[str, Span]]:
    cost, prediction = turn_cost(scene, turn), scene.view.turn_prediction(turn)
    words = unmetered_words(unmetered_in_turn(scene.view, turn))
    missing = [("not counted", (words, WARN))] if words else []
    if not any(cost.subagents) and not any(cost.overhead):
        return [*usage_facts(cost.own), *missing]
    parts = {
        "tokens": cost.whole,
        "  its steps": cost.own,
        "  compactions, reviews": cost.overhead.minus(prediction),
        "  predicting the next prompt": prediction,
        "  subagents": cost.subagents,
    }
    facts = [
        (name, f"{figures.spent(each)} ({figures.split(each)})") for name, each in parts.items() if any(each)
    ]
    return [*facts, *missing]


def _reply_of(scene: Scene, step: Step | None) -> str:
    frames = scene.view.frames(step) if step else []
    return "".join(
        scene.bodies.reply(each) for each in frames if isinstance(each, Reply) and not each.thinking
    )


def _step_detail(scene: Scene, step: Step) -> Detail:
    view, ended = scene.view, scene.view.has(step.end_line)
    end, interruption = scene.bodies.event(step.end_line if ended else 0), view.happened(step.interruption)
    facts: list[tuple[str, Span]] = [
        ("state", state_span(view.step_state(step))),
        ("finished by", step.finish if ended else ""),
        ("error", (cause.text, BAD) if (cause := view.surroundings.failures.get(step.line)) else ""),
        ("cut off by", (f"{interruption.reason} {interruption.message}", WARN) if interruption else ""),
        ("model", view.step_model(step)),
        ("thinking effort", as_text(end.get("thinkingEffort"))),
        ("started", figures.clock(step.time, date=True)),
    ]
    blocks: list[Block] = [Passage("markdown", said)] if (said := _reply_of(scene, step)) else []
    blocks += [
        call_row(scene, each)._replace(indent=0) for each in view.frames(step) if isinstance(each, Call)
    ]
    blocks += [Heading("outcome"), Facts(facts)]
    if usage := usage_facts(view.step_usage(step)):
        speed = "speed", figures.speed(tokens_per_second(view, step))
        blocks += [Heading("tokens"), Facts([*usage, speed])]
    if (whole := step_duration(view, step)) is not None:
        times = {name: as_int(end.get(key)) for name, key in _LATENCIES.items()}
        times[_rest_of(view, step)] = max(whole - (step.first_token_ms or 0) - (step.stream_ms or 0), 0)
        times["whole step"] = whole
        shown = [(name, figures.duration(ms)) for name, ms in times.items() if ms is not None]
        blocks += [Heading("time"), Facts(shown)]
    return Detail(f"step {step.ordinal}", blocks)


def _rest_of(view: View, step: Step) -> str:
    """A label for the step's time outside the request that succeeded."""
    inside = [each for each in view.asides(step.turn) if step.line < each.line < step.end_line]
    parts = {
        "failed attempts": view.retries(step),
        "compaction": any(isinstance(each, Marker) and each.name == "compaction" for each in inside),
        "tools": any(isinstance(frame, Call) for frame in step.frames),
    }
    return ", ".join(name for name, happened in parts.items() if happened) or "the rest"


def _call_detail(scene: Scene, call: Call) -> Detail:
    view, tool = scene.view, tool_renderer(scene, call)
    state, duration = view.call_state(call), run_time(view, call)
    status = [
        state_span(shown_state(scene, call)),
        muted("" if duration is None else f"  {figures.duration(duration)}"),
    ]
    if tool.answered and call.failure and call.failure.exit_code is not None:
        status.append((f"  exit {call.failure.exit_code}", BAD))
    if tool.answered and (recovery := find_recovery(scene, call)):
        status.append(muted(f"  {recovery.words}"))
    for_session = session_approval_of(view, scene.bodies, call) is not None
    for interaction in view.call_interactions(call):
        status += ["  ", answer_span(view, interaction, with_wait=True, for_session=for_session)]
    if tool.rewritten:
        status.append(("  rewritten by a hook", WARN))
    as_given = type(tool.request.arguments) is str
    blocks = [
        *([Passage("output", tool.request.arguments)] if as_given else tool.input_blocks()),
        *_asked_blocks(tool),
        *_permission_blocks(scene, call),
    ]
    copied = dump_json(tool.request.arguments or tool.request.display, indent=True).decode()
    if tool.answered:
        copied, remark = read_moved_result(scene, tool.result.text)
        blocks += [*tool.output_blocks(copied), *media_blocks(scene, tool.result.content)]
        blocks += [note(each) for each in (remark, tool.result.note) if each]
    elif state == "error":
        outcome = INTERRUPTED_RESULT if view.has(call.call_line) else "It never ran."
        blocks += [Heading("result"), note(outcome, WARN)]
    else:
        blocks = tool.with_progress(blocks)
    return Detail(f"{call.name} {tool.subject()}".rstrip(), [*blocks, Row([]), Words(status)], copy=copied)


def _asked_blocks(tool: ToolRenderer) -> list[Block]:
    asked = {name: as_dict(tool.request.arguments).get(name) for name in tool.rewritten}
    return [Heading("what the model asked for"), *readable(asked)] if asked else []


def _permission_blocks(scene: Scene, call: Call) -> list[Block]:
    facts: list[tuple[str, Span]] = []
    if review := review_of(scene.view, scene.bodies, call):
        took = "" if review.duration_ms is None else figures.duration(review.duration_ms)
        facts += [("verdict", review_span(review)), ("risk", review.risk), ("reason", review.reason)]
        facts += [("reviewed by", review.model), ("review took", took)]
    if approval := session_approval_of(scene.view, scene.bodies, call):
        facts.append(("approved for the session", approval.rule or "no rule was recorded"))
    return [Heading("permission"), Facts(facts)] if facts else []


def _attempt_detail(attempt: Attempt) -> Detail:
    retry = attempt.retry
    facts: list[tuple[str, Span]] = [
        ("attempt", str(retry.failed_attempt) + (f" of {retry.max_attempts}" if retry.max_attempts else "")),
        ("error", (retry.reason, BAD)),
        ("kind", retry.cause.name if retry.cause else ""),
        ("status", str(retry.cause.status_code or "") if retry.cause else ""),
        ("at", figures.clock(retry.time, date=True)),
        ("retried after", figures.duration(retry.delay_ms) if retry.delay_ms else ""),
        ("source", "" if retry.line else ("the session log", MUTED)),
    ]
    return Detail("failed attempt", [Facts(facts)])


def task_detail(scene: Scene, task: Task) -> Detail:
    info = scene.view.task_info(task)
    runner = scene.peer(info.agent_id) or scene  # its own journal says what the task's model alias stands for
    facts: list[tuple[str, Span]] = [
        ("state", state_span(info.state_words)),
        ("exit code", "" if info.exit_code is None else str(info.exit_code)),
        ("error", (info.error, BAD if info.went_wrong else "")),
        ("task", f"{task.id} ({info.kind}, {'background' if info.detached else 'foreground'})"),
        ("command", info.command),
        ("agent", f"{info.agent_id} {info.profile}".strip()),
        ("model", runner.tree.ledger.real_name(info.model, runner.view.at)),
        ("started", figures.clock(info.started, date=True)),
        ("took", "" if info.duration is None else figures.duration(info.duration)),
    ]
    answer = scene.bodies.subagent_answer(info) if info.summary_line else ""
    output = answer or read_task_output(scene, task)
    blocks = titled("answer", answer, "markdown") or titled("output", output)
    blocks += [Heading("task"), Facts([*facts, *usage_facts(info.usage)])]
    return Detail(info.description or task.id, blocks, copy=output or None)
