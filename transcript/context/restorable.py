"""The records that a resume reads: those of the branch, and undone ones that survive an undo."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from functools import cache

from transcript.history.bodies import Bodies
from transcript.history.view import View
from transcript.wire.lines import Records
from transcript.wire.undo_reach import Anchor


def last_on_chain(view: View, record_type: str) -> int:
    """The line of the newest record of this type on the view's chain, or 0."""
    lines = view.tree.lines_of.get(record_type, [])
    for after, last, _ in reversed(view.chain.spans):
        if (count := bisect_right(lines, last)) and lines[count - 1] > after:
            return lines[count - 1]
    return 0


def restorable(
    view: View,
    bodies: Bodies,
    surviving_types: Collection[str],
    after: int = 0,
    type_starts: Sequence[str] = ("",),
) -> Records:
    """Yield the records that a resume would read after a line of the chain, in file order.

    Those whose type has none of `type_starts` may be left out.
    """
    tree, reminders = view.tree, view.tree.injections
    foreign = {flaw.line for flaw in tree.flaws.between(after, view.at) if flaw.code == "foreign_record"}
    prompt_ids = cache(lambda: _prompt_ids(view))
    for span in view.chain.spans:
        if span.last <= after:
            continue
        survivors = [line for each in surviving_types for line in tree.lines_between(each, after, span.after)]
        if not (span.branch.legacy and view.generation in (2, 3)):
            for index in range(reminders.count(after), reminders.count(span.after)):
                owner = reminders.values[index]
                if view.generation == 1 or not owner or owner in prompt_ids():
                    survivors.append(reminders.lines[index])
        for line in sorted(survivors):
            yield line, bodies.record(line)
        records = bodies.records_of(type_starts, max(span.after, after), span.last)
        yield from (each for each in records if each[0] not in foreign) if foreign else records
        after = span.last


def _prompt_ids(view: View) -> set[str]:
    anchors = view.tree.newest_anchor
    on_chain = (each for after, last, _ in view.chain.spans for each in anchors.between(after, last))
    return {each.message_id for each in on_chain if isinstance(each, Anchor)}
