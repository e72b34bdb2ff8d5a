"""The parts of the Timeline, in the order in which the keys go through them and `stats` prints them."""

from collections.abc import Callable

from vis.features.timeline import events, tables
from vis.features.timeline.line import Line
from vis.features.timeline.overview import Overview

WATERFALL = "waterfall"
TABLES: dict[str, tuple[Callable[[Overview], list[Line]], ...]] = {
    "agents": (tables.by_agent,),
    "models": (tables.by_model, events.setting_changes),
    "tools": (tables.by_tool,),
    "steps": (tables.slowest_steps, tables.costliest_steps, tables.longest_gaps),
    "cache": (events.cache_misses, events.context_cuts),
}
PARTS = (WATERFALL, *TABLES)
