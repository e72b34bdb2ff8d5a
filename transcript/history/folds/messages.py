"""Whole messages: prompts, steers, the engine's messages in the user's role, and imported replies."""

from collections import Counter

from transcript.history.folds.calls import CallFold
from transcript.history.folds.steps import StepFold
from transcript.history.folds.turns import TurnFold
from transcript.history.nodes import Attachment, Ending, Marker, Steer, Turn
from transcript.history.tree import Tree
from transcript.values import Json, as_dict, as_dicts, as_int, as_text
from transcript.wire.messages import (
    CRON_ORIGINS,
    HOOK_SOURCE,
    IMPORT_TAG,
    LABEL_LENGTH,
    SKILL_ORIGINS,
    TASK_ORIGINS,
    batch_hook_text,
    input_label,
    is_anchor,
    is_batch_hook,
    media_of,
    origin_of,
    parse_arguments,
    part_source,
    parts_of,
    shell_text,
    text_of,
    without_tags,
)
from transcript.wire.undo_reach import Anchor

_ALL_GENERATIONS = range(1, 5)
_BEFORE_G4 = range(1, 4)
_ONLY_G4 = range(4, 5)
_NO_GENERATION = range(0)


def _counted_by(origin: Json) -> range:
    """Return the generations whose undo counts this typed message. 2.0 and 2.1 skip their steers."""
    return _NO_GENERATION if origin.get("inTurn") else _BEFORE_G4


class MessageFold:
    def __init__(self, tree: Tree, turns: TurnFold, steps: StepFold, calls: CallFold, is_main: bool) -> None:
        self._tree = tree
        self._turns = turns
        self._steps = steps
        self._calls = calls
        self._is_main = is_main
        self._steers_to_come: Counter[str] = Counter()
        """The number of `turn.steer` records, by origin, whose message has not been written yet."""
        self._unclaimed: tuple[int, Json] | None = None
        """The latest input and its line, if no `turn.steer` has announced or followed it."""
        self._announced_in_turn = False
        self._awaiting_sequel: Marker | None = None

    def prompt(self, record: Json, line: int, time: int) -> None:
        """Fold a `turn.prompt`. Generation 4's undo counts these and steers, even with no message."""
        self._turns.prompt(record, line, time)
        origin = origin_of(record)
        self._announced_in_turn = bool(origin.get("inTurn"))
        is_blank = record.get("input") == [] and "trigger" not in record and "promptId" not in record
        if is_anchor(origin) and record.get("trigger") != "continue" and not is_blank:
            self._anchor({}, input_label(record.get("input"), origin), line, line, _ONLY_G4)

    def steer(self, record: Json, line: int, time: int) -> None:
        """Fold a `turn.steer`. It follows its message in 0.42, 2.0 and 2.1, and otherwise precedes it."""
        origin, message_line = origin_of(record), self._claim_message(record)
        if not message_line and "messageId" not in record:
            self._steers_to_come[origin["kind"]] += 1
        if is_anchor(origin):
            label = input_label(record.get("input"), origin)
            self._anchor({}, label, line, message_line or line, _ONLY_G4)

    def _claim_message(self, steer: Json) -> int:
        """The line of the message that a `turn.steer` follows, or 0."""
        unclaimed, self._unclaimed = self._unclaimed, None
        if unclaimed is None:
            return 0
        (line, message), step = unclaimed, self._steps.current
        same_origin = origin_of(message)["kind"] == origin_of(steer)["kind"]
        same = same_origin and text_of(message.get("content")) == text_of(steer.get("input"))
        return line if same and not (step and step.line > line) else 0

    def message(self, record: Json, line: int, time: int) -> None:
        message = as_dict(record.get("message"))
        role, origin = message.get("role"), origin_of(message)
        if type(role) is not str or type(message.get("content")) not in (list, str):
            self._tree.report_field(line, "a message", "content" if type(role) is str else "role")
        if origin["kind"] == "injection":
            self._tree.injections.add(line, as_text(origin.get("ownerPromptId")))
            if is_batch_hook(origin) and not self._is_inherited():
                self._tree.mark(line, time, "hook", batch_hook_text(message.get("content"))[:LABEL_LENGTH])
        elif self._is_inherited():
            return
        elif origin["kind"] == "compaction_summary":
            self._tree.newest_anchor.add(line, "compaction")
            self._tree.mark(line, time, "compaction")
        elif origin["kind"] == "hook_result":
            self._hook(message, origin, line, time)
        elif role == "assistant":
            self._reply(message, line, time)
        elif role == "tool":
            self._calls.answer(message, message.get("content"), message.get("isError") is True, line, time)
        elif role == "user" or type(role) is not str:
            self._input(message, origin, line, time)

    def _is_inherited(self) -> bool:
        """Whether a message is part of the context that a forked agent copied before its first turn."""
        return not (self._is_main or self._tree.turns.lines or self._turns.announced)

    def _input(self, message: Json, origin: Json, line: int, time: int) -> None:
        kind, announced = origin["kind"], self._turns.announced
        awaiting, self._awaiting_sequel = self._awaiting_sequel, None
        steered = self._steers_to_come[kind] > 0
        self._steers_to_come[kind] -= steered
        self._unclaimed = None if steered else (line, message)
        if kind in TASK_ORIGINS:
            self._calls.tasks.notified(origin, line, time)
        if kind == "shell_command":
            self._shell(message, origin, awaiting, line, time)
        elif announced and kind == announced.origin and (self._announced_in_turn or not origin.get("inTurn")):
            self._opened(announced, message, origin, line, time)
        elif awaiting and awaiting.name == "hook" and is_anchor(origin):
            self._add_sequel(awaiting, line)
            self._anchor(message, input_label(message.get("content"), origin), line, line, _BEFORE_G4)
        elif kind in SKILL_ORIGINS and not is_anchor(origin):
            self._tree.mark(line, time, "skill", input_label(message.get("content"), origin))
        else:
            self._unannounced(message, origin, steered, line, time)

    def _opened(self, turn: Turn, message: Json, origin: Json, line: int, time: int) -> None:
        content, announced = message.get("content"), turn is self._turns.announced
        if origin["kind"] in SKILL_ORIGINS:
            self._tree.supersede(line)
            self._tree.mark(line, time, "skill", turn.label, "quiet")
        if parts_of(content):
            turn.input_line = line
        turn.label = turn.label or input_label(content, origin)
        if IMPORT_TAG in (text := text_of(content)) and text.lstrip().startswith("<system>"):
            turn.label = "(a conversation imported from another tool)"
            turn.ending = Ending(line, time, "completed")  # imported history never runs
        self._attachments(content, origin, line)
        if announced:
            self._turns.start_announced(line)
        else:
            self._turns.start_unannounced(turn, line)
        for activation in as_dicts(origin.get("skillActivations")):
            self._tree.mark(line, time, "skill", f"/{as_text(activation.get('skillName'))}")
        for part in parts_of(content):
            if part_source(part) == HOOK_SOURCE:
                self._tree.mark(line, time, "hook", without_tags(text_of([part]))[:LABEL_LENGTH])
        if is_anchor(origin):
            # Generation 4 announces every turn, so this turn's `turn.prompt` was lost to damage.
            stands_in = not announced and self._tree.generation.now == 4
            generations = _ALL_GENERATIONS if stands_in else _counted_by(origin)
            self._anchor(message, turn.label, line, turn.line, generations)

    def _unannounced(self, message: Json, origin: Json, steered: bool, line: int, time: int) -> None:
        kind, turn = origin["kind"], self._turns.current
        label = input_label(message.get("content"), origin)
        opener = Turn(line, time, kind, label, None)
        if (
            turn
            and not turn.ending
            and (steered or origin.get("inTurn") or self._joins_turn(message, origin))
        ):
            turn.steers.append(Steer(turn, line, kind, label))
            self._attachments(message.get("content"), origin, line)
            if is_anchor(origin):
                self._anchor(message, label, line, line, _counted_by(origin))
        elif is_anchor(origin):
            self._opened(opener, message, origin, line, time)
            return
        elif origin.get("name") == "stop_hook":
            self._tree.mark(line, time, "hook", label)
        elif self._tree.generation.now > 1:
            self._tree.mark(line, time, "notice", label)
        self._turns.opener = opener

    def _joins_turn(self, message: Json, origin: Json) -> bool:
        """Whether input that nothing has announced is a steer, whose `turn.steer` is yet to come.

        If the next step names another turn after all, the input becomes that turn's opener.
        """
        tree, kind = self._tree, origin["kind"]
        turn = tree.open_turn()
        if turn is None or kind in TASK_ORIGINS:
            return turn is not None
        was_announced = tree.latest_line(turn.line, "turn.prompt") == turn.line
        steerable = is_anchor(origin) or kind in CRON_ORIGINS
        imported = IMPORT_TAG in text_of(message.get("content"))
        return steerable and was_announced and tree.generation.now < 4 and not imported

    def _anchor(self, message: Json, label: str, line: int, first_line: int, generations: range) -> None:
        anchors = self._tree.newest_anchor
        anchors.add(
            line, Anchor(line, first_line - 1, label, as_text(message.get("id")), generations, anchors.now)
        )

    def _hook(self, message: Json, origin: Json, line: int, time: int) -> None:
        blocked = origin.get("blocked") is True
        label = without_tags(text_of(message.get("content")))[:LABEL_LENGTH]
        if not blocked:
            self._tree.mark(line, time, "hook", label)
            return
        marker = self._tree.mark(line, time, "hook", f"prompt blocked: {label}", "warning")
        marker.refusal, self._awaiting_sequel = label, marker

    def _shell(self, message: Json, origin: Json, awaiting: Marker | None, line: int, time: int) -> None:
        if origin.get("phase") == "output" and awaiting and awaiting.name == "shell":
            self._add_sequel(awaiting, line)
        else:
            label = shell_text(text_of(message.get("content")))[:LABEL_LENGTH]
            self._awaiting_sequel = self._tree.mark(line, time, "shell", label)

    def _add_sequel(self, marker: Marker, line: int) -> None:
        marker.sequel_line = line
        self._tree.revised.add(line, marker)

    def _reply(self, message: Json, line: int, time: int) -> None:
        step = self._steps.open({}, None, line, time)
        for index, part in enumerate(parts_of(message.get("content"))):
            self._steps.add_part(step, part, line, index)
        calls = as_dicts(message.get("toolCalls"))
        for index, call in enumerate(calls):
            self._calls.add(
                step, call, call.get("id"), parse_arguments(call.get("arguments")), line, time, index
            )
        step.finish = "tool_use" if calls else "end_turn"
        step.end_time = time
        step.end_line = line

    def _attachments(self, content: object, origin: Json, line: int) -> None:
        found: list[tuple[str, str, int | None, str]] = []
        for kind, media in media_of(content):
            url = as_text(media.get("url"))
            if url.startswith("kimi-file://"):
                file_id = url.removeprefix("kimi-file://").partition("?")[0]
                found.append((f"{kind}/*", as_text(media.get("name")), None, file_id))
        for file in as_dicts(origin.get("attachments")):
            found.append(
                (as_text(file.get("mediaType")), as_text(file.get("name")), as_int(file.get("size")), "")
            )
        known = self._tree.attachments
        for fields in found:
            known.add(line, Attachment(line, f"att_{len(known.lines) + 1}", *fields))
