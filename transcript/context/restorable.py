"""The restorable chain: the records of a branch, and those of undone lines that outlive an undo."""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from functools import cached_property

from transcript.history.bodies import Bodies
from transcript.history.view import View
from transcript.wire.branches import ChainSpan
from transcript.wire.lines import Records
from transcript.wire.undo_reach import Anchor


def last_on_chain(view: View, record_type: str) -> int:
    """The line of the newest record of this type on the view's chain, or 0."""
    lines = view.tree.lines_of.get(record_type, [])
    for after, last, _ in reversed(view.chain.spans):
        if (count := bisect_right(lines, last)) and lines[count - 1] > after:
            return lines[count - 1]
    return 0


class Restorable:
    """The records that a resume would read, by the rules of the view's generation."""

    def __init__(self, view: View, bodies: Bodies, surviving_types: Collection[str]) -> None:
        self._view = view
        self._bodies = bodies
        self._surviving_types = surviving_types

    def records(self, after: int = 0) -> Records:
        """The records in file order, from a line of the chain on."""
        flaws = self._view.tree.flaws.between(after, self._view.at)
        foreign = {flaw.line for flaw in flaws if flaw.code == "foreign_record"}
        for span in self._view.chain.spans:
            if span.last <= after:
                continue
            for line in sorted(self._survivors(after, span)):
                yield line, self._bodies.record(line)
            records = self._bodies.records(max(span.after, after), span.last)
            yield from (each for each in records if each[0] not in foreign) if foreign else records
            after = span.last

    def _survivors(self, after: int, span: ChainSpan) -> Iterator[int]:
        """The undone lines between `after` and the span that outlive their undo."""
        tree, generation = self._view.tree, self._view.generation
        for record_type in self._surviving_types:
            yield from tree.lines_between(record_type, after, span.after)
        if span.branch.legacy and generation in (2, 3):
            return
        reminders = tree.injections
        for index in range(reminders.count(after), reminders.count(span.after)):
            owner = reminders.values[index]
            if generation == 1 or not owner or owner in self._prompt_ids:
                yield reminders.lines[index]

    @cached_property
    def _prompt_ids(self) -> set[str]:
        anchors = self._view.tree.newest_anchor
        on_chain = (
            each for after, last, _ in self._view.chain.spans for each in anchors.between(after, last)
        )
        return {each.message_id for each in on_chain if isinstance(each, Anchor)}
