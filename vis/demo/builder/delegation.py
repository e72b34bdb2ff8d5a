"""The layer of the journal builder that writes background tasks and subagents."""

import json
from dataclasses import dataclass
from typing import Any

from transcript.values import Json, present
from transcript.wire.messages import parts_of
from vis.demo.builder.steps import OpenCall
from vis.demo.builder.turns import TurnWriter


@dataclass(slots=True)
class OpenTask:
    id: str
    info: Json


@dataclass(slots=True)
class Subagent:
    id: str
    profile: str
    call: OpenCall
    item: str | None = None
    task: OpenTask | None = None
    outcome: str = "running"
    answer: str = ""


class SubagentWriter(TurnWriter):
    def start_task(self, command: str, description: str = "", *, pid: int = 4242) -> OpenTask:
        """A background `Bash` call with its immediate result. The step stays open."""
        description = description or command
        call = self.call("Bash", {"command": command, "description": description, "run_in_background": True})
        task = self._begin_task(
            f"bash-{self._hex(8)}", description, call, kind="process", command=command, pid=pid, exitCode=None
        )
        self.task_output(task, "")
        self.result(call, f"task_id: {task.id}\npid: {pid}\ndescription: {description}\nstatus: running")
        return task

    def task_output(self, task: OpenTask, text: str) -> None:
        self.file(f"tasks/{task.id}/output.log", text, append=True)

    def end_task(self, task: OpenTask, status: str = "completed", **info: Any) -> int:
        """Ends a task. `info` overrides fields of the task, such as `exitCode`."""
        if task.info["kind"] == "process":
            info.setdefault("exitCode", {"completed": 0, "failed": 1}.get(status))
        task.info = {**task.info, "status": status, "endedAt": self.now, **info}
        self._running_tasks.discard(task.id)
        return self._record_task("task.terminated", task)

    def notify(self, task: OpenTask) -> int:
        """Opens the turn in which the idle agent learns that a task has ended, and returns its id."""
        status = task.info["status"]
        notification_id = f"task:{task.id}:{status}"
        text = (
            f'<notification id="{notification_id}" category="task" type="task.{status}" '
            f'source_kind="background_task" source_id="{task.id}">\n'
            f"Title: Background {task.info['kind']} {status}\n"
            f"{task.info['description']} {status}.\n</notification>"
        )
        origin = {
            "kind": "background_task" if self.generation == 1 else "task",
            "taskId": task.id,
            "status": status,
            "notificationId": notification_id,
        }
        return self._open_turn(parts_of(text), origin, notification_id, woken=True)

    def spawn(
        self,
        agent_id: str,
        prompt: str,
        description: str = "",
        *,
        profile: str = "coder",
        background: bool = False,
    ) -> Subagent:
        """An `Agent` call. A foreground one is answered by `end_subagent`, a background one at once."""
        description = description or prompt[:40]
        args = present(
            prompt=prompt,
            description=description,
            subagent_type=profile,
            run_in_background=background or None,
        )
        child = Subagent(agent_id, profile, self.call("Agent", args))
        task_id = f"agent-{self._hex(8)}"
        self._announce(child, description, runInBackground=background, taskId=task_id)
        if background:
            self._begin_agent_task(child, task_id, description)
            self.result(
                child.call,
                f"task_id: {task_id}\nstatus: running\nagent_id: {agent_id}\nactual_subagent_type: {profile}",
            )
        return child

    def spawn_swarm(
        self, items: dict[str, str], template: str, description: str = "Swarm", *, profile: str = "coder"
    ) -> list[Subagent]:
        """An `AgentSwarm` call over items by agent id. End each member, then call `end_swarm`."""
        args = {
            "description": description,
            "subagent_type": profile,
            "prompt_template": template,
            "items": list(items.values()),
        }
        call = self.call("AgentSwarm", args)
        members = [Subagent(agent_id, profile, call, item) for agent_id, item in items.items()]
        for index, member in enumerate(members, 1):
            title = f"{description} #{index} ({profile})"
            self._announce(member, title, runInBackground=False, swarmIndex=index)
            if self.generation == 4:
                self._begin_agent_task(member, member.id, title, detached=False, swarmIndex=index)
        return members

    def end_subagent(self, child: Subagent, answer: str = "Done.", *, error: str | None = None) -> int:
        child.outcome, child.answer = ("failed", error) if error else ("completed", answer)
        if self.generation == 4:
            report = {"error": error} if error else {"resultSummary": answer}
            self._add_unowned(f"subagent.{child.outcome}", subagentId=child.id, **report)
        if child.task:
            details = (
                {"stopReason": error} if error else {"resultSummary": answer} if self.generation == 4 else {}
            )
            return self.end_task(child.task, child.outcome, **details)
        if child.item is not None:
            return self.line
        head = f"agent_id: {child.id}\nactual_subagent_type: {child.profile}\nstatus: {child.outcome}"
        body = f"subagent error: {error}" if error else f"[summary]\n{answer}"
        return self.result(child.call, f"{head}\n\n{body}", error=bool(error))

    def end_swarm(self, members: list[Subagent]) -> int:
        outcomes = [member.outcome for member in members]
        summary = ", ".join(f"{outcome}: {outcomes.count(outcome)}" for outcome in sorted(set(outcomes)))
        reports = "".join(
            f'<subagent agent_id="{each.id}" item="{each.item}" outcome="{each.outcome}">'
            f"{each.answer}</subagent>\n"
            for each in members
        )
        return self.result(
            members[0].call,
            f"<agent_swarm_result>\n<summary>{summary}</summary>\n{reports}</agent_swarm_result>",
        )

    def _announce(self, child: Subagent, description: str, **fields: Any) -> None:
        if self.generation == 4:
            self._add_unowned(
                "subagent.spawned",
                subagentId=child.id,
                subagentName=child.profile,
                parentToolCallId=child.call.id,
                parentAgentId=self.agent_id,
                callerAgentId=self.agent_id,
                description=description,
                model=self.setting.model,
                **fields,
            )
            self._add_unowned("subagent.started", subagentId=child.id)

    def _begin_agent_task(self, child: Subagent, task_id: str, description: str, **fields: Any) -> None:
        agent = {"kind": "agent", "agentId": child.id, "subagentType": child.profile}
        child.task = self._begin_task(task_id, description, child.call, **agent, **fields)

    def _begin_task(self, task_id: str, description: str, call: OpenCall, **fields: Any) -> OpenTask:
        info = {"taskId": task_id, "description": description, "status": "running", "detached": True}
        task = OpenTask(task_id, {**info, "startedAt": self.now, "endedAt": None, **fields})
        if self.generation > 1:
            task.info["parentToolCallId"] = call.id
        self._running_tasks.add(task_id)
        self._record_task("task.started", task)
        return task

    def _record_task(self, type: str, task: OpenTask) -> int:
        if self.generation < 4:
            self.file(f"tasks/{task.id}.json", json.dumps(task.info))
        return self.add(type, info=task.info) if self.generation > 1 else self.line
