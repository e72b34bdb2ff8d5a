"""Rules about compactions that failed, were retried, never ended or freed little."""

from bisect import bisect_left

from transcript.context.compaction_records import (
    CompactionSizes,
    begin_line,
    begin_lines,
    cancel_error,
    cancel_line,
    end_line,
    is_automatic,
)
from transcript.context.progress import COMPACTION
from transcript.history.outcomes.recovery import Recovery
from transcript.history.view import View
from vis.features.problems.model import ONLY_NOW, Finding, Findings
from vis.features.problems.prices import Price
from vis.features.problems.rules.steps import PROMPT_RETRY_S, waited_for
from vis.render import figures
from vis.session.scene import Scene
from vis.session.spending.costs import usage_between

THRASH_COMPACTIONS = 3
THRASH_FREED_PERCENT = 25
THRASH_STEPS_BETWEEN = 3


def failed_compaction(scene: Scene, line: int) -> Findings:
    if reason := cancel_error(scene.bodies, line):
        yield Finding(line, 0, reason=reason, price=compaction_price(scene, line))


def cancelled_compaction(scene: Scene, line: int) -> Findings:
    if not cancel_error(scene.bodies, line):
        automatic = is_automatic(scene.view, scene.bodies, line)
        reason = "it was automatic, and freed nothing" if automatic else "it freed nothing"
        yield Finding(line, 0, reason=reason, price=compaction_price(scene, line))


def thrash(scene: Scene, line: int) -> Findings:
    """Useless compactions in a row. The one that reaches the limit reports all; later ones, themselves."""
    lines = scene.tree.lines_of[COMPACTION]
    last = bisect_left(lines, line)
    run: list[tuple[int, str]] = []
    for index in range(last, max(last - THRASH_COMPACTIONS - 1, -1), -1):
        if not (reason := _why_useless(scene, lines[index], lines[index - 1] if index else 0)):
            break
        run.insert(0, (lines[index], reason))
    if len(run) >= THRASH_COMPACTIONS:
        for each, reason in run if len(run) == THRASH_COMPACTIONS else run[-1:]:
            yield Finding(each, 0, reason=reason, known=line, price=compaction_price(scene, each))


def logged_compaction_failure(scene: Scene, view: View) -> Findings:
    """A failure that only the log explains: older releases cancel a compaction without recording why."""
    for begun in begin_lines(view) if view.surroundings.failures else ():
        cause = view.surroundings.failures.get(begun)
        if cause and (line := cancel_line(view, begun)) and not cancel_error(scene.bodies, line):
            yield Finding(line, cause.time, reason=cause.text, price=compaction_price(scene, line))


def retried_compaction(scene: Scene, view: View) -> Findings:
    for begun in begin_lines(view) if view.surroundings.retries else ():
        if retries := view.surroundings.retries.get(begun):
            ms, end = waited_for(retries, scene.bodies.time_at(begun)), end_line(view, begun)
            relief = Recovery(end, "it cost little") if end and ms < PROMPT_RETRY_S * 1000 else None
            price = Price(ms=ms // len(retries))
            for each in retries:
                yield Finding(begun, each.time, "compaction", each.reason, price=price, relief=relief)


def unfinished_compaction(scene: Scene, view: View) -> Findings:
    begun = begin_line(view, view.at)
    is_running = view.running and view.tree.compacting_since.at(view.at) is not None
    if begun and not end_line(view, begun - 1) and not is_running:
        yield Finding(begun, 0, known=ONLY_NOW)


def compaction_price(scene: Scene, line: int) -> Price:
    """The cost of the compaction that ended on this line."""
    if not (since := scene.tree.compacting_since.at(line - 1)):
        return Price()
    usage = usage_between(scene.view, begin_line(scene.view, line), line)
    return Price(usage, max(scene.bodies.time_at(line) - since, 0))


def _why_useless(scene: Scene, line: int, earlier: int) -> str:
    if not is_automatic(scene.view, scene.bodies, line):
        return ""
    before, after, _ = CompactionSizes.of(scene.bodies.record(line))
    steps = _steps_between(scene.view, earlier, line)
    freed = max(before - after, 0) / before if before and after else None
    is_soon = earlier and steps <= THRASH_STEPS_BETWEEN
    if not is_soon and (freed is None or freed * 100 >= THRASH_FREED_PERCENT):
        return ""
    # Both causes get the same words, so that the compactions are grouped as repeats.
    gain = "" if freed is None else f"freed {figures.share(freed)} of {before:,} tokens; "
    return f"{gain}steps between compactions: {steps:,}"


def _steps_between(view: View, after: int, last: int) -> int:
    return len({spend.step for spend in view.tree.ledger.between(after, last) if spend.step})
