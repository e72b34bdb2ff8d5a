"""What comes before the messages in every request: the system prompt and the tools."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from transcript.context.estimates import tokens_of_texts, tool_tokens
from transcript.context.sent_tools import SNAPSHOT, settled_line, snapshot_line, tools_in, without_loader
from transcript.history.bodies import Bodies
from transcript.history.view import View
from transcript.values import Json, as_list, as_text

TOOLS_NOT_RECORDED = "only the names of the allowed tools are recorded"
_TOOL_LISTS = {"tools.set_active_tools": "names", "profile.bind": "activeToolNames"}


class SystemPrompt(NamedTuple):
    line: int
    text: str
    tokens: int


class Tool(NamedTuple):
    name: str
    declaration: Json
    tokens: int


class Tools(NamedTuple):
    line: int
    declared: tuple[Tool, ...]
    names_only: bool = False
    """True if the journal has only the names that the profile allows, not the tools that were sent."""
    on_demand: tuple[str, ...] = ()
    """The tools that were not sent, but that the model could load."""

    @property
    def tokens(self) -> int:
        return sum(tool.tokens for tool in self.declared)


def _newest_first(view: View, record_type: str) -> Iterator[int]:
    lines = view.tree.lines_of.get(record_type, [])
    return (lines[index] for index in reversed(range(bisect_right(lines, view.at))))


def last_request_line(view: View, bodies: Bodies) -> int:
    """Find a step's newest `llm.request`. Generation 4 writes none, and inherited ones are stale."""
    lines = _newest_first(view, "llm.request") if view.generation < 4 else iter(())
    return next((line for line in lines if bodies.record(line).get("kind") != "compaction"), 0)


def system_prompt(view: View, bodies: Bodies, request_line: int) -> SystemPrompt:
    """Return the active system prompt. A request records it only when it differs from the profile's."""
    line = view.tree.settings.at(view.at).system_prompt_line
    if request_line > line and as_text(bodies.record(request_line).get("systemPrompt")):
        line = request_line
    text = as_text(bodies.record(line).get("systemPrompt"))
    return SystemPrompt(line, text, tokens_of_texts((text,), view.generation))


def tools(view: View, bodies: Bodies, request_line: int) -> Tools:
    """The tools that the request had."""
    if settled := settled_line(view):
        available, line = tools_in(bodies, settled), snapshot_line(view, bodies)
        declared = _sized(tools_in(bodies, line) if line else without_loader(available), view)
        deferred = {as_text(each.get("name")) for each in available if each.get("deferred")}
        on_demand = sorted(deferred - {tool.name for tool in declared})
        return Tools(line or settled, declared, on_demand=tuple(on_demand))
    wanted = bodies.record(request_line).get("toolsHash")
    for line in _newest_first(view, SNAPSHOT) if request_line else ():
        if bodies.record(line).get("hash") == wanted:
            return Tools(line, _sized(tools_in(bodies, line), view))
    return _allowed_tools(view, bodies)


def _sized(declarations: list[Json], view: View) -> tuple[Tool, ...]:
    return tuple(
        Tool(as_text(each.get("name")), each, tool_tokens(each, view.generation)) for each in declarations
    )


def _allowed_tools(view: View, bodies: Bodies) -> Tools:
    line = view.tree.latest_line(view.at, *_TOOL_LISTS, "tools.reset_active_tools")
    record = bodies.record(line)
    names = as_list(record.get(_TOOL_LISTS.get(record.get("type", ""), "")))
    return Tools(line, tuple(Tool(name, {}, 0) for name in names if type(name) is str), names_only=True)
