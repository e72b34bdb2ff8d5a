"""The heading of a context: its position, its size and what fills it."""

from collections.abc import Sequence
from textwrap import wrap
from typing import NamedTuple

from transcript.context.compaction_records import CompactionSizes
from transcript.context.model_context import ModelContext
from vis.features.context.bar import bands, bar, largest_tools, legend
from vis.features.context.shares import ContextTarget, shares
from vis.render import figures
from vis.render.row import BRANCH, NAME, WARN, Row, Span, muted
from vis.session.scene import Scene

_SIZES_WIDTH = 32
_LABEL_WIDTH = 7
_PLAIN_WIDTH = 76
_ROUNDING = 0.005


class Gauge:
    """The size of one context: the sum of its parts, and the total that the journal has."""

    def __init__(self, context: ModelContext, measured: int | None, tools: list[str] | None = None) -> None:
        found = shares(context)
        self.tools = tools or largest_tools(found)
        self.bands = bands(found, self.tools)
        self.estimated = sum(band.tokens for band in self.bands)
        self.measured = measured

    def row(self, width: int, scale: int, label: str, source: str) -> Row:
        named = f"{label:<{_LABEL_WIDTH}}" if label else ""
        agrees = self.measured and abs(self.estimated - self.measured) <= self.measured * _ROUNDING
        sizes: list[Span] = [] if agrees else [f"{figures.tokens(self.estimated):>4} estimated"]
        sizes += [(f"{figures.tokens(self.measured):>4} {source}", "bold")] if self.measured else []
        return Row([named, *bar(self.bands, max(width - _SIZES_WIDTH - len(named), 0), scale)], sizes)


class ContextHeading(NamedTuple):
    title: Row
    gauges: dict[str, Gauge]
    """The bars by label. The legend lists the first bar's bands, then the new bands of later bars."""
    source: str
    approximate: list[str]
    total: int

    def rows(self, width: int) -> list[Row]:
        first, *later = (gauge.bands for gauge in self.gauges.values())
        known = {band.name for band in first}
        shown = [*first, *(band for each in later for band in each if band.name not in known)]
        bars = (gauge.row(width, self.total, label, self.source) for label, gauge in self.gauges.items())
        return [self.title, *bars, *legend(shown, width), *approximation_rows(self.approximate, width)]


def context_heading(scene: Scene, target: ContextTarget, context: ModelContext) -> ContextHeading:
    size = muted(figures.count(len(context.messages), "message"))
    title = Row([*_moment_spans(scene, target), *_branch_spans(scene, target)], [size])
    usage = scene.view.step_usage(target.step) if target.step else None
    measured = (usage and usage.input) if target.step else scene.tree.context_tokens.at(target.view.at)
    gauge, source = Gauge(context, measured or None), "measured" if target.step else "recorded"
    return ContextHeading(title, {"": gauge}, source, context.approximate, gauge.estimated)


def compaction_heading(
    scene: Scene, target: ContextTarget, before: ModelContext, after: ModelContext
) -> ContextHeading:
    recorded = CompactionSizes.of(scene.bodies.record(target.compaction_line))
    size = muted(f"{len(before.messages):,} → {figures.count(len(after.messages), 'message')}")
    spans = [("Compaction", "bold"), *_position_spans(scene, target), *_branch_spans(scene, target)]
    old = Gauge(before, recorded.tokens_before)
    new = Gauge(after, recorded.tokens_after, old.tools)
    gauges, total = {"before": old, "after": new}, max(old.estimated, new.estimated)
    return ContextHeading(Row(spans, [size]), gauges, "recorded", after.approximate, total)


def _moment_spans(scene: Scene, target: ContextTarget) -> list[Span]:
    if step := target.step:
        name = scene.view.step_name(step)
        return [("What the model saw at ", "bold"), (name, f"bold {NAME}"), muted(", before its reply")]
    if scene.is_present and target.view is scene.view:
        return [("What the model sees now", "bold")]
    return [("The context", "bold"), *_position_spans(scene, target)]


def _position_spans(scene: Scene, target: ContextTarget) -> list[Span]:
    view = target.view
    spans: list[Span] = [f" at line {view.at}"]
    if turn := view.last_turn:
        when = "in" if view.turn_state(turn) == "running" else "after"
        spans += [f", {when} ", (scene.view.name(turn), NAME)]
    return spans


def _branch_spans(scene: Scene, target: ContextTarget) -> list[Span]:
    """The branch's name. A line that several branches share gets the name of the scene's branch."""
    branch = scene.view.branch if target.view.at in scene.view.chain else target.view.branch
    has_others = len(scene.view.branches) > 1 or scene.view.between_turns
    return [muted(" · "), (branch.name, BRANCH)] if has_others else []


def approximation_rows(reasons: Sequence[str], width: int = _PLAIN_WIDTH) -> list[Row]:
    """Say what the journal lacks of what the model was sent."""
    text = f"≈ approximate: {'; '.join(reasons)}" if reasons else ""
    return [Row([(line, WARN)]) for line in wrap(text, max(width, _SIZES_WIDTH), subsequent_indent="  ")]
