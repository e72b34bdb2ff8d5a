"""Where the provider's cache stopped hitting, and what came just before."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from transcript.history.bodies import Bodies
from transcript.history.nodes import Marker, Spend, Step
from transcript.history.tree import Tree
from transcript.usage import Usage
from transcript.values import as_dict

CACHE_LIFETIME_MIN = 5
CACHE_LEAST_LOSS = 4096
_CHANGES_OF_TOOLS = (
    "llm.tools_snapshot",
    "tool_select.tools_changed",
    "tools.reset_active_tools",
    "tools.set_active_tools",
    "tools.settled",
)
_MICRO_COMPACTION = "micro_compaction.apply"
_CHANGES_OF_PREFIX = (
    "agent.switched",
    "config.update",
    "context.apply_compaction",
    "context.clear",
    "context.undo",
    "forked",
    "profile.bind",
    _MICRO_COMPACTION,
    *_CHANGES_OF_TOOLS,
)
_CUTS = {"compaction": "a compaction", "clear": "a clear", "undo": "an undo", "fork": "the fork"}


class Drop(NamedTuple):
    step: Step
    earlier: Step
    steps: int
    """How many missed in a row."""
    tokens: int
    """The input that they had sent before, and did not get from the cache."""
    lasts: bool
    """No later step hit."""


def tokens_lost(before: Usage, now: Usage) -> int:
    """How much of what two requests could have shared did not come from the cache."""
    return max(min(now.reported_input, before.input) - now.cache_read, 0)


def stopped_hitting(before: Usage, now: Usage) -> bool:
    """Whether much that had been in the cache was sent anew, whatever share of the request that is."""
    if before.cache_read + before.cache_creation - now.cache_read < CACHE_LEAST_LOSS:
        return False
    return now.reported_input - now.cache_read >= CACHE_LEAST_LOSS


def still_missing(before: Usage, now: Usage) -> bool:
    """After a miss, whether the cache has taken in nothing since."""
    return now.cache_read <= before.cache_read and tokens_lost(before, now) >= CACHE_LEAST_LOSS


def outlasts_cache(pause_ms: int) -> bool:
    return pause_ms >= CACHE_LIFETIME_MIN * 60_000


def reports_cache(bodies: Bodies, spend: Spend) -> bool:
    """Whether the provider counted cached tokens. One that does not would otherwise seem to miss."""
    return "inputCacheRead" in as_dict(bodies.record(spend.line).get("usage"))


def prefix_may_have_changed(tree: Tree, after: int, last: int) -> bool:
    return tree.latest_line(last, *_CHANGES_OF_PREFIX) > after


def cache_drops(steps: Sequence[Step], usages: Sequence[Usage]) -> Iterator[Drop]:
    if any(usage.estimated_input for usage in usages):  # an estimate tells nothing of the cache
        reported = [index for index, usage in enumerate(usages) if not usage.estimated_input]
        steps, usages = [steps[index] for index in reported], [usages[index] for index in reported]
    stop = 1
    for first in [index for index, each in enumerate(usages) if each[0] + each[3] >= CACHE_LEAST_LOSS]:
        if first < stop or not stopped_hitting(usages[first - 1], usages[first]):
            continue
        stop = first + 1
        while stop < len(usages) and still_missing(usages[stop - 1], usages[stop]):
            stop += 1
        tokens = sum(map(tokens_lost, usages[first - 1 : stop], usages[first:stop]))
        lasts = stop == len(usages) and not usages[-1].cache_read
        yield Drop(steps[first], steps[first - 1], stop - first, tokens, lasts)


def changes_before(tree: Tree, drop: Drop) -> list[str]:
    """What changed the request between the last hit and the miss."""
    after, last = drop.earlier.line, drop.step.spend.line if drop.step.spend else drop.step.line
    markers = (item.name for item in tree.items.between(after, last) if isinstance(item, Marker))
    changes = [_CUTS[name] for name in dict.fromkeys(markers) if name in _CUTS]
    old, new = tree.settings.at(after), tree.settings.at(last)
    first_frame = drop.earlier.frames[0].line if drop.earlier.frames else after
    models = {step.spend.model for step in (drop.earlier, drop.step) if step.spend}
    changed = {
        "a change of model": old.model != new.model or len(models) > 1,
        "a change of thinking effort": old.thinking_effort != new.thinking_effort,
        "a new system prompt": old.system_prompt_line != new.system_prompt_line,
        "a change of tools": tree.latest_line(last, *_CHANGES_OF_TOOLS) > first_frame,
        "a micro-compaction": tree.latest_line(last, _MICRO_COMPACTION) > after,
    }
    return changes + [name for name, happened in changed.items() if happened]


def pause_before(drop: Drop) -> int:
    """The time since the request before, if caches do not usually last that long."""
    pause = drop.step.time - drop.earlier.time if drop.earlier.time else 0
    return pause if outlasts_cache(pause) else 0
