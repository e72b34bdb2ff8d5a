"""Rules for long work that gets nowhere: reading the same after each compaction, and edits with no effect."""

from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from transcript.context.progress import COMPACTION
from transcript.history.nodes import WRITING_TOOLS, Call, Step, Turn, calls_of
from transcript.history.outline import call_name
from transcript.history.view import View
from transcript.shell.outcomes import check_result
from transcript.shell.parse import parse
from transcript.shell.reads import only_looks
from vis.features.problems.model import Finding, Findings
from vis.features.problems.prices import price_of, total_price
from vis.features.problems.rules.loops import result_of
from vis.session.scene import Scene

REREADINGS = 3
"""Compactions in a row after which the agent mostly read what it had read before, and edited nothing."""
EDITS_WITHOUT_EFFECT = 12
REREADING = "reading again after each compaction"

_READING_TOOLS = ("Read", "Grep", "Glob", "FetchURL")


def rereading(scene: Scene, turn: Turn) -> Findings:
    lines = scene.tree.lines_between(COMPACTION, turn.line, scene.view.last_working_line(turn))
    if len(lines) < REREADINGS:
        return
    ranges: list[list[Call]] = [[]]
    for call in scene.view.calls(turn):
        while len(ranges) <= len(lines) and lines[len(ranges) - 1] < call.line:
            ranges.append([])
        ranges[-1].append(call)
    run: list[list[Call]] = []
    read: set[tuple[str, int]] = set()
    for calls in [*ranges, []]:
        reads = {(call.name, call.signature) for call in calls if _is_reading(call)}
        if 2 * len(reads & read) > len(reads) and not any(call.name in WRITING_TOOLS for call in calls):
            run.append(calls)
        else:
            if len(run) >= REREADINGS:
                steps = list(dict.fromkeys(call.step for each in run for call in each))
                reason = f"{len(run):,} times in a row, with no edit"
                yield _loop(scene.view, run[0][0], steps, REREADING, reason)
            run = []
        read |= reads


def _is_reading(call: Call) -> bool:
    return call.name in _READING_TOOLS or (call.name == "Bash" and only_looks(call.label))


@dataclass(slots=True)
class _Runs:
    """The runs of one command that each followed an edit."""

    edits_seen: int = -1
    calls: list[Call] = field(default_factory=list)


class EditsWithoutEffect:
    """One command prints the same after each of many edits. A check that keeps passing is fine."""

    def __init__(self) -> None:
        self._outputs: dict[Call, int] = {}

    def check(self, scene: Scene, turn: Turn) -> Findings:
        if len(turn.steps) < EDITS_WITHOUT_EFFECT:
            return
        edits, by_command = 0, dict[int, _Runs]()
        for call in calls_of([turn]):
            if not scene.view.has(call.result_line):
                continue
            if call.name in WRITING_TOOLS and not call.failure:
                edits += 1
            elif (
                call.name == "Bash"
                and (runs := by_command.setdefault(call.signature, _Runs())).edits_seen < edits
            ):
                runs.edits_seen = edits
                runs.calls.append(call)
        for runs in by_command.values():
            if len(runs.calls) > EDITS_WITHOUT_EFFECT:
                yield from self._unchanged(scene, runs.calls)

    def _unchanged(self, scene: Scene, calls: list[Call]) -> Findings:
        script = parse(calls[0].label)
        for _, group in groupby(calls, lambda call: self._output(scene, call)):
            same = list(group)
            if len(same) <= EDITS_WITHOUT_EFFECT or only_looks(calls[0].label):
                continue
            text, failure = result_of(scene, same[0]), same[0].failure
            check = check_result(script, failure.exit_code if failure else 0, partial(str, text))
            is_quiet = not text or text.startswith("Command executed successfully")
            if failure or not (is_quiet or (check and check.outcome != "failed")):
                first, last = same[0].step, same[-1].step
                steps = [step for step in first.turn.steps if first.line < step.line <= last.line] or [last]
                reason = f"{len(same) - 1:,} rounds of edits changed nothing in its output"
                yield _loop(scene.view, same[0], steps, call_name(same[0]), reason)

    def _output(self, scene: Scene, call: Call) -> int:
        if call not in self._outputs:
            self._outputs[call] = hash(result_of(scene, call))
        return self._outputs[call]


def _loop(view: View, first: Call, steps: list[Step], subject: str, reason: str) -> Finding:
    price, until = total_price(price_of(view, step) for step in steps), steps[-1].line
    return Finding(first.line, first.time, subject, reason, known=until, price=price, until=until)
