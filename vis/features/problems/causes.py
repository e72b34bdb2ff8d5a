"""Keeps one warning for each cause: a problem that follows from another is dropped or becomes a note."""

from bisect import bisect_right
from collections import defaultdict

from transcript.history.outcomes.recovery import Recovery
from transcript.history.runs import asking_line
from vis.features.problems.model import Problem
from vis.features.problems.rules.no_progress import REREADING
from vis.session.scene import Scene

ADDS_UP_TIMES = 5
"""Repeated small costs are a warning once their sum is this many times the warning threshold."""

_JUDGED_BY_PRICE = ("cache_miss", "compaction_cancelled")
_ENDS_OF_A_RUN = ("turn_failed", "turn_blocked", "turn_interrupted", "turn_cancelled")


def one_for_each_cause(scene: Scene, problems: list[Problem]) -> list[Problem]:
    runs = {(run.agent_id, run.line) for each in problems if (run := each.finding.run)}
    failed = {(each.agent_id, each.line) for each in problems if each.code == "compaction_failed"}
    stopped = {(each.agent_id, each.line) for each in problems if each.code == "turn_stopped"}
    claimed = {(each.agent_id, each.line) for each in problems if each.code == "claim_contradicted"}
    loops, weights = _widest_loops(problems), defaultdict[object, float](float)
    for each in problems:
        if each.code in _JUDGED_BY_PRICE:
            weights[each.kind] += each.finding.price.weight
    kept = []
    for each in problems:
        problem, code = each, each.code
        if code in _ENDS_OF_A_RUN and runs and _run_of(scene, each) in runs:
            continue
        if code == "compaction_cancelled" and (each.agent_id, each.line) in failed:
            continue
        if code == "loop":
            if _loop_at(loops, each) is not each:
                continue
            if _ended_its_turn(scene, each, stopped):
                problem = each.relieved(Recovery(0, "Kimi Code stopped the turn for it"))
        elif code in ("tool_error", "hidden_failure") and (each.agent_id, each.line) in claimed:
            problem = each.relieved(Recovery(0, "see the claim that it contradicts"))
        elif (code == "compaction_thrash" and (loop := _loop_at(loops, each)) and _rereads(loop, each)) or (
            code in ("tool_error", "hidden_failure")
            and (loop := _loop_at(loops, each))
            and _is_part_of(scene, each, loop)
        ):
            problem = each.relieved(Recovery(0, "part of a loop"))
        elif (
            code in _JUDGED_BY_PRICE and each.finding.price.weight < 1 and weights[each.kind] < ADDS_UP_TIMES
        ):
            problem = each.relieved(Recovery(0, "it cost little"))
        kept.append(problem)
    return kept


def _run_of(scene: Scene, problem: Problem) -> tuple[str, int] | None:
    owner = scene.session.parent(problem.agent_id)
    parent, child = scene.peer(owner.id) if owner else None, scene.peer(problem.agent_id)
    if parent is None or child is None:
        return None
    return child.agent_id, asking_line(parent.runs.get(child.agent_id, []), child.tree, problem.line)


def _widest_loops(problems: list[Problem]) -> dict[str, list[Problem]]:
    """Each agent's loops in order. Where loops overlap, only the longest is kept."""
    loops: dict[str, list[Problem]] = {}
    for loop in sorted(
        (each for each in problems if each.code == "loop"), key=lambda each: (each.line, each.message)
    ):
        own = loops.setdefault(loop.agent_id, [])
        if not own or own[-1].finding.until < loop.line:
            own.append(loop)
        elif loop.finding.until - loop.line > own[-1].finding.until - own[-1].line:
            own[-1] = loop
    return loops


def _loop_at(loops: dict[str, list[Problem]], problem: Problem) -> Problem | None:
    """The last loop that began at or before the problem."""
    own = loops.get(problem.agent_id, [])
    index = bisect_right(own, problem.line, key=lambda each: each.line)
    return own[index - 1] if index else None


def _rereads(loop: Problem, compaction: Problem) -> bool:
    return loop.finding.subject == REREADING and compaction.line <= loop.finding.until


def _is_part_of(scene: Scene, failure: Problem, loop: Problem) -> bool:
    owner, subject = scene.peer(failure.agent_id), failure.finding.subject
    step = owner.tree.step_at(failure.line) if owner else None
    is_named = subject == loop.finding.subject or subject in loop.finding.reason
    return step is not None and step.line <= loop.finding.until and is_named


def _ended_its_turn(scene: Scene, loop: Problem, stopped: set[tuple[str, int]]) -> bool:
    owner = scene.peer(loop.agent_id)
    turn = owner.tree.turn_at(loop.line) if owner and stopped else None
    return bool(
        turn
        and turn.ending
        and (loop.agent_id, turn.ending.line) in stopped
        and loop.finding.until < turn.ending.line
    )
