"""The tree as it was at one line. A view computes on demand, so creating one is cheap."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from transcript.derived import HasDerived
from transcript.history.nodes import (
    Aside,
    Call,
    CallState,
    Cause,
    Ending,
    Frame,
    Interaction,
    Item,
    Marker,
    Retry,
    Spend,
    Steer,
    Step,
    StepState,
    Task,
    TaskInfo,
    Turn,
    TurnState,
)
from transcript.history.tree import Tree
from transcript.usage import Usage, total_usage
from transcript.wire.branches import Branch, Chain
from transcript.wire.undo_reach import UndoReach

_NOTHING: Mapping[Any, Any] = MappingProxyType({})
_STATE_BY_REASON: dict[str, TurnState] = {"cancelled": "cancelled", "failed": "failed", "blocked": "failed"}
_STATE_BY_FINISH: dict[str, StepState] = {"error": "failed", "interrupted": "interrupted"}


class Surroundings(NamedTuple):
    """What other files of the session add to an agent's journal."""

    torn_tail: Marker | None = None
    """Set if the journal ends in half a record, and no process is writing the rest."""
    task_fields: Mapping[str, Mapping[str, Any]] = _NOTHING
    """`TaskInfo` fields by task id, from task files and the subagents' own journals."""
    unrecorded_tasks: tuple[Task, ...] = ()
    outputs: Mapping[str, str] = _NOTHING
    """The output so far of each running task."""
    retries: Mapping[int, tuple[Retry, ...]] = _NOTHING
    """The retries in the session log, by the line of their step."""
    failures: Mapping[int, Cause] = _NOTHING
    """The failures in the session log, by the line of the step or turn that failed."""
    process_unknown: bool = False
    """True if open work may or may not be running: no process can be checked, and no record is recent."""
    children: Mapping[int, tuple[str, ...]] = _NOTHING
    """The subagents of calls that have not named them yet, by the line of the call."""


class View(HasDerived):
    """The tree at one line. The line fixes both the branch and the time, since each line is on one branch."""

    def __init__(
        self,
        tree: Tree,
        at: int,
        *,
        running: bool,
        between_turns: bool = False,
        surroundings: Surroundings | None = None,
    ) -> None:
        super().__init__()
        self.tree = tree
        self.at = at
        self.running = running
        """Whether the agent's process was alive. Always true for a view of the past."""
        self.between_turns = between_turns
        """True if no turn was running at this point, as just before an undo."""
        self.surroundings = surroundings or Surroundings()
        self.branch = tree.branch.at(at)
        self.last_turn = tree.last_turn.at(at)

    @cached_property
    def chain(self) -> Chain:
        return Chain(self.branch, self.at)

    @cached_property
    def items(self) -> list[Item]:
        """The turns, markers and taskrefs of the branch, and every undo and fork so far."""
        items: list[Item] = []
        reached = 0
        for after, last, _ in self.chain.spans:
            items += self.tree.lasting.between(reached, after)
            items += self.tree.items.between(after, last)
            reached = last
        return [*items, torn] if (torn := self.surroundings.torn_tail) else items

    @cached_property
    def turns(self) -> list[Turn]:
        return [turn for after, last, _ in self.chain.spans for turn in self.tree.turns.between(after, last)]

    @property
    def branches(self) -> list[Branch]:
        return self.tree.branch.until(self.at)

    @property
    def generation(self) -> int:
        return self.tree.generation.at(self.at)

    @property
    def line_before_first_prompt(self) -> int:
        """The last line that a forked subagent copied from its source."""
        prompts = self.tree.lines_of.get("turn.prompt")
        return prompts[0] - 1 if prompts else self.at

    @property
    def undo_reach(self) -> UndoReach:
        return UndoReach(self.tree.newest_anchor.at(self.at), self.generation)

    @property
    def own_usage(self) -> Usage:
        """The agent's usage, including undone turns but not what a fork inherited."""
        return self.tree.ledger.total(self.at).minus(self.inherited_usage)

    @property
    def inherited_usage(self) -> Usage:
        return self.tree.ledger.total(self.tree.forked_line.at(self.at))

    @property
    def model(self) -> str:
        """The selected model: its real name once a request has given it, else its alias."""
        return self.tree.ledger.real_name(self.tree.settings.at(self.at).model, self.at)

    def step_model(self, step: Step) -> str:
        if step.spend and step.spend.line <= self.at:
            return step.spend.model_at(self.at)
        alias = self.tree.settings.at(step.line).model
        return self.tree.ledger.real_name(alias, min(step.end_line or self.at, self.at))

    def has(self, line: int) -> bool:
        """Whether `line` is set (not 0) and is at or before this view."""
        return 0 < line <= self.at

    def happened(self, ending: Ending | None) -> Ending | None:
        return ending if ending and ending.line <= self.at else None

    def last_line_of(self, turn: Turn) -> int:
        """Return the last line of a turn that this view shows. Undoing a steer cuts a turn in the middle."""
        if turn.shown_line >= self.branch.line:
            return self.at
        after, last, _ = self.chain.span_from(turn.shown_line)
        return last if after < turn.shown_line <= last else self.at

    def ordinal(self, turn: Turn) -> int:
        return turn.first_ordinal if turn.renumbered_line > self.at else turn.ordinal

    def name(self, turn: Turn, step: Step | None = None) -> str:
        """The id of a turn (`t4`), or of one of its steps (`t4.2`)."""
        return f"t{self.ordinal(turn)}.{step.ordinal}" if step else f"t{self.ordinal(turn)}"

    def step_name(self, step: Step) -> str:
        return self.name(step.turn, step)

    def steps(self, turn: Turn) -> list[Step]:
        last = self.last_line_of(turn)
        steps = turn.steps[:]
        while steps and steps[-1].line > last:
            steps.pop()
        if not steps and (left := self._steers_left(turn)):
            return [Step(turn, left[0].line, 0, 1)]
        return steps

    def last_step(self, turn: Turn) -> Step | None:
        last = self.last_line_of(turn)
        return next((step for step in reversed(turn.steps) if step.line <= last), None)

    def frames(self, step: Step) -> list[Frame]:
        last = self.last_line_of(step.turn)
        frames = [frame for frame in step.frames if frame.line <= last]
        if step.turn.steers and self.last_step(step.turn) in (step, None):
            frames += self._steers_left(step.turn)
        return frames

    def calls(self, turn: Turn) -> list[Call]:
        return [each for step in self.steps(turn) for each in self.frames(step) if isinstance(each, Call)]

    def asides(self, turn: Turn) -> list[Aside]:
        """The markers and taskrefs from while the turn ran."""
        last = self.last_line_of(turn)
        return [aside for aside in turn.asides if aside.line <= last]

    def turn_state(self, turn: Turn) -> TurnState:
        if ending := self.happened(turn.ending):
            return _STATE_BY_REASON.get(ending.reason, "completed")
        if turn.input_line and turn.line in self.surroundings.failures:
            return "failed"
        over = self.has(turn.superseded_line)
        if turn.infers_end and (inferred := self._inferred_state(turn, over)):
            return inferred
        if self.running and not over and not self.between_turns:
            return "running"
        if self.happened(turn.cancel):
            return "cancelled"
        return "failed" if self._ended_by_error(turn) else "interrupted"

    def may_go_on(self, turn: Turn) -> bool:
        """Whether the turn may still be running: it has not ended, and its process cannot be checked."""
        is_open = not (self.happened(turn.ending) or self.has(turn.superseded_line))
        return is_open and self.surroundings.process_unknown

    def turn_error(self, turn: Turn) -> str:
        """Why it failed, if the journal or the log says."""
        if (ending := self.happened(turn.ending)) and ending.message:
            return ending.message
        if not (failures := self.surroundings.failures) or self.turn_state(turn) != "failed":
            return ""
        step = self.last_step(turn)
        causes = failures.get(turn.line), failures.get(step.line) if step else None
        return next((cause.text for cause in causes if cause and cause.text), "")

    def turn_end_time(self, turn: Turn) -> int:
        """When a turn ended: 0 while it runs, and its last time if no end is recorded."""
        if ending := self.happened(turn.ending):
            return ending.time
        if self.turn_state(turn) == "running":
            return 0
        step, cancel = self.last_step(turn), self.happened(turn.cancel)
        return max(turn.time, cancel.time if cancel else 0, self.step_last_time(step) if step else 0)

    def turn_duration(self, turn: Turn) -> int | None:
        ending = self.happened(turn.ending)
        if ending and ending.duration_ms is not None:
            return ending.duration_ms
        end = self.turn_end_time(turn)
        return end - turn.time if end >= turn.time > 0 else None

    def turn_usage(self, turn: Turn) -> Usage:
        return total_usage(filter(None, map(self.step_usage, self.steps(turn))))

    def turn_overhead(self, turn: Turn) -> Usage:
        """Return a turn's usage outside its steps, including the prediction after it."""
        return total_usage(spend.usage for spend in self.overhead_spends(turn))

    def turn_prediction(self, turn: Turn) -> Usage:
        return total_usage(spend.usage for spend in turn.predictions if spend.line <= self.at)

    def overhead_spends(self, turn: Turn) -> list[Spend]:
        if not (stepless := self.tree.ledger.stepless).lines:
            return []
        during = stepless.between(turn.line, self.last_working_line(turn))
        after = (spend for spend in turn.predictions if spend.line <= self.at)
        return [*(spend for spend in during if not spend.usage.prediction), *after]

    def last_working_line(self, turn: Turn) -> int:
        """The last line that was written while the turn ran."""
        last = self.last_line_of(turn)
        if turn.ending or turn.superseded_line:
            last = min(last, turn.ending.line if turn.ending else turn.superseded_line)
        if turn.infers_end and (step := self.last_step(turn)) and step.finish not in ("", "tool_use"):
            last = min(last, step.end_line)
        return last

    def has_spent(self, step: Step) -> bool:
        return step.spend is not None and step.spend.line <= self.at

    def step_state(self, step: Step) -> StepState:
        if self.happened(step.interruption):
            return "interrupted"
        if self.has(step.end_line):
            return _STATE_BY_FINISH.get(step.finish, "completed")
        state = self.turn_state(step.turn)
        if state in ("running", "failed") and step is self.last_step(step.turn):
            return "running" if state == "running" else "failed"
        return "interrupted"

    def step_last_time(self, step: Step) -> int:
        if self.has(step.end_line):
            return step.end_time
        calls = [frame for frame in self.frames(step) if isinstance(frame, Call)]
        return max([step.time, *(c.result_time if self.has(c.result_line) else c.time for c in calls)])

    def step_usage(self, step: Step) -> Usage | None:
        spend, usages = step.spend, []
        while spend:
            if spend.line <= self.at:
                usages.append(spend.usage)
            spend = spend.earlier
        if not usages:
            return step.reported if self.has(step.end_line) else None
        return usages[0] if len(usages) == 1 else total_usage(usages)

    def retries(self, step: Step) -> tuple[Retry, ...]:
        """A step's retries: the journal's, with causes from the log, and those that only the log has."""
        logged = self.surroundings.retries.get(step.line, ())
        if not step.retries:
            return logged and tuple(each for each in logged if not each.line)
        explained = {each.line: each for each in logged}
        recorded = (each for each in step.retries if max(each.line, each.known_line) <= self.at)
        own = [explained.get(each.line, each) for each in recorded]
        return (*(each for each in logged if not each.line), *own)

    def call_state(self, call: Call) -> CallState:
        if self.has(call.result_line):
            return "error" if call.failure else "done"
        turn = call.step.turn
        still_open = self.turn_state(turn) == "running" and call.step is self.last_step(turn)
        return "running" if still_open else "error"

    def call_interactions(self, call: Call) -> list[Interaction]:
        return [each for each in call.interactions if each.line <= self.at] if call.interactions else []

    def call_agents(self, call: Call) -> list[str]:
        if not call.links and call.line not in self.surroundings.children:
            return []
        linked = [link.agent_id for link in call.links if link.agent_id and link.line <= self.at]
        return list(dict.fromkeys([*linked, *self.surroundings.children.get(call.line, ())]))

    def call_tasks(self, call: Call) -> list[Task]:
        return list(dict.fromkeys(link.task for link in call.links if link.task and link.line <= self.at))

    @property
    def interactions(self) -> list[Interaction]:
        """The branch's approvals and questions. One that is about no call stays whatever is undone."""
        every = self.tree.interactions.until(self.at)
        return [each for each in every if not each.call or each.line in self.chain]

    @property
    def pending(self) -> list[Interaction]:
        unanswered = self.tree.unanswered.at(self.at)
        return [each for each in unanswered if self.interaction_state(each) == "pending"]

    def interaction_state(self, interaction: Interaction) -> str:
        if answer := self.happened(interaction.answer):
            return answer.reason
        waiting = self.running
        if waiting and (call := interaction.call):
            # A question asked in the background outlives its call and its turn.
            tasks = (self.task_info(task).state == "running" for task in self.call_tasks(call))
            waiting = self.call_state(call) == "running" or any(tasks)
        elif waiting:
            waiting = self.tree.turns.count(self.at) == self.tree.turns.count(interaction.line)
        return "pending" if waiting else "cancelled"

    @property
    def tasks(self) -> list[Task]:
        """The tasks of every branch: an undo does not stop a task."""
        recorded, unrecorded = self.tree.tasks.until(self.at), self.surroundings.unrecorded_tasks
        if not unrecorded:
            return recorded
        return sorted([*recorded, *unrecorded], key=lambda task: (self.task_info(task).started, task.id))

    @property
    def running_tasks(self) -> list[Task]:
        return [task for task in self.tree.unfinished.at(self.at) if self.task_info(task).state == "running"]

    def task_info(self, task: Task) -> TaskInfo:
        info = task.info.at(self.at)
        if fields := self.surroundings.task_fields.get(task.id):
            info = info._replace(**fields)
        if info.state != "running":
            return info
        call = None if info.detached or info.resumed else info.call
        abandoned = call is not None and self.turn_state(call.step.turn) != "running"
        return info if self.running and not abandoned else info._replace(state="lost")

    def _ended_by_error(self, turn: Turn) -> bool:
        """Whether an error in the last step ended the turn, as in generation 4, which retries in a step."""
        step = self.last_step(turn)
        if step is None or step.finish != "error" or not self.has(step.end_line):
            return False
        return self.tree.generation.at(step.line) == 4

    def _steers_left(self, turn: Turn) -> list[Steer]:
        """Return the steers that no step took. They are shown in the last step once the turn is over."""
        last = self.last_line_of(turn)
        left = [each for each in turn.steers if each.line <= last and not 0 < each.taken_line <= last]
        return left if left and self.turn_state(turn) != "running" else []

    def _inferred_state(self, turn: Turn, over: bool) -> TurnState | None:
        if self.happened(turn.cancel):
            return "cancelled"
        step = next((step for step in reversed(turn.steps) if step.line <= self.at), None)
        if step is None:
            return "completed" if over or not turn.time else None
        if self.has(step.end_line):
            return "completed" if over or step.finish != "tool_use" else None
        # A step that failed leaves no record; one that was killed leaves its calls unanswered.
        calls = (frame for frame in step.frames if isinstance(frame, Call) and frame.line <= self.at)
        unanswered = any(not self.has(call.result_line) for call in calls)
        return "failed" if over and not unanswered else None
