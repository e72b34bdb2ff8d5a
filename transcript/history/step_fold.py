"""Steps: one model call each, with its text, its usage and how it ended."""

from sys import intern

from transcript.history.nodes import IN_EVENT, Ending, Reply, Retry, Spend, Step
from transcript.history.tree import Tree
from transcript.history.turn_fold import TurnFold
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
        ordinal = max(as_int(event.get("step")) or 0, steps[-1].ordinal + 1 if steps else 1)
        step = self._step = self._earlier[as_text(uuid)] = Step(turn, line, time, ordinal)
        self._uuid = uuid
        for steer in turn.steers:
            if not steer.taken_line:
                steer.taken_line = line
                step.frames.append(steer)
        steps.append(step)
        return step

    def step_of(self, event: Json, uuid: object, line: int, time: int) -> Step:
        """The step that an event names. If damage took its `step.begin`, the event begins it."""
        step = self._step
        if step and step.turn is self._turns.current:
            if uuid == self._uuid or type(uuid) is not str or event.get("step") == step.ordinal:
                return step
            if earlier := self._earlier.get(uuid):
                self._tree.revised.add(line, earlier)
                return earlier
        return self.open(event, uuid, line, time)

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
        if not step.spend and (reported := as_dict(event.get("usage"))):
            usage = read_usage(reported)
            if reported.get("source") != "estimated":
                step.reported = usage
            if size := sum(usage):
                self._tree.context_tokens.add(line, size)

    def usage(self, record: Json, line: int, time: int) -> None:
        counts = record.get("usage")
        if type(counts) is not dict:
            self._tree.report_field(line, "usage.record", "usage")
            return
        step = self.current if record.get("usageScope") == "turn" else None
        spend = Spend(line, intern(as_text(record.get("model"))), read_usage(counts), step)
        if step:
            step.spend = spend
            if size := sum(spend.usage):
                self._tree.context_tokens.add(line, size)
        self._tree.ledger.add(line, spend)

    def retrying(self, record: Json, line: int, time: int) -> None:
        if (step := self.current) and not step.retry:
            step.retry = Retry(
                line,
                time,
                as_int(record.get("failedAttempt")) or 1,
                as_int(record.get("maxAttempts")),
                as_int(record.get("delayMs")),
                as_text(record.get("errorName")),
                as_text(record.get("errorMessage")),
                as_int(record.get("statusCode")),
            )

    def interrupted(self, record: Json, line: int, time: int) -> None:
        step = self.current
        if step is None or (as_int(record.get("step")) or 0) > step.ordinal:
            if not self._tree.open_turn():
                return
            step = self.open(record, None, line, time)
        if not step.interruption:
            step.interruption = Ending(
                line, time, as_text(record.get("reason")), as_text(record.get("message"))
            )
