"""Grouping records into turns, numbered as the engine numbered them."""

from transcript.history.folds.prompts import PromptFold
from transcript.history.nodes import Ending, Turn
from transcript.history.tree import Tree
from transcript.values import Json, as_int, as_text
from transcript.wire.messages import CRON_ORIGINS, error_text, input_label, origin_of


class TurnFold:
    def __init__(self, tree: Tree, prompts: PromptFold) -> None:
        self._tree = tree
        self._prompts = prompts
        self.current: Turn | None = None
        self.announced: Turn | None = None
        """A `turn.prompt` that nothing has followed yet."""
        self.opener: Turn | None = None
        """An engine message, which becomes a turn if a step with a new turn id comes next."""
        self._by_number: dict[int, Turn] = {}
        """The latest turn that was started under each of the engine's numbers."""
        self._next_number = 0
        self._earlier_ordinal = -1
        self._continued = False

    def prompt(self, record: Json, line: int, time: int) -> None:
        self._note_generation(record, line)
        if type(record.get("input")) is not list:
            # The model is given the prompt by a record of its own, so it has lost nothing.
            self._tree.report_field(line, "turn.prompt", "input", "info")
        origin = origin_of(record)
        label = input_label(record.get("input"), origin)
        turn = self.announced = Turn(line, time, origin["kind"], label, as_int(record.get("turnId")))
        turn.ordinal = self._take_number(turn.engine_id)
        turn.continues = self._continued and record.get("trigger") == "notify"
        if prompt_id := as_text(record.get("promptId")):
            turn.prompt = self._prompts.accept(prompt_id, line, time, turn)

    def start_announced(self, line: int) -> Turn | None:
        turn, self.announced = self.announced, None
        if turn:
            self._start(turn, line)
        return turn

    def start_unannounced(self, turn: Turn, line: int) -> Turn:
        self.announced = None
        turn.ordinal = self._take_number(turn.engine_id)
        self._start(turn, line)
        return turn

    def turn_for_step(self, engine_id: int | None, line: int, time: int) -> Turn:
        turn = self.start_announced(line) or self.current
        if turn and turn.engine_id is None and not turn.steps and not turn.ending:
            self._adopt(turn, engine_id, line)
        elif (
            not turn or (engine_id is not None and engine_id != turn.engine_id and turn.steps) or turn.ending
        ):
            turn = self._start_from_opener(engine_id, line, time)
        self.opener = None
        if engine_id is not None:
            self._by_number[engine_id] = turn
        return turn

    def overtaken(self, record: Json) -> Turn | None:
        """The turn that a record names, if the next has begun before its end was written.

        From 0.43 to 2.1 a queued prompt starts while the cancelled turn is still being closed.
        """
        engine_id = as_int(record.get("turnId"))
        turn = None if engine_id is None else self._by_number.get(engine_id)
        newest = self.announced or self.current
        if turn is None or turn is newest or turn.ending or (newest and newest.engine_id == engine_id):
            return None
        return turn

    def revise(self, turn: Turn, line: int) -> None:
        """Note that this line belongs to an earlier turn, although the next one has begun."""
        self._tree.late_lines[line] = turn
        self._tree.revised.add(line, turn)
        if turn.prompt:
            self._tree.revised.add(line, turn.prompt)

    def ended(self, record: Json, line: int, time: int) -> None:
        engine_id = as_int(record.get("turnId"))
        reason = as_text(record.get("reason"))
        error = error_text(record.get("error"))
        if engine_id is not None:
            self._take_number(engine_id)
        if rejected := "promptIds" in record:
            self._prompts.refused(record, line, time)
        if turn := self.overtaken(record):
            self.revise(turn, line)
        else:
            turn = self._turn_to_end(engine_id, rejected, line)
        if turn:
            turn.ending = Ending(line, time, reason, error, as_int(record.get("durationMs")))
            self._continued = turn is self.current and record.get("continuation") == "turn"
            if not reason:
                self._tree.report_field(line, "turn.ended", "reason")
        elif rejected:
            self._continued = self._continued and record.get("continuation") == "turn"
            name = "hook" if reason == "blocked" else "notice"
            self._tree.mark(line, time, name, f"prompt {reason}: {error}", "warning").refusal = error

    def cancel(self, record: Json, line: int, time: int) -> None:
        engine_id, target = as_int(record.get("turnId")), record.get("target")
        if target and engine_id is not None:
            self._take_number(engine_id)
        turn = self._tree.open_turn()
        if target == "queued" or not turn or turn.cancel:
            return
        if engine_id is None or turn.engine_id in (None, engine_id):
            reason = as_text(record.get("reason")) or "user_cancelled"
            if reason == "user_cancelled":
                self._tree.mark(line, time, "interruption", "interrupted by the user", "warning")
            turn.cancel = Ending(line, time, reason)

    def leave(self, line: int) -> None:
        """Close the current turn after an undo or a clear. No later record belongs to it."""
        self._tree.supersede(line)
        self.current = self.announced = self.opener = None
        self._continued = False

    def _turn_to_end(self, engine_id: int | None, rejected: bool, line: int) -> Turn | None:
        """Return the turn that a `turn.ended` closes: the newest, unless the record names another."""
        named = None if engine_id is None else self._by_number.get(engine_id)
        announced = self.announced
        if announced and not rejected:
            unnumbered = announced.engine_id is None and named is None
            if unnumbered or engine_id in (None, announced.engine_id):
                named = self.start_announced(line)
        turn = self.current
        if turn is None or turn.ending:
            return None
        if rejected:
            return turn if engine_id == turn.engine_id else None
        unsure = engine_id is None or (turn.engine_id is None and named is None)
        return turn if named is turn or unsure else None

    def _note_generation(self, record: Json, line: int) -> None:
        generation = self._tree.generation
        if "trigger" in record:
            generation.set(line, 4)
        elif "turnId" in record or "promptId" in record:
            generation.set(line, 3)
        elif "agentId" in record:
            generation.set(line, max(2, generation.now))
        elif generation.now > 2:
            generation.set(line, 1)

    def _take_number(self, engine_id: int | None) -> int:
        number = self._next_number if engine_id is None else engine_id
        self._next_number = max(self._next_number, number + 1)
        return number

    def _start(self, turn: Turn, line: int) -> None:
        tree = self._tree
        earlier = tree.last_turn.now
        self._by_number[turn.ordinal if turn.engine_id is None else turn.engine_id] = turn
        self._earlier_ordinal = earlier.ordinal if earlier else -1
        turn.ordinal = turn.first_ordinal = max(turn.ordinal, self._earlier_ordinal + 1)
        turn.shown_line = line
        turn.infers_end = tree.generation.now == 1
        tree.supersede(line)
        tree.compacting_since.set(line, None)
        tree.items.add(line, turn)
        tree.turns.add(line, turn)
        tree.last_turn.add(line, turn)
        self.current, self.opener, self._continued = turn, None, False
        if turn.origin in CRON_ORIGINS:
            tree.mark(line, turn.time, "cron.fired", turn.label, "quiet")

    def _adopt(self, turn: Turn, engine_id: int | None, line: int) -> None:
        turn.engine_id = engine_id
        if engine_id is None:
            return
        ordinal = max(self._take_number(engine_id), self._earlier_ordinal + 1)
        if ordinal != turn.ordinal:
            turn.renumbered_line = line
            turn.ordinal = ordinal

    def _start_from_opener(self, engine_id: int | None, line: int, time: int) -> Turn:
        turn = self.opener
        if turn is None:
            turn = Turn(line, time, "unknown", "", None)
            turn.input_line = 0
        elif self.current and self.current.steers and self.current.steers[-1].line == turn.line:
            self.current.steers[-1].taken_line = line
        turn.engine_id = engine_id
        return self.start_unannounced(turn, line)
