"""Rules about compactions that were paid for and gained little or nothing."""

from bisect import bisect_left

from transcript.history.view import View
from transcript.values import as_int, as_text
from transcript.wire.messages import error_text
from vis.features.problems.model import Finding, Findings
from vis.features.problems.prices import Price
from vis.render import figures
from vis.session.scene import Scene
from vis.session.spending.costs import usage_between

THRASH_COMPACTIONS = 3
THRASH_FREED_PERCENT = 25
THRASH_STEPS_BETWEEN = 3

APPLIED = "context.apply_compaction"
_BEGUN = "full_compaction.begin"


def failed_compaction(scene: Scene, line: int) -> Findings:
    if reason := error_text(scene.bodies.record(line).get("error")):
        yield Finding(line, 0, reason=reason, price=compaction_price(scene, line))


def cancelled_compaction(scene: Scene, line: int) -> Findings:
    if not error_text(scene.bodies.record(line).get("error")):
        reason = "it was automatic, and freed nothing" if _is_automatic(scene, line) else "it freed nothing"
        yield Finding(line, 0, reason=reason, price=compaction_price(scene, line))


def thrash(scene: Scene, line: int) -> Findings:
    """The compaction that completes a run reports the whole run, and each later one only itself."""
    lines = scene.tree.lines_of[APPLIED]
    last = bisect_left(lines, line)
    run: list[tuple[int, str]] = []
    for index in range(last, max(last - THRASH_COMPACTIONS - 1, -1), -1):
        if not (reason := _why_futile(scene, lines[index], lines[index - 1] if index else 0)):
            break
        run.insert(0, (lines[index], reason))
    if len(run) >= THRASH_COMPACTIONS:
        for each, reason in run if len(run) == THRASH_COMPACTIONS else run[-1:]:
            yield Finding(each, 0, reason=reason, known=line, price=compaction_price(scene, each))


def compaction_price(scene: Scene, line: int) -> Price:
    """Of the compaction that ended on this line."""
    if not (since := scene.tree.compacting_since.at(line - 1)):
        return Price()
    usage = usage_between(scene.view, scene.tree.latest_line(line, _BEGUN), line)
    return Price(usage, max(scene.bodies.time_at(line) - since, 0))


def _why_futile(scene: Scene, line: int, earlier: int) -> str:
    if not _is_automatic(scene, line):
        return ""
    record = scene.bodies.record(line)
    before, after = as_int(record.get("tokensBefore")), as_int(record.get("tokensAfter"))
    steps = _steps_between(scene.view, earlier, line)
    freed = max(before - after, 0) / before if before and after else None
    is_soon = earlier and steps <= THRASH_STEPS_BETWEEN
    if not is_soon and (freed is None or freed * 100 >= THRASH_FREED_PERCENT):
        return ""
    # Worded alike whichever made it futile, so that a run is one entry.
    gain = "" if freed is None else f"freed {figures.share(freed)} of {before:,} tokens; "
    return f"{gain}steps between compactions: {steps:,}"


def _steps_between(view: View, after: int, last: int) -> int:
    return len({spend.step for spend in view.tree.ledger.between(after, last) if spend.step})


def _is_automatic(scene: Scene, line: int) -> bool:
    return as_text(scene.bodies.record(scene.tree.latest_line(line, _BEGUN)).get("source")) == "auto"
