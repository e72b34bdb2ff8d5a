"""Tool calls, paired with their results."""

from dataclasses import dataclass
from sys import intern

from transcript.history.folds.recoveries import RecoveryFold
from transcript.history.folds.sizes import SizeFold
from transcript.history.folds.steps import StepFold
from transcript.history.folds.tasks import TaskFold
from transcript.history.nodes import DELEGATING_TOOLS, IN_EVENT, WRITING_TOOLS, Call, Step
from transcript.history.tree import Flaw, Tree
from transcript.values import Json, as_dict, as_text, dump_json
from transcript.wire.failures import read_failure
from transcript.wire.messages import LABEL_LENGTH, text_of
from transcript.wire.rewrites import Rewrites, displayed

_SUBJECT_BY_TOOL = {"Bash": "command", "Read": "path", "Edit": "path", "Write": "path"}
_STARTING_TOOLS = (*DELEGATING_TOOLS, "TowerSpawn")
_SUBJECTS = ("command", "pattern", "path", "query", "url", "description", "skill", "task_id", "objective")


def subject_of(arguments: Json) -> str:
    return next((arguments[key] for key in _SUBJECTS if type(arguments.get(key)) is str), "")


def _foreign_subject(arguments: Json, display: Json) -> str:
    """Label another coding agent's call. Its argument names vary, so `display` is tried first."""
    return subject_of(display) or subject_of(arguments) or as_text(display.get("summary"))


@dataclass(slots=True, eq=False, repr=False)
class _Open:
    """A call that has no result yet. Providers reuse ids, so it may hide an `earlier` one."""

    call: Call
    earlier: "_Open | None"
    uuid: object = None
    may_start_task: bool = False


class CallFold:
    def __init__(self, tree: Tree, steps: StepFold) -> None:
        self._tree = tree
        self._steps = steps
        self._open: dict[str, _Open] = {}
        self._recoveries = RecoveryFold(tree)
        self.tasks = TaskFold(tree, self.find, self._recoveries)
        self.rewrites = Rewrites()
        self.sizes = SizeFold(tree)

    def find(self, call_id: str) -> Call | None:
        """The latest call with this id that is open or in the current step."""
        if entry := self._open.get(call_id):
            return entry.call
        frames = step.frames if (step := self._steps.current) else []
        return next((f for f in reversed(frames) if isinstance(f, Call) and f.id == call_id), None)

    def expect(self, call_id: str, name: str, label: str, line: int, time: int) -> Call | None:
        """Return the call that an approval or question is about, creating it if it is not there yet."""
        step = self._steps.current
        call = self.find(call_id)
        if call and call.step is step:
            return call
        if not step or not call_id or step.end_line:
            return call
        call = Call(step, line, time, call_id, name)
        call.label = label[:LABEL_LENGTH]
        step.frames.append(call)
        self._open[call_id] = _Open(call, self._open.get(call_id))
        return call

    def call(self, event: Json, line: int, time: int) -> None:
        step = self._steps.step_of(event, event.get("stepUuid"), line, time)
        self.add(step, event, event.get("toolCallId"), event.get("args"), line, time, IN_EVENT)

    def add(
        self, step: Step, source: Json, call_id: object, args: object, line: int, time: int, index: int
    ) -> None:
        name = source.get("name")
        if type(name) is not str or type(call_id) is not str:
            self._tree.report_field(line, "tool.call", "name" if type(name) is not str else "id")
            name, call_id = as_text(name) or "unknown", as_text(call_id)
        entry = self._open.get(call_id)
        if entry and not entry.call.call_line and entry.call.step is step:
            call = entry.call
        else:
            call = Call(step, line, time, call_id, intern(name))
            step.frames.append(call)
            entry = self._open[call_id] = _Open(call, entry)
        entry.uuid = source.get("uuid")
        arguments = as_dict(args)
        is_foreign = call.is_foreign
        if not is_foreign and ("argsRaw" in source or self._tree.generation.now == 4):
            display = as_dict(source.get("display"))
            if changed := self.rewrites.of(name, arguments, display):
                call.rewritten = changed
                arguments = arguments | {each: displayed(name, each, display) for each in changed}
        label = arguments.get(_SUBJECT_BY_TOOL.get(name, ""))
        if is_foreign:
            label = _foreign_subject(arguments, as_dict(source.get("display")))
        call.label = (label if type(label) is str else subject_of(arguments))[:LABEL_LENGTH]
        if name == "Bash" and "description" in arguments:  # it varies for the same command
            call.signature = hash(dump_json(arguments | {"description": ""}))
        else:
            call.signature = hash(as_text(source.get("argsRaw")) or dump_json(args))
        call.index = index
        call.call_line = line
        if name in WRITING_TOOLS:
            self.sizes.called(call, arguments)
        elif name in _STARTING_TOOLS or "run_in_background" in arguments or "background" in arguments:
            entry.may_start_task = True
            self.tasks.called(call, arguments, line)

    def result(self, event: Json, line: int, time: int) -> None:
        result = as_dict(event.get("result"))
        self.answer(event, result.get("output"), result.get("isError") is True, line, time)

    def answer(self, source: Json, output: object, failed: bool, line: int, time: int) -> None:
        entry = self._close(as_text(source.get("toolCallId")), source.get("parentUuid"))
        if entry is None:
            self._tree.report(
                Flaw(line, "result_without_call", "a tool result answers no call"), in_place=True
            )
            return
        if type(output) is not str and type(output) is not list:
            self._tree.report_field(line, "tool.result", "output")
        call = entry.call
        if failed:
            call.failure = read_failure(text_of(output))
        call.result_time = time
        call.result_line = line
        if call.step is not self._steps.current:
            self._tree.revised.add(line, call.step)
        if entry.may_start_task:
            self.tasks.answered(call, text_of(output), line, time)
        if call.links:
            self.tasks.settle(call, line, time)
        self._recoveries.answered(call, line)

    def _close(self, call_id: str, uuid: object) -> _Open | None:
        """Take the open call with this uuid, or else the latest with this id."""
        latest = self._open.pop(call_id, None)
        if latest is None:
            named = (key for key, each in self._open.items() if uuid and each.uuid == uuid)
            return None if (other_id := next(named, None)) is None else self._close(other_id, uuid)
        if latest.earlier is None:
            return latest
        later = latest
        entry: _Open | None = latest.earlier
        while uuid != latest.uuid and entry:
            if entry.uuid == uuid:
                later.earlier = entry.earlier
                self._open[call_id] = latest
                return entry
            later, entry = entry, entry.earlier
        self._open[call_id] = latest.earlier
        return latest
