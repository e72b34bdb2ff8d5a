"""Tasks and subagents, and the links to them from the calls that started them."""

from collections.abc import Callable
from typing import Any

from transcript.history.folds.recoveries import RecoveryFold
from transcript.history.nodes import DELEGATING_TOOLS, Call, Link, Task, TaskRef
from transcript.history.tree import Tree
from transcript.usage import read_usage
from transcript.values import Json, as_dict, as_int, as_text, as_time
from transcript.wire.messages import LABEL_LENGTH
from transcript.wire.subagent_results import result_fields, swarm_members

_KINDS = {"process": "shell", "agent": "subagent", "question": "question"}
_KIND_BY_TOOL = {
    "Bash": "shell",
    "Agent": "subagent",
    "TowerSpawn": "subagent",
    "AskUserQuestion": "question",
}
_STATES = {state: state for state in ("running", "completed", "failed", "timed_out", "killed", "lost")} | {
    "awaiting_approval": "running",
    "cancelled": "killed",
    "aborted": "killed",
}


def read_task_info(info: Json) -> dict[str, Any]:
    """Read `TaskInfo` fields from a record's `info`, or from a task file of any release."""

    def get(name: str, oldest_name: str) -> object:
        return info.get(name, info.get(oldest_name))

    state = _STATES.get(as_text(info.get("status")))
    agent_id = as_text(get("agentId", "agent_id"))
    command = as_text(info.get("command"))[:LABEL_LENGTH]
    fields = {
        "kind": _KINDS.get(as_text(info.get("kind")) or ("agent" if agent_id else command and "process")),
        "state": "timed_out" if state == "failed" and info.get("timed_out") is True else state,
        "detached": detached if type(detached := info.get("detached")) is bool else None,
        "description": as_text(info.get("description"))[:LABEL_LENGTH],
        "command": command,
        "agent_id": agent_id,
        "profile": as_text(get("subagentType", "subagent_type")),
        "started": as_time(get("startedAt", "started_at")) or None,
        "ended": as_time(get("endedAt", "ended_at")) or None,
        "exit_code": as_int(get("exitCode", "exit_code")),
        "error": as_text(get("stopReason", "stop_reason")) if state != "completed" else "",
        "left_running": True if state == "lost" and info.get("outputMayGrow") is True else None,
        "model": as_text(info.get("model")),
        "thinking_effort": as_text(info.get("thinkingEffort")),
    }
    return {name: value for name, value in fields.items() if value not in (None, "")}


class TaskFold:
    def __init__(self, tree: Tree, find_call: Callable[[str], Call | None], recoveries: RecoveryFold) -> None:
        self._recoveries = recoveries
        self._tree = tree
        self._find_call = find_call
        self._by_id: dict[str, Task] = {}
        self._announced: dict[str, tuple[Call | None, Json]] = {}
        """Subagents that were spawned before the record that names their task, such as tower workers."""

    def recorded(self, record: Json, line: int, time: int) -> None:
        info = as_dict(record.get("info"))
        if not (task_id := as_text(info.get("taskId"))):
            self._tree.report_field(line, record["type"], "task id")
            return
        fields = read_task_info(info)
        if "resultSummary" in info:
            fields["summary_line"] = line
        call_id = as_text(info.get("parentToolCallId") or info.get("toolCallId"))
        call = self._call_named(call_id) if record["type"] == "task.started" else None
        spawning, announced = self._announced.pop(fields.get("agent_id", ""), (None, {}))
        self._change(task_id, line, time, call or spawning, info_line=line, **announced | fields)

    def spawned(self, record: Json, line: int, time: int) -> None:
        if not (agent_id := as_text(record.get("subagentId"))):
            self._tree.report_field(line, "subagent.spawned", "agent id")
            return
        fields = read_task_info(record) | {
            "kind": "subagent",
            "state": "running",
            "agent_id": agent_id,
            "profile": as_text(record.get("subagentName")),
            "detached": record.get("runInBackground") is True,
            "started": time,
            "ended": 0,
            "error": "",
        }
        call = self._call_named(as_text(record.get("parentToolCallId")))
        task_id = as_text(record.get("taskId"))
        if task_id or (call and call.name in DELEGATING_TOOLS and not fields["detached"]):
            self._change(task_id or agent_id, line, time, call, **fields)
        elif (task := self._tree.task_of_agent.get(agent_id)) and task in self._tree.unfinished.now:
            self._change(task.id, line, time, call, **fields)
        elif call and not call.result_line:
            self._announced[agent_id] = call, fields
            self._link(call, line, agent_id, None)
        else:
            self._change(agent_id, line, time, call, **fields)

    def settle(self, call: Call, line: int, time: int) -> None:
        """Finish a call. Each of its subagents that has no task record gets a task with the agent's id."""
        for link in call.links:
            self._admit(link.agent_id, line, time)

    def subagent_ended(self, record: Json, line: int, time: int) -> None:
        agent_id = as_text(record.get("subagentId"))
        self._admit(agent_id, line, time)
        if not (task := self._tree.task_of_agent.get(agent_id)):
            return
        fields: Json = {"ended": time, "error": as_text(record.get("error"))}
        if task.info.now.state in ("running", "lost"):
            fields["state"] = _STATES[record["type"].removeprefix("subagent.")]
        if "resultSummary" in record:
            fields["summary_line"] = line
        if "usage" in record:
            fields["usage"] = read_usage(record["usage"])
        self._change(task.id, line, time, None, **fields)

    def notified(self, origin: Json, line: int, time: int) -> None:
        """Fold a notification, the only record of a task's end in the old engine or a crashed 2.11."""
        task = self._by_id.get(as_text(origin.get("taskId")))
        state = _STATES.get(as_text(origin.get("status")))
        if task and state and task.info.now.state == "running":
            self._change(task.id, line, time, None, state=state, ended=time)

    def called(self, call: Call, arguments: Json, line: int) -> None:
        if call.name in DELEGATING_TOOLS:
            self._tree.delegations.add(line, call)
        for agent_id in (as_text(arguments.get("resume")), *as_dict(arguments.get("resume_agent_ids"))):
            if agent_id:
                self._link(call, line, agent_id, None)

    def answered(self, call: Call, output: str, line: int, time: int) -> None:
        started = {link.agent_id for link in call.links if link.task}
        if call.name == "AgentSwarm":
            for member in swarm_members(output):
                if member.agent_id not in started:
                    self._ran(call, member.agent_id, member.outcome, line, time, description=member.item)
            return
        fields = result_fields(output)
        agent_id = fields.get("agent_id", "") if _KIND_BY_TOOL.get(call.name) == "subagent" else ""
        if task_id := fields.get("task_id"):
            self._backgrounded(call, task_id, agent_id, line, time)
        elif agent_id and agent_id not in started:
            profile = fields.get("actual_subagent_type", "")
            self._ran(call, agent_id, fields.get("status", ""), line, time, profile=profile)

    def _call_named(self, call_id: str) -> Call | None:
        """Find a call by id. A script's inner calls have the outer call's id, a colon and a number."""
        outer, _, number = call_id.rpartition(":")
        return self._find_call(call_id) or (self._find_call(outer) if outer and number.isdecimal() else None)

    def _admit(self, agent_id: str, line: int, time: int) -> None:
        if announced := self._announced.pop(agent_id, None):
            self._change(agent_id, line, time, announced[0], **announced[1])

    def _backgrounded(self, call: Call, task_id: str, agent_id: str, line: int, time: int) -> None:
        fields: Json = {"agent_id": agent_id} if agent_id else {}
        if task_id not in self._by_id:
            fields |= {"kind": _KIND_BY_TOOL.get(call.name, "other"), "description": call.label}
            fields |= {"started": call.time, "command": call.label if call.name == "Bash" else ""}
        fields |= self._announced.pop(agent_id, (None, {}))[1] | {"detached": True}
        self._change(task_id, line, time, call, **fields)

    def _ran(self, call: Call, agent_id: str, outcome: str, line: int, time: int, **known: str) -> None:
        """Add a foreground subagent that is recorded only in the call's result."""
        state = _STATES.get(outcome, "failed" if call.failure else "completed")
        fields: Json = {"description": call.label} | {name: value for name, value in known.items() if value}
        if state != "completed" and call.failure:
            fields["error"] = call.failure.summary
        fields |= {"kind": "subagent", "agent_id": agent_id, "state": state, "detached": False}
        self._change(agent_id, line, time, call, started=call.time, ended=time, summary_line=line, **fields)

    def _change(self, task_id: str, line: int, time: int, call: Call | None, **fields: Any) -> None:
        tree = self._tree
        task = self._by_id.get(task_id)
        if task is None:
            task = self._by_id[task_id] = Task(line, task_id)
            tree.tasks.add(line, task)
            tree.add_aside(TaskRef(line, time, task))
        info = task.info.now._replace(call=call or task.info.now.call, **fields)
        if info.state != task.info.now.state:
            self._recoveries.task_ended(task, info, line)
        task.info.add(line, info)
        tree.revised.add(line, task)
        if info.agent_id:
            tree.task_of_agent[info.agent_id] = task
        if (info.state == "running") != (task in tree.unfinished.now):
            others = tuple(each for each in tree.unfinished.now if each is not task)
            tree.unfinished.add(line, (*others, task) if info.state == "running" else others)
        if call:
            self._link(call, line, info.agent_id, task)

    def _link(self, call: Call, line: int, agent_id: str, task: Task | None) -> None:
        if not any(link.agent_id == agent_id and link.task is task for link in call.links):
            if agent_id and call.name not in DELEGATING_TOOLS and not call.links:
                self._tree.delegations.add(line, call)
            call.links += (Link(line, agent_id, task),)
            self._tree.revised.add(line, call.step)
