"""The rule for a list of tools that keeps changing, so that the whole context is sent anew each time."""

from transcript.history.nodes import Spend
from transcript.history.prompt_cache import (
    CacheDrop,
    changes_before,
    pause_before,
    reports_cache,
    stopped_hitting,
    tokens_lost,
)
from transcript.history.view import View
from transcript.usage import Usage
from vis.features.problems.model import Finding, Findings
from vis.features.problems.prices import Price
from vis.session.scene import Scene

TOOL_CHANGES = 4
"""A few such misses are expected."""


class ToolChanges:
    def __init__(self) -> None:
        self._seen = 0
        self._earlier: Spend | None = None
        self._drops: list[CacheDrop] = []

    def check(self, scene: Scene, view: View) -> Findings:
        for spend in view.tree.ledger.between(self._seen, view.at):
            if not spend.step:
                continue
            earlier, self._earlier = self._earlier, spend
            if earlier and earlier.step and stopped_hitting(earlier.usage, spend.usage):
                drop = CacheDrop(spend.step, earlier.step, 1, tokens_lost(earlier.usage, spend.usage), False)
                is_only_cause = changes_before(view.tree, drop) == ["a change of tools"]
                if is_only_cause and not pause_before(drop) and reports_cache(scene.bodies, spend):
                    self._drops.append(drop)
        self._seen = view.at
        if len(self._drops) >= TOOL_CHANGES:
            first, last = self._drops[0].step, self._drops[-1].step
            reason = f"the list of tools changed {len(self._drops):,} times, up to {view.step_name(last)}"
            price = Price(Usage(sum(drop.tokens for drop in self._drops)))
            yield Finding(first.line, first.time, reason=reason, known=last.line, price=price)
