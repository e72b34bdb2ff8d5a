"""The rule for steps that repeat in a row. An agent that waits or makes progress is not in a loop."""

import re
from bisect import bisect_left

from transcript.history.nodes import Call, Step
from transcript.history.outline import call_name
from transcript.shell import reads
from transcript.values import as_text
from transcript.wire.messages import media_of
from vis.features.problems.model import Finding, Findings, without_numbers
from vis.features.problems.prices import price_of, total_price
from vis.session.scene import Scene

LOOP_ROUNDS = 4
"""The rounds that make a loop, if each has the same results or fails."""
LOOP_ROUNDS_IN_DOUBT = 20
"""The rounds that make a loop, if results change little or a wait never succeeds."""
LONGEST_ROUND = 3
"""The most steps in one round."""

BOOKKEEPING_TOOLS = ("GetGoal", "SetGoalBudget", "TodoList", "UpdateGoal")
ENGINE_ORIGIN = "system_trigger"
"""The origin of the turns that a goal or a stop hook starts."""

_WAITING_TOOLS = ("TaskOutput", "TaskList", "WaitFor")

_DURATION = re.compile(r"\b\d+(?:\.\d+)? ?(?:ms|s|seconds)\b")

_Outcomes = tuple[str | bool, ...]


def loop(scene: Scene, step: Step) -> Findings:
    """Find a loop that ends at this step. Starting only from the last step reports each loop once."""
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
        if times >= LOOP_ROUNDS and (how := _how_stuck(scene, steps[first : last + 1], period)) is not None:
            calls = [call for each in steps[first : first + period] for call in _calls(each, at)]
            others = f", in turn with {', '.join(map(call_name, calls[1:4]))}" if calls[1:] else ""
            reason = f"{times:,} times in a row{others}{how}"
            price = total_price(price_of(scene.view, each) for each in steps[first + period : last + 1])
            found = Finding(calls[0].line, calls[0].time, call_name(calls[0]), reason, known=step.line)
            yield found._replace(price=price, until=step.line)
            return


def _calls(step: Step, at: int) -> list[Call]:
    return [frame for frame in step.frames if isinstance(frame, Call) and 0 < frame.call_line <= at]


def _asked(step: Step, at: int) -> list[tuple[str, int]]:
    return [(call.name, call.signature) for call in _calls(step, at)]


def _how_stuck(scene: Scene, steps: list[Step], period: int) -> str | None:
    """The end of the loop's message, often empty. None if these rounds wait or make progress."""
    calls = [call for step in steps[:period] for call in _calls(step, scene.view.at)]
    if any(waits(call) and not call.failure for call in calls):
        return None
    is_long = len(steps) // period >= LOOP_ROUNDS_IN_DOUBT
    if not is_long and any(call.name == "Bash" and waits(call) for call in calls):
        return None  # it fails until the thing is ready
    outcomes: list[_Outcomes] = []
    alike = 0
    for step in steps:
        outcomes.append(tuple(_outcome(scene, call) for call in _calls(step, scene.view.at)))
        alike = alike + 1 if len(outcomes) > period and outcomes[-1] == outcomes[-1 - period] else 0
        if alike >= (LOOP_ROUNDS - 1) * period:
            return ""
    if is_long and _change_little(outcomes[-LOOP_ROUNDS_IN_DOUBT * period :], period):
        return ", with little change in the results"
    return None


def _change_little(outcomes: list[_Outcomes], period: int) -> bool:
    """Whether at most half of the rounds are distinct, when numbers are ignored."""
    rounds = [
        tuple(without_numbers(str(each)) for step in outcomes[start : start + period] for each in step)
        for start in range(0, len(outcomes), period)
    ]
    return 2 * len(set(rounds)) <= len(rounds)


def waits(call: Call) -> bool:
    return call.name in _WAITING_TOOLS or (call.name == "Bash" and reads.waits(call.label))


def _outcome(scene: Scene, call: Call) -> str | bool:
    """A call's result, for comparing. All failures are equal."""
    if not scene.view.has(call.result_line):
        return False
    return bool(call.failure) or result_of(scene, call)


def result_of(scene: Scene, call: Call) -> str:
    """A result's text, without Kimi Code's remark on a repeated call and without a command's timings."""
    result = scene.bodies.result(call.result_line)
    text = result.text.partition("<system")[0].strip()
    urls = "".join(as_text(media.get("url")) for _, media in media_of(result.stored))
    return untimed(text) if call.name == "Bash" else text + urls


def untimed(text: str) -> str:
    return _DURATION.sub("", text)
