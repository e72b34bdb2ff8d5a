"""What comes before the messages in every request: the system prompt and the tools."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from transcript.context.estimates import text_tokens, tool_tokens
from transcript.context.restorable import last_on_chain
from transcript.history.bodies import Bodies
from transcript.history.view import View
from transcript.values import Json, as_dicts, as_list, as_text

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
    """The journal has the names that the profile allows, not what was sent."""

    @property
    def tokens(self) -> int:
        return sum(tool.tokens for tool in self.declared)


def _newest_first(view: View, record_type: str) -> Iterator[int]:
    lines = view.tree.lines_of.get(record_type, [])
    return (lines[index] for index in reversed(range(bisect_right(lines, view.at))))


def last_request_line(view: View, bodies: Bodies) -> int:
    """The newest `llm.request` of a step. Generation 4 writes none, and those that it inherits are stale."""
    lines = _newest_first(view, "llm.request") if view.generation < 4 else iter(())
    return next((line for line in lines if bodies.record(line).get("kind") != "compaction"), 0)


def system_prompt(view: View, bodies: Bodies, request_line: int) -> SystemPrompt:
    """The system prompt in force. A request holds it only when it is not the profile's."""
    line = view.tree.settings.at(view.at).system_prompt_line
    if request_line > line and as_text(bodies.record(request_line).get("systemPrompt")):
        line = request_line
    text = as_text(bodies.record(line).get("systemPrompt"))
    return SystemPrompt(line, text, text_tokens(text, view.generation))


def tools(view: View, bodies: Bodies, request_line: int) -> Tools:
    line = last_on_chain(view, "tools.settled") or view.tree.latest_line(view.at, "tools.settled")
    if not line and request_line:
        wanted = bodies.record(request_line).get("toolsHash")
        snapshots = _newest_first(view, "llm.tools_snapshot")
        line = next((each for each in snapshots if bodies.record(each).get("hash") == wanted), 0)
    if not line:
        return _allowed_tools(view, bodies)
    declared = (
        Tool(
            as_text(each.get("name")), each, 0 if each.get("deferred") else tool_tokens(each, view.generation)
        )
        for each in as_dicts(bodies.record(line).get("tools"))
    )
    return Tools(line, tuple(declared))


def _allowed_tools(view: View, bodies: Bodies) -> Tools:
    line = view.tree.latest_line(view.at, *_TOOL_LISTS, "tools.reset_active_tools")
    record = bodies.record(line)
    names = as_list(record.get(_TOOL_LISTS.get(record.get("type", ""), "")))
    return Tools(line, tuple(Tool(name, {}, 0) for name in names if type(name) is str), names_only=True)
