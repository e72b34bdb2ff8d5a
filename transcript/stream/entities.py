"""A view as the entities of the transcript model."""

from transcript.history.nodes import (
    Attachment,
    Call,
    Frame,
    Interaction,
    Item,
    Marker,
    Prompt,
    Reply,
    Retry,
    Steer,
    Step,
    Task,
    TaskRef,
    Turn,
)
from transcript.history.view import View
from transcript.stream import body_fields
from transcript.stream.meta import meta_of
from transcript.stream.model import TODO_ID, Body, Entity, Snapshot
from transcript.stream.pagination import PageQuery, paginate
from transcript.usage import Usage
from transcript.values import Json, iso_time, present
from transcript.wire.messages import INTERRUPTED_RESULT

_PROMPT_STATUS = {"cancelled": "aborted", "interrupted": "aborted"}


def snapshot(view: View, tail_turns: int | None = None, *, with_steps: bool = True) -> Snapshot:
    no_items = tail_turns == 0 and view.last_turn
    nodes, has_more = ([], True) if no_items else page_items(view, PageQuery(tail_turns))
    items = [item(view, node, with_steps=with_steps) for node in nodes]
    return present(items=items, **tables(view), hasMoreOlder=has_more or None)


def page_items(view: View, query: PageQuery) -> tuple[list[Item], bool]:
    return paginate(view.items, query, lambda each: view.ordinal(each) if isinstance(each, Turn) else None)


def tables(view: View) -> Json:
    """Return every part of a snapshot except its items."""
    tree = view.tree
    return {
        "tasks": [task(view, each) for each in view.tasks],
        "interactions": [interaction(view, each) for each in view.interactions],
        "attachments": [attachment(each) for each in tree.attachments.until(view.at)],
        "todos": todos(view),
        "prompts": [prompt(view, each) for each in tree.prompts.until(view.at)],
        "meta": meta_of(view),
    }


def item_id(view: View, node: Item) -> str:
    if isinstance(node, Turn):
        return view.name(node)
    return node.id if isinstance(node, Marker) else f"ref-{node.task.id}"


def item(view: View, node: Item, *, with_steps: bool = True) -> Entity:
    if isinstance(node, Turn):
        steps = view.steps(node) if with_steps else []
        return turn(view, node) | {"steps": [step(view, each) for each in steps]}
    place = present(at=iso_time(node.time), line=node.line)
    if isinstance(node, TaskRef):
        return {"kind": "taskref", "refId": item_id(view, node), "taskId": node.task.id, **place}
    body = Body(body_fields.marker, (node, _stamp(view, node.sequel_line)))
    return {"kind": "marker", "markerId": node.id, "marker": node.name, **place, "body": body}


def turn(view: View, node: Turn) -> Entity:
    """A turn's entity, without its steps."""
    usage, overhead = view.turn_usage(node), view.turn_overhead(node)
    return present(
        kind="turn",
        turnId=item_id(view, node),
        ordinal=view.ordinal(node),
        state=view.turn_state(node),
        line=node.line,
        body=Body(body_fields.turn, (node.input_line,)),
        attachmentIds=_attachment_ids(view, node.input_line),
        startedAt=iso_time(node.time),
        endedAt=iso_time(view.turn_end_time(node)),
        durationMs=view.turn_duration(node),
        usage=turn_tokens(usage) if any(usage) else None,
        overheadUsage=turn_tokens(overhead) if any(overhead) else None,
        predictionUsage=turn_tokens(view.turn_prediction(node)) if overhead.prediction else None,
        error=view.turn_error(node) or None,
    )


def turn_tokens(usage: Usage) -> Entity:
    tokens = {"inputTokens": usage.new_input, "outputTokens": usage.output, "cachedTokens": usage.cache_read}
    return _marked(tokens, usage)


def step(view: View, node: Step) -> Entity:
    ended, usage, retries = view.has(node.end_line), view.step_usage(node), view.retries(node)
    interruption, own_id = view.happened(node.interruption), view.step_name(node)
    entity: Entity = {
        "kind": "step",
        "stepId": own_id,
        "turnId": own_id.partition(".")[0],
        "ordinal": node.ordinal,
        "state": view.step_state(node),
        "line": node.line,
    }
    if node.time:
        entity["startedAt"] = iso_time(node.time)
    if end_time := node.end_time if ended else interruption and interruption.time:
        entity["endedAt"] = iso_time(end_time)
    if usage:
        entity["usage"] = _marked(usage.to_json(), usage)
    if ended:
        entity["finishReason"], entity["body"] = node.finish, Body(body_fields.step, (node.end_line,))
    if retries:
        entity["retry"] = _retry(retries[-1])
    if interruption:
        entity |= present(endReason=interruption.reason, endMessage=interruption.message or None)
    entity["frames"] = _frames(view, frame_nodes(view, node), own_id)
    return entity


def _marked(tokens: Json, usage: Usage) -> Json:
    return tokens | {"estimated": True} if usage.is_estimate else tokens


def frame_nodes(view: View, node: Step) -> list[Frame]:
    """Return a step's frames.

    A call that was only requested counts while it waits, but not if it never ran.
    """
    return [
        each
        for each in view.frames(node)
        if not isinstance(each, Call) or view.has(each.call_line) or view.call_state(each) == "running"
    ]


def _frames(view: View, nodes: list[Frame], prefix: str) -> list[Entity]:
    frames: list[Entity] = []
    texts = 0
    uses: dict[str, int] = {}
    for node in nodes:
        if isinstance(node, Call):
            count = uses[node.id] = uses.get(node.id, 0) + 1
            frames.append(_call(view, node, f"{prefix}.{node.id}" + (f"#{count}" if count > 1 else "")))
            continue
        texts += 1
        frames.append(_text(view, node, f"{prefix}.f{texts}"))
    return frames


def _text(view: View, node: Reply | Steer, frame_id: str) -> Entity:
    line = node.line
    if isinstance(node, Steer):
        attached, body = _attachment_ids(view, line), Body(body_fields.steer, (line,))
        return present(
            kind="text", role="user", frameId=frame_id, line=line, attachmentIds=attached, body=body
        )
    body = Body(body_fields.reply, (node,))
    if node.thinking:
        return {"kind": "thinking", "frameId": frame_id, "line": line, "body": body}
    return {"kind": "text", "role": "assistant", "frameId": frame_id, "line": line, "body": body}


def _call(view: View, node: Call, frame_id: str) -> Entity:
    state, result_line = view.call_state(node), _stamp(view, node.result_line)
    line = _stamp(view, node.call_line) or node.line
    asked = view.call_interactions(node)
    frame = {
        "kind": "tool",
        "frameId": frame_id,
        "toolCallId": node.id,
        "name": node.name,
        "state": state,
        "line": line,
        "body": Body(
            body_fields.call, (view.tree, node, max(line, asked[0].line) if asked else line, result_line)
        ),
    }
    if state == "error" and not result_line:
        frame["output"] = frame["error"] = INTERRUPTED_RESULT
    if approvals := [each.id for each in asked if each.kind == "approval"]:
        frame["approvalId"] = approvals[-1]
    if agents := view.call_agents(node):
        role = "member" if node.name == "AgentSwarm" else "child"
        frame["agentRefs"] = [{"agentId": agent_id, "role": role} for agent_id in agents]
    if node.links and node.name != "AgentSwarm" and (tasks := view.call_tasks(node)):
        frame["taskId"] = tasks[-1].id
    return frame


def task(view: View, node: Task) -> Entity:
    info = view.task_info(node)
    running = info.state == "running"
    return present(
        taskId=node.id,
        kind="other" if info.kind == "question" else info.kind,
        state=info.state,
        detached=info.detached,
        description=info.description or None,
        agentId=info.agent_id or None,
        startedAt=iso_time(info.started),
        endedAt=iso_time(info.ended),
        exitCode=info.exit_code,
        outputMayGrow=info.left_running or None,
        error=info.error or None,
        usage=info.usage.to_json() if info.usage else None,
        model=info.model or None,
        thinkingEffort=info.thinking_effort or None,
        outputTail=view.surroundings.outputs.get(node.id, "") if running else None,
        body=None if running else Body(body_fields.task, (node.id, info)),
    )


def interaction(view: View, node: Interaction) -> Entity:
    answer = view.happened(node.answer)
    return present(
        interactionId=node.id,
        interactionKind=node.kind,
        state=view.interaction_state(node),
        toolCallId=node.call.id if node.call else None,
        line=node.line,
        body=Body(body_fields.interaction, (node, answer.line if answer else 0)),
    )


def attachment(node: Attachment) -> Entity:
    source = {"kind": "session_media", "fileId": node.file_id} if node.file_id else None
    name = node.name or None
    return present(attachmentId=node.id, mediaType=node.media_type, name=name, size=node.size, source=source)


def todos(view: View) -> list[Entity]:
    """Return the todo list. No op removes a list, so an undo leaves an empty one."""
    if view.tree.todos.count(view.at) == 1:
        return []
    now = view.tree.todos.at(view.at)
    items = [{"title": title, "status": status} for title, status in now.items]
    return [present(todoId=TODO_ID, items=items, updatedAt=iso_time(now.time))]


def prompt(view: View, node: Prompt) -> Entity:
    info = node.info.at(view.at)
    state = view.turn_state(info.turn) if info.turn and view.has(info.turn.shown_line) else "queued"
    ending = view.happened(info.turn.ending) if info.turn else None
    is_blocked = ending is not None and ending.reason == "blocked"
    return present(
        promptId=node.id,
        status=info.status or ("blocked" if is_blocked else _PROMPT_STATUS.get(state, state)),
        createdAt=iso_time(node.time),
        userMessageId=node.id if info.content_line else None,
        finishedAt=iso_time(info.finished or (ending.time if ending else 0)),
        steeredAt=iso_time(info.steered),
        body=Body(body_fields.prompt, (info.content_line,)) if info.content_line else None,
    )


def _stamp(view: View, line: int) -> int:
    return line if line <= view.at else 0


def _attachment_ids(view: View, line: int) -> list[str] | None:
    return [each.id for each in view.tree.attachments.between(line - 1, line)] or None


def _retry(retry: Retry) -> Json:
    return present(
        failedAttempt=retry.failed_attempt,
        nextAttempt=retry.failed_attempt + 1,
        maxAttempts=retry.max_attempts,
        delayMs=retry.delay_ms,
        errorName=retry.cause.name if retry.cause else "",
        errorMessage=retry.cause.message if retry.cause else retry.cause_text,
        statusCode=retry.cause.status_code if retry.cause else None,
        orAgents=list(retry.or_agents) or None,
    )
