"""The difference between two views of one tree. All live updates start from it."""

from functools import cached_property
from typing import TypeVar

from transcript.differences import differing_keys
from transcript.history.nodes import Interaction, Item, Prompt, Step, Task, Turn
from transcript.history.view import View

T = TypeVar("T")


class Delta:
    """The nodes that differ between two views, and possibly a few that do not.

    It covers all branches, and its cost does not grow with the history. `new` may be the earlier view; then
    nothing was added.
    """

    def __init__(self, old: View, new: View) -> None:
        self.old = old
        self.new = new
        self._tree = new.tree
        self._earlier, later = sorted((old.at, new.at))
        self._revised = dict.fromkeys(new.tree.revised.between(self._earlier, later))

    @property
    def added(self) -> list[Item]:
        return self._tree.items.between(self.old.at, self.new.at)

    def revised(self, kind: type[T]) -> list[T]:
        """Return the nodes of one kind that a record between the views changed."""
        return [each for each in self._revised if isinstance(each, kind)]

    @cached_property
    def revised_turns(self) -> dict[Turn, list[Step]]:
        """The older turns that a late record, an undo or another file changed, with their steps."""
        before, after = self.old.surroundings, self.new.surroundings
        failed = differing_keys(before.failures, after.failures)
        lines = differing_keys(before.retries, after.retries) + failed
        lines += differing_keys(before.children, after.children)
        turns = [*self.revised(Turn), *filter(None, map(self._tree.turn_at, failed))]
        turns += (turn for turn in self._parting_turns() if turn.steers)  # only undoing a steer cuts a turn
        found: dict[Turn, list[Step]] = {turn: [] for turn in turns}
        for step in [*self.revised(Step), *filter(None, map(self._tree.step_at, lines))]:
            found.setdefault(step.turn, []).append(step)
        return {turn: steps for turn, steps in found.items() if turn.shown_line <= self._earlier}

    @property
    def turns(self) -> dict[Turn, list[Step]]:
        """The revised turns, plus those that were the newest or are the newest again."""
        newest = [self._tree.last_turn.at(self._earlier), *self._parting_turns()]
        return {turn: [] for turn in newest if turn} | self.revised_turns

    @property
    def tasks(self) -> list[Task]:
        """The tasks that may differ, including new ones. The same holds for `interactions` and `prompts`."""
        before, after = self.old.surroundings, self.new.surroundings
        tasks = dict.fromkeys([*self._tree.unfinished.at(self._earlier), *self.revised(Task)])
        ids = {*differing_keys(before.task_fields, after.task_fields)}
        ids.update(task.id for task in after.unrecorded_tasks)
        return [task for task in self.new.tasks if task in tasks or task.id in ids] if ids else list(tasks)

    @property
    def interactions(self) -> list[Interaction]:
        return [*self._tree.unanswered.at(self._earlier), *self.revised(Interaction)]

    @property
    def prompts(self) -> list[Prompt]:
        turns = [*self.turns, *(item for item in self.added if isinstance(item, Turn))]
        return [*self.revised(Prompt), *(turn.prompt for turn in turns if turn.prompt)]

    def _parting_turns(self) -> list[Turn]:
        """Return the turn where the branches diverge, and those that were undone or lose a late record."""
        if self.old.branch is self.new.branch:
            return []
        shared = self.new.chain.last_shared_line(self.old.chain)
        ends = [shared, *(span.last for span in self.old.chain.spans if shared < span.last <= self._earlier)]
        late = (turn for line, turn in self._tree.late_lines.copy().items() if shared < line <= self._earlier)
        return [turn for turn in (*map(self._tree.last_turn.at, ends), *late) if turn]
