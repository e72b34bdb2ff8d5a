"""Steps: one model call each, with its text, its usage and how it ended."""

from sys import intern

from transcript.history.folds.retries import note_next_step, note_request, note_retry
from transcript.history.folds.turns import TurnFold
from transcript.history.nodes import IN_EVENT, Ending, Reply, Step, Turn
from transcript.history.tree import Tree
from transcript.usage import read_usage
from transcript.values import Json, as_dict, as_int, as_text

REPLY_LABEL_LENGTH = 160
_NO_STEP = object()


class StepFold:
    def __init__(self, tree: Tree, turns: TurnFold) -> None:
        self._tree = tree
        self._turns = turns
        self._step: Step | None = None
        self._uuid: object = _NO_STEP
        self._earlier: dict[str, Step] = {}

    @property
    def current(self) -> Step | None:
        """The newest step of the current turn."""
        step = self._step
        return step if step and step.turn is self._turns.current else None

    def begin(self, event: Json, line: int, time: int) -> None:
        self.open(event, event.get("uuid"), line, time)

    def open(self, event: Json, uuid: object, line: int, time: int) -> Step:
        turn = self._turns.turn_for_step(as_int(event.get("turnId")), line, time)
        steps = turn.steps
        if not steps:
            self._earlier.clear()
        number = as_int(event.get("step")) or 0
        ordinal = max(number, steps[-1].ordinal + 1 if steps else 1)
        step = self._step = self._earlier[as_text(uuid)] = Step(turn, line, time, ordinal)
        step.engine_id = number or ordinal
        if steps and steps[-1].finish == "error":
            note_next_step(self._tree, steps[-1], step)
        self._uuid = uuid
        for steer in turn.steers:
            if not steer.taken_line:
                steer.taken_line = line
                step.frames.append(steer)
        steps.append(step)
        return step

    def step_of(self, event: Json, uuid: object, line: int, time: int) -> Step:
        """Return the step that an event names. Start one if its `step.begin` was lost to damage."""
        step = self._step
        if step and step.turn.cancel and (late := self._late_step(event, line)):
            return late
        if step and step.turn is self._turns.current:
            if uuid == self._uuid or type(uuid) is not str or event.get("step") == step.ordinal:
                return step
            if earlier := self._earlier.get(uuid):
                self._tree.revised.add(line, earlier)
                return earlier
        return self.open(event, uuid, line, time)

    def _late_step(self, record: Json, line: int) -> Step | None:
        """Return the last step of the turn that the record names, if a later turn has already begun."""
        turn = self._turns.overtaken(record)
        if turn is None or not turn.steps:
            return None
        self._turns.revise(turn, line)
        self._tree.revised.add(line, turn.steps[-1])
        return turn.steps[-1]

    def part(self, event: Json, line: int, time: int) -> None:
        step = self.step_of(event, event.get("stepUuid"), line, time)
        self.add_part(step, as_dict(event.get("part")), line, IN_EVENT)

    def add_part(self, step: Step, part: Json, line: int, index: int) -> None:
        kind = part.get("type")
        if kind in ("text", "think"):
            text = part.get(kind, "" if kind == "think" else None)
            if type(text) is not str:
                self._tree.report_field(line, "a reply", "text")
            elif text and not part.get("hidden"):
                label = text[: 2 * REPLY_LABEL_LENGTH].lstrip()[:REPLY_LABEL_LENGTH]
                step.frames.append(Reply(step, line, index, kind == "think", label))
        elif type(kind) is not str:
            self._tree.report_field(line, "a reply", "part")

    def end(self, event: Json, line: int, time: int) -> None:
        step = self.step_of(event, event.get("uuid"), line, time)
        if step.end_line:
            return
        step.end_time = time
        step.finish = intern(as_text(event.get("finishReason")) or "unknown")
        step.first_token_ms = as_int(event.get("llmFirstTokenLatencyMs"))
        step.stream_ms = as_int(event.get("llmStreamDurationMs"))
        step.end_line = line
        if model := as_text(event.get("model")):
            self._served_by(step, model, line)
        if not step.spend and (reported := as_dict(event.get("usage"))):
            usage = read_usage(reported)
            if reported.get("source") != "estimated":
                step.reported = usage
            if size := usage.total:
                self._tree.context_tokens.add(line, size)

    def requested(self, record: Json, line: int, time: int) -> None:
        self._tree.ledger.request(line, record)
        if step := self.current:
            note_request(step, record, line, time)

    def _served_by(self, step: Step, model: str, line: int) -> None:
        alias = step.spend.alias if step.spend else self._tree.settings.at(step.line).model
        self._tree.ledger.name(line, alias, model, step.spend)

    def usage(self, record: Json, line: int, time: int) -> None:
        if type(record.get("usage")) is not dict:
            self._tree.report_field(line, "usage.record", "usage")
            return
        step = None
        if record.get("usageScope") == "turn":
            step = self.current
            if step is None and self._step and self._step.turn.cancel:
                step = self._late_step({"turnId": self._step.turn.engine_id}, line)
        spend = self._tree.ledger.record(line, record, step)
        if step:
            step.spend = spend
            if size := spend.usage.total:
                self._tree.context_tokens.add(line, size)
        elif spend.usage.prediction and (turn := self._last_ended_turn()):
            turn.predictions += (spend,)
            self._tree.revised.add(line, turn)

    def _last_ended_turn(self) -> Turn | None:
        return next((turn for turn in reversed(self._tree.turns.values[-2:]) if turn.ending), None)

    def retrying(self, record: Json, line: int, time: int) -> None:
        if step := self.current:
            note_retry(step, record, line, time)

    def interrupted(self, record: Json, line: int, time: int) -> None:
        step = self._late_step(record, line) or self.current
        if step is None or (as_int(record.get("step")) or 0) > step.ordinal:
            if not self._tree.open_turn():
                return
            step = self.open(record, None, line, time)
        if not step.interruption:
            step.interruption = Ending(
                line, time, as_text(record.get("reason")), as_text(record.get("message"))
            )
