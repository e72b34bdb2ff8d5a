"""Which requests of an agent carried each message, system prompt and tool, found in one pass.

Most requests only add messages to the one before. The whole context is built only where that is not so:
after an undo, a clear, a compaction or an upgrade.
"""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from typing import Generic, NamedTuple, TypeVar

from transcript.context import preamble
from transcript.context.conversation import StoredMessage
from transcript.context.model_context import ContextFold
from transcript.context.preamble import SystemPrompt, Tool
from transcript.context.progress import COMPACTION, MICRO_COMPACTION
from transcript.context.sent_tools import SETTLED, SNAPSHOT
from transcript.history.bodies import Bodies
from transcript.history.nodes import IN_EVENT, Steer, Step, Turn
from transcript.history.positions import line_before_reply
from transcript.history.view import View
from transcript.values import as_dicts, as_text, dump_json
from transcript.wire.messages import text_of

T = TypeVar("T")
Content = SystemPrompt | Tool | StoredMessage

_CLEAR = "context.clear"
_CHANGES_OF_TOOLS = (SETTLED, SNAPSHOT, "tools.set_active_tools", "tools.reset_active_tools", "profile.bind")
_SIGNS_OF_UPGRADE = ("llm.request", "agent.turn.started", "agent.switched")
_REASONS = {COMPACTION: "compaction", _CLEAR: "clear", MICRO_COMPACTION: "replaced"}


@dataclass(slots=True, eq=False)
class Part(Generic[T]):
    """A message, system prompt or tool, and the requests that carried it."""

    key: Hashable
    line: int
    is_message: bool
    value: T
    """What the reader made of its content. The content itself is not kept."""
    bounds: list[int] = field(default_factory=list)
    """The indexes of the requests at which it entered and left, by turns."""

    @property
    def spans(self) -> Iterable[tuple[int, int]]:
        """Each unbroken run of requests, as the first index and the one after the last."""
        bounds = self.bounds
        return [(bounds[0], bounds[1])] if len(bounds) == 2 else zip(bounds[::2], bounds[1::2], strict=True)


class SentRequest(NamedTuple, Generic[T]):
    """A step's request, and how it differs from the one before it in the journal."""

    step: Step | None
    """None for the context as it stands at the end, which no request has had yet."""
    line: int
    added: list[Part[T]]
    removed: list[Part[T]]


class Departure(NamedTuple):
    line: int
    reason: str
    """`compaction`, `undo`, `clear` or `replaced`."""


def message_key(stored: StoredMessage) -> Hashable:
    """Equal for the same message from two folds. A cut or cleared one differs from the whole."""
    line = stored.line
    if stored.remark:
        return line, stored.remark, text_of(stored.message.get("content"))
    if type(line) is not int:  # damage left several records on this line
        return line, getattr(line, "index", 0)
    return line


def requested_steps(view: View, turns: Iterable[Turn] | None = None) -> list[tuple[int, Step]]:
    """The steps of these turns, or of all, with their requests' lines. Imported and copied ones sent none."""
    tree = view.tree
    turns = tree.turns.until(view.at) if turns is None else turns
    steps = (step for turn in turns for step in turn.steps if step.line <= view.at)
    found = [(min(line_before_reply(tree, step), view.at), step) for step in steps if not _is_imported(step)]
    return sorted(found, key=lambda each: each[0])


def last_removal_line(view: View) -> int:
    """The line of the latest undo, clear or compaction; 0 if there is none."""
    return max(view.tree.branch.at(view.at).line, view.tree.latest_line(view.at, *_REASONS))


def _first_and_recent_steps(view: View, since: int) -> list[tuple[int, Step]]:
    turns = view.tree.turns.until(view.at)
    first = next(filter(None, (requested_steps(view, [turn]) for turn in turns)), [])[:1]
    later = requested_steps(view, turns[max(view.tree.turns.count(since) - 1, 0) :])
    recent = [(line, step) for line, step in later if line >= since and step.line in view.chain]
    return recent if first == recent[:1] else first + recent


def _is_imported(step: Step) -> bool:
    first = step.frames[0] if step.frames else None
    return first is not None and not isinstance(first, Steer) and first.index != IN_EVENT and not step.spend


class RequestHistory(Generic[T]):
    """The requests of one agent on all its branches, and the parts that they carried.

    `read` is called once for each distinct part. One for which it returns None is left out.
    """

    def __init__(
        self,
        view: View,
        bodies: Bodies,
        read: Callable[[Content], T | None],
        *,
        since: int = 0,
        fold: ContextFold | None = None,
    ) -> None:
        """With `since`, only the agent's first request and those of the view's branch after that line."""
        self.view = view
        self.requests: list[SentRequest[T]] = []
        """In the order of the journal. The last one has no step."""
        self.parts: list[Part[T]] = []
        self.lacks_tools = False
        """Whether the tool definitions of some request are not recorded, as in early releases."""
        self._bodies = bodies
        self._read = read
        self._fold = fold or ContextFold(bodies)
        self._known: dict[Hashable, Part[T] | None] = {}
        # Not sets: sums of sizes depend on the order in which parts leave, which must be the same each run.
        self._messages: dict[Hashable, None] = {}
        self._preamble: dict[Hashable, None] = {}
        self._preamble_inputs: object = None
        self._tools: tuple[object, dict[Hashable, tuple[int, Content]]] = None, {}
        self._tool_lines = self._lines_of(_CHANGES_OF_TOOLS)
        self._follow(since)

    def departure(self, parts: Iterable[Part[T]], index: int, *, or_any: bool = False) -> Departure:
        """What removed the last of some parts, which the request of this index no longer has.

        With `or_any`, they count as present while the reader takes any message, such as a summary of them.
        """
        tree, after, last = self.view.tree, self.requests[index - 1].line, self.requests[index].line
        keys = {part.key for part in parts if part.is_message}
        if not keys:
            return Departure(last, "replaced")
        events = [Departure(branch.line, "undo") for branch in tree.branch.between(after, last)]
        for kind, reason in _REASONS.items():
            events += (Departure(line, reason) for line in tree.lines_between(kind, after, last))
        events.sort()
        for event in events[:-1]:
            left = self._whole(View(tree, event.line, running=True))
            if keys.isdisjoint(left) and not (or_any and any(map(self._read, left.values()))):
                return event
        return events[-1] if events else Departure(last, "replaced")

    def _lines_of(self, kinds: Iterable[str]) -> list[int]:
        return sorted(line for kind in kinds for line in self.view.tree.lines_until(kind, self.view.at))

    def _follow(self, since: int) -> None:
        view, tree = self.view, self.view.tree
        firsts = [line for kind in _SIGNS_OF_UPGRADE for line in tree.lines_of.get(kind, [])[:1]]
        breaks = sorted(
            [*tree.branch.lines, *tree.generation.lines, *self._lines_of([_CLEAR]), *firsts, since]
        )
        steps = _first_and_recent_steps(view, since) if since else requested_steps(view)
        stops: list[tuple[int, Step | None]] = [*steps, (view.at, None)]
        for _, group in groupby(stops, lambda stop: bisect_right(breaks, stop[0])):
            self._follow_range(list(group))
        for part in self.parts:
            if len(part.bounds) % 2:
                part.bounds.append(len(self.requests))

    def _follow_range(self, stops: list[tuple[int, Step | None]]) -> None:
        """Take in requests with no undo, clear or upgrade between them."""
        tree, lines = self.view.tree, [line for line, _ in stops]
        walk = self._fold.walk(View(tree, lines[-1], running=True), lines)
        settled: list[StoredMessage] | None = None
        last: list[StoredMessage] = []
        length = cutoff = 0
        preamble_end = 0.0
        unsettled: list[StoredMessage] = []
        for (line, step), progress in zip(stops, walk, strict=True):
            self.requests.append(SentRequest(step, line, [], []))
            if not step or not step.end_line or max(line, step.end_line) >= preamble_end:
                preamble_end = self._take_preamble(self._view_of(line, step), step)
            conversation = progress.conversation
            now = conversation.settled
            has_only_grown = (
                now is settled and now[length - 1 : length] == last and progress.cutoff == cutoff <= length
            )
            was_unsettled = unsettled
            unsettled = (
                conversation.unsettled(self._view_of(line, step)) if conversation.may_have_unsettled else []
            )
            newest = now[length:] + unsettled if has_only_grown else []
            if has_only_grown and all(map(_is_plainly_sent, newest)):
                present = {message_key(stored): stored for stored in newest}
                self._change_messages(present, map(message_key, was_unsettled))
            else:
                present = self._whole(self._view_of(line, step))
                self._change_messages(present, [key for key in self._messages if key not in present])
            settled, length, last, cutoff = now, len(now), now[-1:], progress.cutoff

    def _view_of(self, line: int, step: Step | None) -> View:
        return View(self.view.tree, line, running=True) if step else self.view

    def _whole(self, view: View) -> dict[Hashable, StoredMessage]:
        context = self._fold.at(view, with_tools=False)
        numbered = zip(context.messages, context.positions, strict=True)
        return {message_key(stored): stored for stored, position in numbered if position is not None}

    def _change_messages(self, present: dict[Hashable, StoredMessage], doubtful: Iterable[Hashable]) -> None:
        for key in doubtful:
            if key not in present and key in self._messages:
                del self._messages[key]
                self._leave(key)
        for key, stored in present.items():
            if key not in self._messages:
                self._messages[key] = None
                self._enter(key, stored.line, stored)

    def _take_preamble(self, view: View, step: Step | None) -> float:
        """Returns the first line at which the system prompt or the tools may change."""
        bodies, tree, lines = self._bodies, view.tree, self._tool_lines
        request_line = preamble.last_request_line(view, bodies)
        request, settings = bodies.record(request_line) if request_line else {}, tree.settings.at(view.at)
        tool_count = bisect_right(lines, view.at)
        # A step's own snapshot of its tools can come after the line of its request.
        has_snapshot = bool(step and tool_count < len(lines) and lines[tool_count] < (step.end_line or inf))
        tool_inputs = (
            tool_count,
            has_snapshot and view.at,
            view.branch,
            view.generation,
            settings.model,
            request.get("toolsHash"),
        )
        inputs = tool_inputs, settings, request.get("systemPrompt")
        if inputs != self._preamble_inputs:
            self._preamble_inputs = inputs
            self._change_preamble(view, request_line, tool_inputs)
        if view.generation < 4 or has_snapshot:  # each request can name its own
            return 0
        next_settings = tree.settings.count(view.at)
        return min(
            [*lines[tool_count : tool_count + 1], *tree.settings.lines[next_settings : next_settings + 1]],
            default=inf,
        )

    def _change_preamble(self, view: View, request_line: int, tool_inputs: object) -> None:
        bodies = self._bodies
        if tool_inputs != self._tools[0]:
            tools = preamble.tools(view, bodies, request_line)
            self.lacks_tools |= tools.names_only and self.requests[-1].step is not None
            declared = () if tools.names_only else tools.declared
            self._tools = tool_inputs, {dump_json(tool.declaration): (tools.line, tool) for tool in declared}
        system = preamble.system_prompt(view, bodies, request_line)
        present: dict[Hashable, tuple[int, Content]] = (
            {system.text: (system.line, system)} if system.text else {}
        )
        present |= self._tools[1]
        for key in self._preamble:
            if key not in present:
                self._leave(key)
        for key, (line, content) in present.items():
            if key not in self._preamble:
                self._enter(key, line, content)
        self._preamble = dict.fromkeys(present)

    def _enter(self, key: Hashable, line: int, content: Content) -> None:
        if key in self._known:
            part = self._known[key]
        elif (value := self._read(content)) is None:
            part = self._known[key] = None
        else:
            part = self._known[key] = Part(key, line, isinstance(content, StoredMessage), value)
            self.parts.append(part)
        if part:
            part.bounds.append(len(self.requests) - 1)
            self.requests[-1].added.append(part)

    def _leave(self, key: Hashable) -> None:
        if part := self._known[key]:
            part.bounds.append(len(self.requests) - 1)
            self.requests[-1].removed.append(part)


def _is_plainly_sent(stored: StoredMessage) -> bool:
    """False for a message that a request may leave out, which only the whole context settles."""
    if stored.call:
        return True
    calls = stored.message.get("toolCalls")
    if type(calls) is list and len(calls) == 1 and type(calls[0]) is dict:
        return True
    if calls := as_dicts(calls):
        return len({as_text(call.get("id")) for call in calls}) == len(calls)
    return stored.role != "tool" and not stored.is_empty
