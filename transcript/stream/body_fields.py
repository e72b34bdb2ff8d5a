"""The bulky fields of each entity. A `Body` names one of these functions and where to read."""

from transcript.history.bodies import Bodies
from transcript.history.nodes import Call, Interaction, Marker, Reply, TaskInfo
from transcript.history.permissions import REVIEW_RECORD, review_of
from transcript.history.tree import Tree
from transcript.history.view import View
from transcript.values import Json, as_dict, as_dicts, as_text, iso_time, present
from transcript.wire.messages import (
    CRON_ORIGINS,
    TASK_ORIGINS,
    is_anchor,
    notification_text,
    shell_text,
    text_of,
    typed_text,
)
from transcript.wire.rewrites import as_ran

_REVIEW = ("decision", "risk", "reason", "failureKind", "model", "durationMs")
_TIMING = (
    "llmFirstTokenLatencyMs",
    "llmStreamDurationMs",
    "llmRequestBuildMs",
    "llmServerFirstTokenMs",
    "llmServerDecodeMs",
    "llmClientConsumeMs",
    "llmClientBlockedMs",
)


def _only(source: Json, *names: str) -> Json:
    return {name: value for name in names if (value := source.get(name)) is not None}


def _typed_origin(origin: Json) -> Json:
    if origin["kind"] != "user":
        return _only(origin, "kind", "trigger", "skillName", "skillArgs", "clientMetadata")
    skills = [_only(each, "skillName", "skillArgs") for each in as_dicts(origin.get("skillActivations"))]
    return _only(origin, "kind", "clientMetadata") | ({"skillActivations": skills} if skills else {})


def _turn_origin(origin: Json) -> Json:
    kind = origin["kind"]
    if kind == "user":
        return {"kind": "user", "payload": _typed_origin(origin)}
    if kind in CRON_ORIGINS:
        return present(kind="cron", taskId=origin.get("jobId"), payload=origin)
    if kind in TASK_ORIGINS and "taskId" in origin:
        return {"kind": "task", "taskId": origin["taskId"], "payload": origin}
    return {"kind": "hook" if kind == "hook_result" else "other", "payload": origin}


def turn(bodies: Bodies, input_line: int) -> Json:
    if not input_line:
        return {"origin": {"kind": "other"}}
    content, origin, message_id = bodies.input(input_line)
    prompt = "" if origin.get("name") == "goal_continuation" else typed_text(content, origin)
    trigger = message_id if is_anchor(origin) else ""
    return present(origin=_turn_origin(origin), prompt=prompt or None, triggerPromptId=trigger or None)


def step(bodies: Bodies, end_line: int) -> Json:
    timing = _only(bodies.event(end_line), *_TIMING)
    return {"timing": timing} if timing else {}


def reply(bodies: Bodies, node: Reply) -> Json:
    return {"text": bodies.reply(node)}


def steer(bodies: Bodies, line: int) -> Json:
    content, origin, message_id = bodies.input(line)
    if origin["kind"] in TASK_ORIGINS:
        return {"text": notification_text(text_of(content))} | _only(origin, "taskId")
    return present(
        text=typed_text(content, origin),
        origin=_typed_origin(origin) if is_anchor(origin) else None,
        promptIds=[message_id] if message_id else None,
    )


def call(bodies: Bodies, tree: Tree, node: Call, request_line: int, result_line: int) -> Json:
    arguments, display, raw_arguments = bodies.request(node, request_line)
    rewritten = node.rewritten if node.call_line <= request_line else ()
    fields = {} if arguments is None else {"input": arguments}
    if rewritten:
        fields["rewrittenInput"] = as_ran(node.name, rewritten, display)
    if REVIEW_RECORD in tree.lines_of and (
        review := review_of(View(tree, max(request_line, result_line), running=True), bodies, node)
    ):
        fields["autoReview"] = _only(bodies.record(review.line), *_REVIEW)
    if raw_arguments:
        fields["inputText"] = raw_arguments
    if display:
        fields["display"] = display
    if node.name == "TodoList" and "todos" in as_dict(arguments):
        fields["todoId"] = "todo"
    if result_line:
        fields["output"] = bodies.result(result_line).text
        if node.failure:
            fields["error"] = fields["output"]
    return fields


def marker(bodies: Bodies, node: Marker, sequel_line: int) -> Json:
    record = bodies.record(node.line)
    sequel = bodies.input(sequel_line) if sequel_line else None
    if node.name == "damage":
        payload: Json = {"message": node.label}
    elif node.name == "compaction":
        payload = {"text": bodies.compaction_summary(node.line), "origin": {"kind": "compaction_summary"}}
        payload |= _only(record, "compactedCount", "tokensBefore", "tokensAfter")
    elif node.name == "shell":
        payload = {"command": shell_text(text_of(bodies.input(node.line).content))}
        if sequel:
            payload |= {"output": shell_text(text_of(sequel.content))} | _only(sequel.origin, "isError")
    elif "message" in record:
        content, origin, _ = bodies.input(node.line)
        payload = present(text=text_of(content), origin=origin, prompt=sequel and text_of(sequel.content))
    else:
        payload = {key: value for key, value in record.items() if key not in ("type", "time", "event")}
    if node.name == "plan.revision":
        payload["path"] = f"{bodies.agent_path}/{payload.pop('key', '')}"
    if node.branch:
        payload["branch"] = node.branch.name
    return {"payload": payload}


def task(bodies: Bodies, task_id: str, info: TaskInfo) -> Json:
    """Read the output of a finished task. A running task's output is in its entity, for `append` ops."""
    output = bodies.read_output(task_id) or as_text(bodies.record(info.info_line).get("outputTail"))
    answer = bodies.subagent_answer(info) if info.summary_line else ""
    return present(outputTail=output, resultSummary=answer or None)


def interaction(bodies: Bodies, node: Interaction, answer_line: int) -> Json:
    record, answer = bodies.record(node.line), bodies.record(answer_line)
    request = record.get("request") or _only(record, "toolName", "action", "toolCallId", "turnId") or None
    if node.kind == "question":
        asked = as_dict(request)
        request = present(
            question_id=node.id,
            session_id=bodies.session_id,
            questions=asked.get("questions"),
            created_at=iso_time(node.time),
            turn_id=asked.get("turnId"),
            tool_call_id=asked.get("toolCallId"),
        )
    return present(request=request, response=answer.get("response", answer.get("result")))


def prompt(bodies: Bodies, content_line: int) -> Json:
    content, origin, _ = bodies.input(content_line)
    return {"content": content} | _only(origin, "clientMetadata")


def reviewed_plan(bodies: Bodies, key: str) -> Json:
    return {"reviewPath": f"{bodies.agent_path}/{key}"}
