"""Finds where the provider's prompt cache stopped hitting, and the changes that may be the cause."""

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


class CacheDrop(NamedTuple):
    step: Step
    earlier: Step
    steps: int
    """How many steps in a row missed the cache."""
    tokens: int
    """The input that they had sent before, and did not get from the cache."""
    lasts: bool
    """Whether no later step hit the cache."""


def tokens_lost(before: Usage, now: Usage) -> int:
    """Return how much of the input that two requests could share did not come from the cache."""
    return max(min(now.reported_input, before.input) - now.cache_read, 0)


def stopped_hitting(before: Usage, now: Usage) -> bool:
    """Whether at least `CACHE_LEAST_LOSS` tokens that were in the cache had to be sent again."""
    if before.cache_read + before.cache_creation - now.cache_read < CACHE_LEAST_LOSS:
        return False
    return now.reported_input - now.cache_read >= CACHE_LEAST_LOSS


def still_missing(before: Usage, now: Usage) -> bool:
    """Whether a request after a miss also missed, with no more cached input than the one before."""
    return now.cache_read <= before.cache_read and tokens_lost(before, now) >= CACHE_LEAST_LOSS


def outlasts_cache(pause_ms: int) -> bool:
    return pause_ms >= CACHE_LIFETIME_MIN * 60_000


def reports_cache(bodies: Bodies, spend: Spend) -> bool:
    """Whether the provider counted cached tokens. One that does not would otherwise seem to miss."""
    return "inputCacheRead" in as_dict(bodies.record(spend.line).get("usage"))


def prefix_may_have_changed(tree: Tree, after: int, last: int) -> bool:
    return tree.latest_line(last, *_CHANGES_OF_PREFIX) > after


def cache_drops(steps: Sequence[Step], usages: Sequence[Usage]) -> Iterator[CacheDrop]:
    if any(usage.estimated_input for usage in usages):  # an estimate tells nothing of the cache
        reported = [index for index, usage in enumerate(usages) if not usage.estimated_input]
        steps, usages = [steps[index] for index in reported], [usages[index] for index in reported]
    stop = 1
    for first in [index for index, each in enumerate(usages) if each.new_input >= CACHE_LEAST_LOSS]:
        if first < stop or not stopped_hitting(usages[first - 1], usages[first]):
            continue
        stop = first + 1
        while stop < len(usages) and still_missing(usages[stop - 1], usages[stop]):
            stop += 1
        tokens = sum(map(tokens_lost, usages[first - 1 : stop], usages[first:stop]))
        lasts = stop == len(usages) and not usages[-1].cache_read
        yield CacheDrop(steps[first], steps[first - 1], stop - first, tokens, lasts)


def changes_before(tree: Tree, drop: CacheDrop) -> list[str]:
    """Return the changes to the request between the last hit and the miss."""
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


def pause_before(drop: CacheDrop) -> int:
    """Return the time since the previous request if a cache usually expires in that time, or else 0."""
    pause = drop.step.time - drop.earlier.time if drop.earlier.time else 0
    return pause if outlasts_cache(pause) else 0
