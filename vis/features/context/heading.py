"""What stands above a context: which moment it is, how large, and what it is made of."""

from textwrap import wrap

from transcript.context.model_context import ModelContext
from transcript.values import as_int
from vis.features.context.bar import bands, bar, largest_tools, legend
from vis.features.context.shares import ContextTarget, shares
from vis.render import figures
from vis.render.row import BRANCH, NAME, WARN, Row, Span, muted
from vis.session.scene import Scene

_SIZES_WIDTH = 32
_LABEL_WIDTH = 7


class Gauge:
    """The size of one context, estimated and measured."""

    def __init__(self, context: ModelContext, measured: int | None, tools: list[str] | None = None) -> None:
        found = shares(context)
        self.tools = tools or largest_tools(found)
        self.bands = bands(found, self.tools)
        self.estimated = sum(band.tokens for band in self.bands)
        self.measured = measured

    def row(self, width: int, scale: int, label: str = "", source: str = "measured") -> Row:
        named = f"{label:<{_LABEL_WIDTH}}" if label else ""
        sizes: list[Span] = [f"{figures.tokens(self.estimated):>4} estimated"]
        sizes += [(f"{figures.tokens(self.measured):>4} {source}", "bold")] if self.measured else []
        return Row([named, *bar(self.bands, max(width - _SIZES_WIDTH - len(named), 0), scale)], sizes)


class ContextHeading:
    def __init__(self, scene: Scene, target: ContextTarget, context: ModelContext) -> None:
        self._title = Row(
            [*_moment_spans(scene, target), *_branch_spans(scene, target)],
            [muted(figures.count(len(context.messages), "message"))],
        )
        self._approximate = context.approximate
        usage = scene.view.step_usage(target.step) if target.step else None
        measured = (usage and usage.input) if target.step else scene.tree.context_tokens.at(target.view.at)
        self._gauge = Gauge(context, measured or None)
        self._source = "measured" if target.step else "recorded"
        self.total = self._gauge.estimated

    def rows(self, width: int) -> list[Row]:
        gauge = self._gauge
        bar_row = gauge.row(width, self.total, source=self._source)
        return [self._title, bar_row, *legend(gauge.bands, width), *_doubts(self._approximate, width)]


class CompactionHeading:
    def __init__(
        self, scene: Scene, target: ContextTarget, before: ModelContext, after: ModelContext
    ) -> None:
        record = scene.bodies.record(target.compaction_line)
        self._title = Row(
            [("Compaction", "bold"), *_position_spans(scene, target), *_branch_spans(scene, target)],
            [muted(f"{len(before.messages):,} → {figures.count(len(after.messages), 'message')}")],
        )
        self._approximate = after.approximate
        self._before = Gauge(before, as_int(record.get("tokensBefore")))
        self._after = Gauge(after, as_int(record.get("tokensAfter")), self._before.tools)
        self.total = max(self._before.estimated, self._after.estimated)

    def rows(self, width: int) -> list[Row]:
        """The legend has the sizes from before, and those of what is new."""
        known = {band.name for band in self._before.bands}
        shown = [*self._before.bands, *(band for band in self._after.bands if band.name not in known)]
        return [
            self._title,
            self._before.row(width, self.total, "before", "recorded"),
            self._after.row(width, self.total, "after", "recorded"),
            *legend(shown, width),
            *_doubts(self._approximate, width),
        ]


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
    """A line that the scene's branch shares with earlier ones is named after the scene's."""
    branch = scene.view.branch if target.view.at in scene.view.chain else target.view.branch
    return (
        [muted(" · "), (branch.name, BRANCH)]
        if len(scene.view.branches) > 1 or scene.view.between_turns
        else []
    )


def _doubts(reasons: list[str], width: int) -> list[Row]:
    text = f"≈ approximate: {'; '.join(reasons)}" if reasons else ""
    return [Row([(line, WARN)]) for line in wrap(text, max(width, _SIZES_WIDTH), subsequent_indent="  ")]
