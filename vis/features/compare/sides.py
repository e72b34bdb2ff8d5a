"""Finds where two runs diverge, and what each did from there."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from transcript.differences import shared_start
from transcript.files.changes import Changes
from transcript.files.events import AgentJournal
from transcript.files.roster import LineRange
from transcript.forking.source_point import last_rebuilt_line, source_point
from transcript.history.nodes import Call, Frame, Steer, Step, Turn
from transcript.history.outcomes.phases import turn_end
from transcript.history.positions import line_after
from transcript.history.undos import agents_started_by
from transcript.history.view import View
from transcript.usage import Usage, total_by_model, total_usage
from vis.session.file_history import changes_in, file_history
from vis.session.relations import stamp, turn_stamp
from vis.session.scene import Scene
from vis.session.spending.costs import ModelNames, usage_between
from vis.session.spending.money import Money, session_prices

_StepKey = tuple[int, list[tuple[str, bool]]]
"""Identifies a step and its copies: its time, and each frame's label and whether it has a result."""


class Side:
    """The part of a run that comes after the line `after`."""

    def __init__(self, scene: Scene, after: int, shared: int | None = None) -> None:
        """`shared` is the number of whole turns before that line. Pass it if the other side affects it."""
        self.scene = scene
        self.view = view = scene.view
        self.after = after
        if shared is None:
            shared = bisect_right(view.turns, after, key=lambda turn: turn.shown_line)
            shared -= bool(shared and self.frames(view.turns[shared - 1]))
        self.shared = shared
        self.turns = view.turns[shared:]
        self.copied: dict[str, int] = {}
        """By agent, the last of its `lines` that the other side has too: a fork can cut a step."""

    def is_cut(self, turn: Turn) -> bool:
        """Whether the runs diverge inside this turn, as after a fork at a step or the undo of a steer."""
        return turn.shown_line <= self.after

    def steps(self, turn: Turn) -> list[Step]:
        return [step for step in self.view.steps(turn) if step.line > self.after or self._frames_of(step)]

    def frames(self, turn: Turn) -> list[Frame]:
        return [frame for step in self.view.steps(turn) for frame in self._frames_of(step)]

    def _frames_of(self, step: Step) -> list[Frame]:
        frames = self.view.frames(step)
        if step.line > self.after:
            return frames
        return [frame for frame in frames if frame.line > self.after and not isinstance(frame, Steer)]

    @cached_property
    def calls(self) -> list[Call]:
        return [frame for turn in self.turns for frame in self.frames(turn) if isinstance(frame, Call)]

    @property
    def agents(self) -> list[str]:
        return agents_started_by(self.calls, self.view.at)

    @property
    def own_lines(self) -> list[LineRange]:
        return self.view.chain.ranges_after(self.after)

    @cached_property
    def lines(self) -> list[tuple[AgentJournal, LineRange]]:
        """The side's own ranges of lines, and those of the subagent turns that it started."""
        roster = file_history(self.scene).roster
        return [*roster.with_subagents(roster.journals[self.scene.agent_id], self.own_lines)]

    @cached_property
    def _edges(self) -> dict[str, list[int]]:
        edges: dict[str, list[int]] = {}
        for journal, (after, last) in self.lines:
            edges.setdefault(journal.agent_id, []).extend((after, max(after, last)))
        return {agent_id: sorted(each) for agent_id, each in edges.items()}

    def holds(self, agent_id: str, line: int) -> bool:
        return bisect_left(self._edges.get(agent_id, []), line) % 2 == 1

    @cached_property
    def usage(self) -> Usage:
        """The side's tokens, with subagents and compactions."""
        return total_usage(usage_between(*each) for each in self._spending_ranges())

    @cached_property
    def money(self) -> Money | None:
        prices, names = self.scene.session.derived(session_prices), ModelNames(self.scene.now.peers())
        spent = (
            (names[spend.model], spend.usage)
            for view, after, last in self._spending_ranges()
            for spend in view.tree.ledger.between(after, min(last, view.at))
        )
        return prices.money(total_by_model(spent)) if prices.models else None

    def _spending_ranges(self) -> Iterator[tuple[View, int, int]]:
        for journal, (after, last) in self.lines:
            yield journal.view, max(after, self._last_shared_spend(journal)), last

    def _last_shared_spend(self, journal: AgentJournal) -> int:
        """The last line of shared usage. The old engine records a shared reply's usage on a later line."""
        line = self.copied.get(journal.agent_id, 0)
        step = journal.view.tree.step_at(line) if line else None
        replied = step and any(each.line <= line and not isinstance(each, Steer) for each in step.frames)
        return max(line, step.spend.line) if step and step.spend and replied else line

    def changes(self, *, thorough: bool = True) -> Changes:
        return changes_in(self.scene, self.own_lines, thorough=thorough)

    @property
    def duration(self) -> int:
        """How long its turns ran, without the pauses between them."""
        total = 0
        for turn in self.turns:
            start = self._divergence_time(turn) if self.is_cut(turn) else turn.time
            total += max(turn_end(self.view, turn, self.scene.time) - start, 0) if start else 0
        return total

    def _divergence_time(self, cut: Turn) -> int:
        start = next((step.time for step in self.steps(cut)), 0)
        return start and max(start, self.scene.bodies.time_at(self.copied.get(self.scene.agent_id, 0)))


def split_runs(left: Scene, right: Scene) -> tuple[Side, Side]:
    """Split two runs where they diverge. Only copied history is shared, not equal words said again."""
    if left.tree is right.tree:
        after = left.view.chain.last_shared_line(right.view.chain)
        shared = min(Side(scene, after).shared for scene in (left, right))
        return Side(left, after, shared), Side(right, after, shared)
    if sides := _source_and_rebuilt(left, right):
        return sides
    if sides := _source_and_rebuilt(right, left):
        return sides[1], sides[0]
    sides = _after_copied_turns(left, right)
    if any(side.is_cut(turn) for side in sides for turn in side.turns[:1]):
        _note_copies(*sides)
    return sides


def _source_and_rebuilt(source: Scene, fork: Scene) -> tuple[Side, Side] | None:
    """The two sides, if `fork` was rebuilt from `source` and both still have the fork point."""
    line = last_rebuilt_line(fork.view, fork.bodies)
    point = source_point(fork.bodies, line)
    if not point or line not in fork.view.chain or point.line not in source.view.chain:
        return None
    if not point.is_in(source.session.id, source.view, source.bodies):
        return None
    old, new = Side(source, point.line), Side(fork, line)
    if old.turns and new.shared and turn_stamp(old.turns[0]) == turn_stamp(fork.view.turns[new.shared - 1]):
        new = Side(fork, line, new.shared - old.is_cut(old.turns[0]))
    return old, new


def _rebuilt_turn_counts(fork: Scene, other: Scene) -> tuple[int, int]:
    """How many turns of each are known to be shared, if `fork` was rebuilt.

    It lacks what a compaction or a clear had removed, so all before its last turn that both have is shared.
    """
    if not (line := last_rebuilt_line(fork.view, fork.bodies)):
        return 0, 0
    places = {turn_stamp(turn): index for index, turn in enumerate(other.view.turns) if turn.time}
    for index, turn in reversed(list(enumerate(fork.view.turns))):
        if turn.line < line and (other_index := places.get(turn_stamp(turn))) is not None:
            state = fork.view.turn_state(turn)
            may_be_cut = state == "cancelled" and turn is fork.tree.last_turn.at(line)
            is_whole = not may_be_cut and state == other.view.turn_state(other.view.turns[other_index])
            return index + is_whole, other_index + is_whole
    return 0, 0


def _note_copies(left: Side, right: Side) -> None:
    ones, others = ({each[0].agent_id: each for each in reversed(side.lines)} for side in (left, right))
    for agent_id in ones.keys() & others.keys():
        pairs = zip(_stamps(*ones[agent_id]), _stamps(*others[agent_id]), strict=False)
        for (one_line, _), (other_line, _) in takewhile(lambda pair: pair[0][1] == pair[1][1], pairs):
            left.copied[agent_id], right.copied[agent_id] = one_line, other_line


def _stamps(journal: AgentJournal, lines: LineRange) -> Iterator[tuple[int, object]]:
    """The line and stamp of each record from the start of the range."""
    records = journal.bodies.records(lines[0], journal.view.at)
    return ((line, stamp(record)) for line, record in records)


def _after_copied_turns(left: Scene, right: Scene) -> tuple[Side, Side]:
    """The sides that follow the turns that are copies of each other.

    A fork may be renumbered or migrated, so this goes by times and not by lines or bytes.
    """
    views = left.view, right.view
    shared = max(_rebuilt_turn_counts(left, right), _rebuilt_turn_counts(right, left)[::-1])
    for one, other in zip(left.view.turns[shared[0] :], right.view.turns[shared[1] :], strict=False):
        if not one.time or turn_stamp(one) != turn_stamp(other):
            break
        steps = left.view.steps(one), right.view.steps(other)
        keys = [[_step_key(view, step) for step in each] for view, each in zip(views, steps, strict=True)]
        if keys[0] != keys[1]:
            same = shared_start(*keys)
            frames = _shared_frames(*(each[same:] for each in keys))
            return (
                Side(left, _last_shared_line(left, one, steps[0][same:], frames), shared[0]),
                Side(right, _last_shared_line(right, other, steps[1][same:], frames), shared[1]),
            )
        shared = shared[0] + 1, shared[1] + 1
    counted = list(zip(views, shared, strict=True))
    ends = [line_after(view.tree, view.turns[count - 1]) if count else 0 for view, count in counted]
    room = min(_next_turn_line(view, count) - end for (view, count), end in zip(counted, ends, strict=True))
    # Records between that turn and the divergence, such as a compaction, are shared too.
    differing = (
        n for n in range(1, room) if left.bodies.record(ends[0] + n) != right.bodies.record(ends[1] + n)
    )
    more = next(differing, max(room, 1)) - 1
    return Side(left, ends[0] + more, shared[0]), Side(right, ends[1] + more, shared[1])


def _step_key(view: View, step: Step) -> _StepKey:
    frames = view.frames(step)
    return step.time, [(each.label, isinstance(each, Call) and view.has(each.result_line)) for each in frames]


def _shared_frames(ones: list[_StepKey], others: list[_StepKey]) -> int:
    """The number of frames that the first differing steps share, if one is a shortened copy."""
    return shared_start(ones[0][1], others[0][1]) if ones and others and ones[0][0] == others[0][0] else 0


def _last_shared_line(scene: Scene, turn: Turn, later_steps: list[Step], shared_frames: int) -> int:
    if not later_steps:
        return min(line_after(scene.tree, turn), scene.view.at)
    frames = scene.view.frames(later_steps[0])
    shared, own = frames[:shared_frames], frames[shared_frames:]
    line = max((each.line for each in shared), default=0)
    # A message holds all its frames on one line.
    return max(min([line, *(each.line - 1 for each in own)]), later_steps[0].line - 1)


def _next_turn_line(view: View, shared: int) -> int:
    return view.turns[shared].line if shared < len(view.turns) else view.at + 1
