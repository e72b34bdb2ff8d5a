"""Whole messages: prompts, steers, what the engine says in the user's role, and imported replies."""

from transcript.history.call_fold import CallFold, parse_arguments
from transcript.history.messages import (
    HOOK_SOURCE,
    LABEL_LENGTH,
    SKILL_ORIGINS,
    TASK_ORIGINS,
    input_label,
    is_anchor,
    media_of,
    origin_of,
    part_source,
    parts_of,
    shell_text,
    text_of,
    without_tags,
)
from transcript.history.nodes import Attachment, Ending, Marker, Steer, Turn
from transcript.history.step_fold import StepFold
from transcript.history.tree import Tree
from transcript.history.turn_fold import TurnFold
from transcript.values import Json, as_dict, as_dicts, as_int, as_text
from transcript.wire.forks import Anchor

_ALL_GENERATIONS = range(1, 5)
_BEFORE_G4 = range(1, 4)
_ONLY_G4 = range(4, 5)


class MessageFold:
    def __init__(self, tree: Tree, turns: TurnFold, steps: StepFold, calls: CallFold, is_main: bool) -> None:
        self._tree = tree
        self._turns = turns
        self._steps = steps
        self._calls = calls
        self._is_main = is_main
        self._steers_to_come = 0
        self._awaiting_sequel: Marker | None = None

    def steer(self, record: Json, line: int, time: int) -> None:
        """Up to 0.43 this comes before its message, and is all that tells a steer from a prompt."""
        if "messageId" not in record:
            self._steers_to_come += 1

    def message(self, record: Json, line: int, time: int) -> None:
        message = as_dict(record.get("message"))
        role, origin = message.get("role"), origin_of(message)
        if type(role) is not str or type(message.get("content")) not in (list, str):
            self._tree.report_field(line, "a message", "content" if type(role) is str else "role")
        if origin["kind"] == "injection":
            self._tree.injections.add(line, as_text(origin.get("ownerPromptId")))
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
        """A forked agent starts with a copy of its source's context, which holds no turn of its own."""
        return not (self._is_main or self._tree.turns.lines or self._turns.announced)

    def _input(self, message: Json, origin: Json, line: int, time: int) -> None:
        kind, announced = origin["kind"], self._turns.announced
        awaiting, self._awaiting_sequel = self._awaiting_sequel, None
        if kind in TASK_ORIGINS:
            self._calls.tasks.notified(origin, line, time)
        if kind == "shell_command":
            self._shell(message, origin, awaiting, line, time)
        elif announced and kind == announced.origin and not origin.get("inTurn"):
            self._opened(announced, message, origin, line, time)
        elif awaiting and awaiting.name == "hook" and is_anchor(origin):
            self._add_sequel(awaiting, line)
            self._anchor(message, input_label(message.get("content"), origin), line, line, _BEFORE_G4)
        elif kind in SKILL_ORIGINS and not is_anchor(origin):
            self._steers_to_come = max(0, self._steers_to_come - 1)
            self._tree.mark(line, time, "skill", input_label(message.get("content"), origin))
        else:
            self._unannounced(message, origin, line, time)

    def _opened(self, turn: Turn, message: Json, origin: Json, line: int, time: int) -> None:
        content, announced = message.get("content"), turn is self._turns.announced
        if origin["kind"] in SKILL_ORIGINS:
            self._tree.supersede(line)
            self._tree.mark(line, time, "skill", turn.label, "quiet")
        if parts_of(content):
            turn.input_line = line
        turn.label = turn.label or input_label(content, origin)
        if turn.label.startswith("<system>") and "<imported_conversation" in text_of(content):
            turn.label = "(a conversation imported from another tool)"
            turn.ending = Ending(line, time, "completed")  # it is history; nothing runs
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
            self._anchor(message, turn.label, line, turn.line, _ALL_GENERATIONS)

    def _unannounced(self, message: Json, origin: Json, line: int, time: int) -> None:
        kind, turn = origin["kind"], self._turns.current
        label = input_label(message.get("content"), origin)
        opener = Turn(line, time, kind, label, None)
        running = self._tree.open_turn()
        steered = bool(origin.get("inTurn") or self._steers_to_come)
        self._steers_to_come = max(0, self._steers_to_come - 1)
        if turn and not turn.ending and (steered or (running and kind in TASK_ORIGINS)):
            turn.steers.append(Steer(turn, line, kind, label))
            self._attachments(message.get("content"), origin, line)
            if is_anchor(origin):
                self._anchor(
                    message, label, line, line, _ONLY_G4 if origin.get("inTurn") else _ALL_GENERATIONS
                )
        elif is_anchor(origin):
            self._opened(opener, message, origin, line, time)
            return
        elif origin.get("name") == "stop_hook":
            self._tree.mark(line, time, "hook", label)
        elif self._tree.generation.now > 1:
            self._tree.mark(line, time, "notice", label)
        self._turns.opener = opener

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
        self._awaiting_sequel = marker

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
