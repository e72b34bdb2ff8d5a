"""The rule for turns that are started again and again, and do nothing."""

from collections.abc import Hashable
from dataclasses import dataclass

from transcript.history.nodes import Call, Reply, Step, Turn
from transcript.history.outcomes.phases import calls_in
from transcript.history.view import View
from transcript.wire.messages import CRON_ORIGINS
from vis.features.problems.model import Finding, Findings, without_numbers
from vis.features.problems.prices import Price, price_of, total_price
from vis.features.problems.rules.loops import BOOKKEEPING_TOOLS, ENGINE_ORIGIN, result_of, waits
from vis.render.unmarked import unmarked
from vis.session.scene import Scene

LOOP_IDLE_TURNS = 5


@dataclass(slots=True, eq=False)
class _IdleRun:
    repeat_key: Hashable
    first: Turn
    last: Step
    price: Price
    """The cost of all the turns but the first."""
    times: int = 1


class IdleTurns:
    """Finds idle turns in a row. It reads each turn once, after the turn has ended."""

    def __init__(self) -> None:
        self._turns_read = 0
        self._run: _IdleRun | None = None
        self._loops: list[_IdleRun] = []
        self._answers: dict[int, str] = {}
        """The last result of each waiting call, by the call's signature."""

    def check(self, scene: Scene, view: View) -> Findings:
        turns = view.tree.turns
        for turn in turns.values[self._turns_read : turns.count(view.at)]:
            if not (view.happened(turn.ending) or view.has(turn.superseded_line)):
                break
            self._turns_read += 1
            self._run = self._continued(view, turn) if self._is_idle(scene, turn) else None
        for run in self._loops:
            first, until = run.first, run.last.line
            reason = f"{run.times:,} turns in a row did nothing, up to {view.name(run.last.turn)}"
            found = Finding(first.shown_line, first.time, unmarked(first.label), reason, known=until)
            yield found._replace(price=run.price, until=until)

    def _is_idle(self, scene: Scene, turn: Turn) -> bool:
        if not turn.steps or scene.view.turn_state(turn) != "completed":
            return False
        calls = (call for step in turn.steps for call in calls_in(scene.view, step))
        return not any(self._is_work(scene, call) for call in calls)

    def _is_work(self, scene: Scene, call: Call) -> bool:
        """Whether a call counts as work. A waiting call counts if its result has changed."""
        if not waits(call):
            return call.name not in BOOKKEEPING_TOOLS
        answer = without_numbers(result_of(scene, call)) if scene.view.has(call.result_line) else ""
        before, self._answers[call.signature] = self._answers.get(call.signature, answer), answer
        return before != answer

    def _continued(self, view: View, turn: Turn) -> _IdleRun:
        run, repeat_key = self._run, _repeat_key(view, turn)
        if run is None or run.repeat_key != repeat_key:
            return _IdleRun(repeat_key, turn, turn.steps[-1], Price())
        run.last, run.times = turn.steps[-1], run.times + 1
        run.price = total_price([run.price, price_of(view, turn)])
        if run.times == LOOP_IDLE_TURNS:
            self._loops.append(run)
        return run


def _repeat_key(view: View, turn: Turn) -> Hashable:
    """A key that is equal for repeated turns. The replies must match too, if a person started them."""
    start = view.tree.branch.at(turn.shown_line).line, turn.origin
    if turn.origin == ENGINE_ORIGIN:
        return start
    if turn.origin in CRON_ORIGINS:
        return (*start, without_numbers(turn.label))
    replies = (frame for frame in turn.steps[-1].frames if isinstance(frame, Reply) and not frame.thinking)
    return (*start, turn.label, *(without_numbers(reply.label) for reply in replies))
