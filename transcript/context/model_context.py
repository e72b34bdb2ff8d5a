"""What the model sees at a position: the system prompt, the tools and the messages."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from operator import attrgetter
from typing import NamedTuple

from transcript.context import preamble
from transcript.context.conversation import StoredMessage
from transcript.context.old_undos import branch_as_replayed
from transcript.context.preamble import SystemPrompt, Tools
from transcript.context.progress import COMPACTION, MICRO_COMPACTION, TAKEN_TYPES, ContextState
from transcript.context.request import positions
from transcript.context.restorable import last_on_chain, restorable
from transcript.context.retention import TRIMMED
from transcript.context.unstored import CONTINUATION
from transcript.history.bodies import Bodies
from transcript.history.positions import branch_after
from transcript.history.view import View
from transcript.values import as_int, as_text
from transcript.wire.branches import Branch, Chain

_LOSSES = ("malformed_record", "repaired_line", "result_without_call")
_WAYPOINT_LINES = 1000
_WAYPOINTS = 16
_line_of = attrgetter("line")
_SUMMARIES_SINCE_0_42 = "which earlier requests were already addressed"
_RECORDS_SINCE_0_43 = ("agent.turn.started", "agent.switched")


class ModelContext(NamedTuple):
    system_prompt: SystemPrompt
    tools: Tools
    messages: list[StoredMessage]
    positions: list[int | None]
    """Each message's index in the request, where the system prompt is 0. None if it is not sent."""
    approximate: list[str]
    """Why this may not be exactly what the model got."""

    @property
    def tokens(self) -> int:
        return self.system_prompt.tokens + self.tools.tokens + sum(stored.tokens for stored in self.messages)


class _Habits(NamedTuple):
    """The behaviour that differs between releases of one generation."""

    continues: bool
    """Whether the release tells the model to continue after a summary."""
    repairs: bool

    def sent(self, messages: list[StoredMessage]) -> list[StoredMessage]:
        if self.continues:
            return messages
        return [stored for stored in messages if stored.origin.get("variant") != CONTINUATION]

    def count(self, messages: list[StoredMessage]) -> int:
        return max(filter(None, positions(self.sent(messages), first=1, repairs=self.repairs)), default=0)


class ContextFold:
    """Rebuilds the contexts of one journal. Saved states make nearby lines cheap. Not thread-safe."""

    def __init__(self, bodies: Bodies) -> None:
        self.bodies = bodies
        self._at_compactions: list[ContextState] = []
        self._waypoints: deque[ContextState] = deque(maxlen=_WAYPOINTS)
        self._latest: list[ContextState] = []
        self._checked: dict[int, tuple[_Habits, str]] = {}
        self._replayed: dict[Branch, Branch] = {}

    def at(self, view: View, *, with_tools: bool = True) -> ModelContext:
        view = self._as_replayed(view)
        bodies, cleared = self.bodies, last_on_chain(view, "context.clear")
        request_line = preamble.last_request_line(view, bodies)
        is_current = (
            request_line > max(cleared, last_on_chain(view, COMPACTION)) and request_line in view.chain
        )
        checked = self._check(view, request_line, cleared) if is_current else None
        progress = self._fold(view, cleared)
        likely = self._likely_habits(view, progress)
        habits, miscount = checked or (likely, "")
        habits = habits._replace(continues=habits.continues or likely.continues)  # the user may have upgraded
        messages = habits.sent(progress.messages(view))
        doubts = [*progress.doubts, _trimmed(messages), _damage(view, cleared), miscount]
        if request_line == view.at and (form := as_text(bodies.record(request_line).get("projection"))):
            doubts.append(f"this request was sent in a fallback form: {form[:60]}")
        tools = preamble.tools(view, bodies, request_line) if with_tools else Tools(0, ())
        if tools.names_only:
            doubts.append(preamble.TOOLS_NOT_RECORDED)
        return ModelContext(
            preamble.system_prompt(view, bodies, request_line),
            tools,
            messages,
            positions(messages, first=1, repairs=habits.repairs),
            [doubt for doubt in doubts if doubt],
        )

    def walk(self, view: View, stops: Sequence[int]) -> Iterator[ContextState]:
        """The one `ContextState` as it reaches each stop. The last is the view's line, on the same branch."""
        view = self._as_replayed(view)
        return self._walk(view, last_on_chain(view, "context.clear"), stops)

    def _as_replayed(self, view: View) -> View:
        if view.generation < 4 or view.tree.first_generation == 4:
            return view
        if view.branch not in self._replayed:
            self._replayed[view.branch] = branch_as_replayed(view, self.bodies)
        replayed = copy(view)
        replayed.chain = Chain(self._replayed[view.branch], view.at)
        return replayed

    def _likely_habits(self, view: View, progress: ContextState) -> _Habits:
        summary = as_text(self.bodies.record(progress.compaction_line).get("contextSummary"))
        recent = _SUMMARIES_SINCE_0_42 in summary or view.tree.latest_line(view.at, *_RECORDS_SINCE_0_43)
        return _Habits(
            continues=view.generation == 4 or bool(recent),
            repairs=view.generation > 1 or bool(view.tree.latest_line(view.at, "llm.request")),
        )

    def _check(self, view: View, line: int, cleared: int) -> tuple[_Habits, str] | None:
        """Find the release's behaviour from a request's message count, or say why it does not fit."""
        request = self.bodies.record(line)
        recorded = as_int(request.get("messageCount"))
        if recorded is None or request.get("projection"):
            return None
        if line not in self._checked:
            then = View(view.tree, line, running=True)
            progress = self._fold(then, cleared)
            likely, messages = self._likely_habits(then, progress), progress.messages(then)
            other = _Habits(likely.continues or then.generation == 3, repairs=then.generation > 1)
            habits = next((each for each in (likely, other) if each.count(messages) == recorded), None)
            doubt = (
                f"the request at line {line} had {recorded} messages, "
                f"but the journal accounts for {likely.count(messages)}"
            )
            self._checked[line] = (habits, "") if habits else (likely, doubt)
        return self._checked[line]

    def _fold(self, view: View, cleared: int) -> ContextState:
        (progress,) = self._walk(view, cleared, [view.at])
        return progress

    def _walk(self, view: View, cleared: int, stops: Sequence[int]) -> Iterator[ContextState]:
        chain, generation = view.chain, view.generation
        saved = sorted((*self._at_compactions, *self._waypoints, *self._latest), key=_line_of)
        earlier = reversed(saved[bisect_left(saved, cleared + 1, key=_line_of) :])
        usable = (
            each
            for each in earlier
            if each.line <= stops[0] and each.conversation.generation == generation and each.line in chain
        )
        progress = (next(usable, None) or ContextState(view, cleared)).copy()
        ahead = deque(stops)
        # The next undo goes back to this line, so a waypoint there saves folding anything twice.
        undo = branch_after(view.tree, view.tree.branch.at(view.at))
        kept_line = undo.base_line if undo else 0
        waypoint, just_compacted = progress.line + _WAYPOINT_LINES, False
        for line, record in restorable(view, self.bodies, [MICRO_COMPACTION], progress.line, TAKEN_TYPES):
            # Damage can leave several records on one line: a line is over only when the next begins.
            is_due = just_compacted or line > waypoint or progress.line <= kept_line < line
            if is_due and line > progress.line and progress.line in chain:
                (self._at_compactions if just_compacted else self._waypoints).append(progress.copy())
                waypoint, just_compacted = line + _WAYPOINT_LINES, False
            while line > ahead[0]:
                ahead.popleft()
                self._latest = [progress]
                yield progress
            progress.take(record, line)
            progress.line = line
            just_compacted |= record["type"] == COMPACTION
        progress.line = view.at
        self._latest = [progress]
        if just_compacted:
            self._at_compactions.append(progress)
        yield from [progress] * len(ahead)


def _damage(view: View, cleared: int) -> str:
    flaws = view.tree.flaws.between(cleared, view.at)
    lost = (each.line for each in flaws if each.severity == "error" or each.code in _LOSSES)
    line = next((line for line in lost if line in view.chain), 0)
    return f"the journal is damaged at line {line}, so messages may be missing" if line else ""


def _trimmed(messages: list[StoredMessage]) -> str:
    line = next((stored.line for stored in messages if stored.remark == TRIMMED), 0)
    return f"the words that mark the cut in the prompt of line {line} are not stored" if line else ""
