"""Telling an agent that goes round in circles from one that waits or makes progress."""

import re
from bisect import bisect_left

from transcript.history.nodes import Call, Step
from transcript.history.outline import call_name
from vis.session.problems.model import Finding, Findings
from vis.session.problems.prices import price_of, total_price
from vis.session.scene import Scene

LOOP_ROUNDS = 4
"""With the same results, or failing each time."""
LOOP_ROUNDS_WHATEVER_THE_RESULTS = 20
LONGEST_ROUND = 3
"""In steps."""

BOOKKEEPING_TOOLS = ("GetGoal", "SetGoalBudget", "TodoList", "UpdateGoal")
ENGINE_ORIGIN = "system_trigger"
"""Of the turns that a goal or a stop hook starts."""

_WAITING_TOOLS = ("TaskOutput", "TaskList", "WaitFor")
_WAITING_COMMAND = re.compile(r"(?:^|[;&|(\n])\s*(?:sleep|wait)\b")


def loop(scene: Scene, step: Step) -> Findings:
    """A loop that ends at this step. Looking only from the last step walks and reports each once."""
    steps, at = step.turn.steps, scene.view.at
    last = bisect_left(steps, step.ordinal, key=lambda each: each.ordinal)
    if last < LOOP_ROUNDS - 1 or not (asked := _asked(step, at)):
        return
    for period in range(1, LONGEST_ROUND + 1):
        if asked != _asked(steps[last - period], at):
            continue
        if last + 1 < len(steps) and _asked(steps[last + 1], at) == _asked(steps[last + 1 - period], at):
            return
        first = last - period
        while first and _asked(steps[first - 1], at) == _asked(steps[first - 1 + period], at):
            first -= 1
        times = (last - first + 1) // period
        if times >= LOOP_ROUNDS and _is_stuck(scene, steps[first : last + 1], period):
            calls = [call for each in steps[first : first + period] for call in _calls(each, at)]
            others = f", in turn with {', '.join(map(call_name, calls[1:4]))}" if calls[1:] else ""
            reason = f"{times:,} times in a row{others}"
            price = total_price(price_of(scene.view, each) for each in steps[first + period : last + 1])
            found = Finding(calls[0].line, calls[0].time, call_name(calls[0]), reason, known=step.line)
            yield found._replace(price=price, until=step.line)
            return


def _calls(step: Step, at: int) -> list[Call]:
    return [frame for frame in step.frames if isinstance(frame, Call) and 0 < frame.call_line <= at]


def _asked(step: Step, at: int) -> list[tuple[str, int]]:
    return [(call.name, call.signature) for call in _calls(step, at)]


def _is_stuck(scene: Scene, steps: list[Step], period: int) -> bool:
    at = scene.view.at
    calls = [call for step in steps[:period] for call in _calls(step, at)]
    if any(waits(call) and not call.failure for call in calls):
        return False
    if len(steps) // period >= LOOP_ROUNDS_WHATEVER_THE_RESULTS:
        return True
    if any(call.name == "Bash" and waits(call) for call in calls):  # it fails until the thing is ready
        return False
    outcomes = [[_outcome(scene, call) for call in _calls(step, at)] for step in steps]
    alike = 0
    for earlier, later in zip(outcomes, outcomes[period:], strict=False):
        alike = alike + 1 if earlier == later else 0
        if alike >= (LOOP_ROUNDS - 1) * period:
            return True
    return False


def waits(call: Call) -> bool:
    return call.name in _WAITING_TOOLS or (call.name == "Bash" and bool(_WAITING_COMMAND.search(call.label)))


def _outcome(scene: Scene, call: Call) -> str | bool:
    """A result to compare. Failures are alike."""
    if not scene.view.has(call.result_line):
        return False
    return bool(call.failure) or result_of(scene, call)


def result_of(scene: Scene, call: Call) -> str:
    """Without the remark that the engine adds to a repeated call."""
    return scene.bodies.result(call.result_line).text.partition("<system")[0].strip()
