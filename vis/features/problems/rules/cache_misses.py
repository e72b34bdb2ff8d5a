"""The rule for input that had been cached, and was paid for again."""

from transcript.history.nodes import Spend
from transcript.history.prompt_cache import (
    outlasts_cache,
    prefix_may_have_changed,
    reports_cache,
    still_missing,
    stopped_hitting,
    tokens_lost,
)
from transcript.history.view import View
from transcript.usage import Usage
from vis.features.problems.model import Finding, Findings
from vis.features.problems.prices import Price
from vis.session.scene import Scene


class CacheMisses:
    """Finds cache misses. The cost of one includes the requests after it, until the cache works again."""

    def __init__(self) -> None:
        self._seen = 0
        self._earlier: Spend | None = None
        self._found: list[Finding] = []
        self._goes_on = False

    def check(self, scene: Scene, view: View) -> Findings:
        for spend in view.tree.ledger.between(self._seen, view.at):
            if spend.step:
                self._goes_on = self._earlier is not None and self._read(scene, self._earlier, spend)
                self._earlier = spend
        self._seen = view.at
        yield from self._found

    def _read(self, scene: Scene, earlier: Spend, spend: Spend) -> bool:
        before, now = earlier.usage, spend.usage
        if self._goes_on and still_missing(before, now):
            miss = self._found[-1]
            lost = miss.price.usage.input_other + tokens_lost(before, now)
            self._found[-1] = miss._replace(price=Price(Usage(lost)))
            return True
        if not stopped_hitting(before, now) or not spend.step or _is_expected(scene, earlier, spend):
            return False
        reason = f"{now.cache_read:,} of {now.input:,} input tokens cached, after {before.cache_read:,}"
        price = Price(Usage(tokens_lost(before, now)))
        self._found.append(
            Finding(spend.step.line, spend.step.time, reason=reason, known=spend.line, price=price)
        )
        return True


def _is_expected(scene: Scene, earlier: Spend, spend: Spend) -> bool:
    pause = spend.step.time - earlier.step.time if spend.step and earlier.step else 0
    if earlier.alias != spend.alias or outlasts_cache(pause) or not reports_cache(scene.bodies, spend):
        return True
    return prefix_may_have_changed(scene.tree, earlier.line, spend.line)
