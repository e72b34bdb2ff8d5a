"""One agent's journal, written as Kimi Code of a chosen generation would write it."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from transcript.values import Json, present
from transcript.wire.generations import header_of_generation
from vis.demo.builder.delegation import SubagentWriter
from vis.demo.builder.recorder import START, Clock, Setting, digest
from vis.demo.builder.steps import OpenCall, Output
from vis.demo.builder.toolbox import SYSTEM_PROMPT, TOOL_NAMES, action_of, display_of

ToolUse = tuple[str, Any, Output] | tuple[str, Any, Output, bool]
"""Name, arguments, output and, optionally, whether it failed."""


class Approval(NamedTuple):
    id: str
    call_id: str
    name: str
    args: Any
    display: Json | None
    line: int


class Question(NamedTuple):
    id: str
    call: OpenCall
    text: str


class Journal(SubagentWriter):
    """An `int` result is a line, or a turn id where so noted. `generation` may change at any point."""

    def __init__(
        self,
        generation: int = 4,
        agent_id: str = "main",
        start: int = START,
        *,
        profile: str = "agent",
        permission: str = "manual",
        clock: Clock | None = None,
        setting: Setting | None = None,
        header: bool = True,
    ) -> None:
        super().__init__(generation, agent_id, clock or Clock(start), setting or Setting())
        self.plan_id = ""
        self._plan_version = 0
        self._plan_text = ""
        if header:
            self._begin_file(profile, permission)

    def tool(
        self,
        name: str,
        args: Any = None,
        output: Output = "",
        error: bool = False,
        *,
        think: str = "",
        say: str = "",
        ms: int = 0,
        usage: Json | None = None,
        moved: bool = False,
    ) -> OpenCall:
        """A whole step with one call, which takes `ms`."""
        self.step(usage)
        self.reply(say, think=think, calls_size=len(str(args)))
        call = self.call(name, args)
        self.wait(ms)
        self.result(call, output, error, moved=moved)
        self.end_step()
        return call

    def turn(
        self, prompt: str, reply: str = "Done.", tools: Iterable[ToolUse] = (), *, usage: Json | None = None
    ) -> int:
        """A whole turn: a step for each tool, then one for the reply. Returns the turn's id."""
        turn_id = self.prompt(prompt)
        for use in tools:
            self.tool(*use)
        self.step(usage)
        self.reply(reply)
        self.end_turn()
        return turn_id

    def ask_approval(self, name: str, args: Any = None, *, display: Json | None = None) -> Approval:
        """Ask for approval. `resolve` writes the call itself. Generation 1 records no request."""
        self._reply(len(str(args)))
        approval_id, call_id = f"approval_{self._uuid()}", self._call_id()
        display = display or display_of(name, args, self.setting.cwd)
        request = present(
            id=approval_id,
            sessionId=self.setting.session_id,
            agentId=self.agent_id,
            turnId=self.turn_id,
            toolCallId=call_id,
            toolName=name,
            action=action_of(name, args),
            display=display,
        )
        self._interaction("request", id=approval_id, kind="approval", toolCallId=call_id, request=request)
        return Approval(approval_id, call_id, name, args, display, self.line)

    def resolve(
        self,
        approval: Approval,
        decision: str = "approved",
        feedback: str | None = None,
        *,
        scope: str | None = None,
    ) -> OpenCall:
        """Writes the decision and the call. A call that was not approved gets its error result too."""
        response = present(decision=decision, scope=scope, feedback=feedback)
        self._interaction("resolved", id=approval.id, response=response)
        self.add(
            "permission.record_approval_result",
            turnId=self.turn_id,
            toolCallId=approval.call_id,
            toolName=approval.name,
            action=action_of(approval.name, approval.args),
            **present(sessionApprovalRule=approval.name if scope == "session" else None),
            result=response,
        )
        call = self.call(approval.name, approval.args, approval.call_id, display=approval.display)
        if decision != "approved":
            self.result(call, f"The user {decision} this. {feedback or ''}".rstrip(), error=True)
        return call

    def ask_question(
        self, text: str, options: Sequence[str] | dict[str, str] = ("Yes", "No"), header: str = "Choice"
    ) -> Question:
        """Asks the user. `options` are labels, or descriptions by label."""
        described = options if isinstance(options, dict) else dict.fromkeys(options, "")
        choices = [{"label": label, "description": description} for label, description in described.items()]
        questions = [{"question": text, "header": header, "options": choices}]
        call = self.call("AskUserQuestion", {"questions": questions})
        question_id = f"question_{self._uuid()}"
        request = {"turnId": self.turn_id, "toolCallId": call.id, "questions": questions}
        self._interaction("request", id=question_id, kind="question", toolCallId=call.id, request=request)
        return Question(question_id, call, text)

    def answer(self, question: Question, label: str | None) -> int:
        """Answers the question, or with None dismisses it."""
        answers = {"answers": {} if label is None else {question.text: label}}
        self._interaction("resolved", id=question.id, response=None if label is None else answers)
        return self.result(question.call, json.dumps(answers, ensure_ascii=False, separators=(",", ":")))

    def todos(self, statuses: dict[str, str]) -> int:
        """A `TodoList` call with its result, from statuses by title. The step stays open."""
        items = [{"title": title, "status": status} for title, status in statuses.items()]
        call = self.call("TodoList", {"todos": items})
        line = self.add("tools.update_store", key="todo", value=items)
        self.result(call, "\n".join(f"[{status}] {title}" for title, status in statuses.items()))
        return line

    @property
    def plan_path(self) -> str:
        return f"{self.setting.agent_home(self.agent_id)}/plans/{self.plan_id}.md"

    def enter_plan(self, plan_id: str | None = None) -> int:
        self.plan_id, self._plan_version = plan_id or f"plan-{self._hex(6)}", 0
        return self.add("plan_mode.enter", id=self.plan_id)

    def plan_revision(self, text: str) -> int:
        """Stores a revision of a plan. Generation 1 keeps only the working copy."""
        self._plan_text = text
        self._plan_version += 1
        self.file(f"plans/{self.plan_id}.md", text)
        if self.generation == 1:
            return self.line
        key = f"plan/{self.plan_id}/v{self._plan_version}.md"
        place = {"path": self.file(key, text).partition("/.kimi-code/")[2]}
        return self.add(
            "plan.revision",
            id=self.plan_id,
            version=self._plan_version,
            **(place if self.generation == 2 else {"key": key}),
            sha256=digest(text),
            bytes=len(text.encode()),
        )

    def propose_plan(self, text: str) -> Approval:
        """A revision and its `ExitPlanMode` approval: reject it with `resolve`, or pass it to `exit_plan`."""
        self._reply(0)
        self.plan_revision(text)
        return self.ask_approval(
            "ExitPlanMode", {}, display={"kind": "plan_review", "plan": text, "path": self.plan_path}
        )

    def exit_plan(self, approval: Approval | None = None, *, cancel: bool = False) -> int:
        call = self.resolve(approval) if approval else None
        line = self.add("plan_mode.cancel" if cancel else "plan_mode.exit")
        if call:
            self.result(call, f"Plan mode is off.\n\n## Approved Plan:\n{self._plan_text}")
        return line

    def goal(self, objective: str, **fields: Any) -> int:
        resumed = {"wallClockResumedAt": self.now} if self.generation > 1 else {}
        return self.add("goal.create", goalId=self._uuid(), objective=objective, **resumed, **fields)

    def update_goal(self, **fields: Any) -> int:
        return self.add("goal.update", **fields)

    def clear_goal(self) -> int:
        return self.add("goal.clear")

    def enter_swarm(self, trigger: str = "manual") -> int:
        return self.add("swarm_mode.enter", trigger=trigger)

    def exit_swarm(self) -> int:
        return self.add("swarm_mode.exit")

    def _interaction(self, event: str, **fields: Any) -> None:
        if self.generation > 1:
            self.add(f"interaction.{event}", **fields)

    def _begin_file(self, profile: str, permission: str) -> None:
        self.raw(header_of_generation(self.generation, self.now))
        if self.generation == 1:
            self.add("config.update", profileName=profile, systemPrompt=SYSTEM_PROMPT)
            self.add("tools.set_active_tools", names=list(TOOL_NAMES))
            self.add("config.update", modelAlias=self.setting.model, thinkingLevel="high")
            self.add("permission.set_mode", mode=permission)
            return
        if self.generation == 4:
            self.add("environment.set_binding", environmentId="local")
        else:
            self.add("runtime.set_binding", workspaceId=self.setting.bucket, runtimeId="local")
        self.add("permission.set_mode", mode=permission)
        self.add(
            "profile.bind",
            modelAlias=self.setting.model,
            profileName=profile,
            thinkingEffort="high",
            systemPrompt=SYSTEM_PROMPT,
            environmentDisclosure={"cwd": self.setting.cwd},
            activeToolNames=list(TOOL_NAMES),
            disallowedTools=[],
        )
