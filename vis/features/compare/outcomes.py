"""Compares the results of two runs since they diverged: endings, problems, tokens, time and files."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from transcript.files.changes import FileChange
from vis.entries.entry_details import entry_detail, state_span, usage_facts
from vis.entries.file_changes import coverage, file_row
from vis.features.compare.aspect import Aspect, Names, diff_blocks
from vis.features.compare.pair_rows import work_spans
from vis.features.compare.sides import Side
from vis.features.files.diff_blocks import certainty, change_blocks
from vis.features.problems.model import Problem
from vis.render import figures
from vis.render.blocks import Block, Facts, Words, note
from vis.render.columns import side_by_side
from vis.render.row import WARN, Row, Span, level_style, muted, row_text

_PROBLEMS_SHOWN = 100

_MakeDetail = Callable[[], Sequence[Block]]
Cell = tuple[Row, _MakeDetail]
"""One side of an aspect, and its detail."""


def outcome_aspects(
    left: Side, right: Side, names: Names, problems_of: Callable[[Side], list[Problem]]
) -> Iterator[Aspect]:
    cells: dict[str, Callable[[Side], Cell]] = {
        "outcome": _outcome,
        "work": _work,
        "problems": lambda side: _problems(problems_of(side)),
        "tokens": _tokens,
        **({"money": _money} if left.money else {}),
        "time": _time,
    }
    for name, cell in cells.items():
        (left_row, left_detail), (right_row, right_detail) = cell(left), cell(right)
        differs = row_text(left_row) != row_text(right_row)
        differs |= name == "tokens" and left.usage != right.usage
        yield Aspect(name, left_row, right_row, differs, partial(_both, left_detail, right_detail, names))
    yield from _files(left, right, names)


def _both(left: _MakeDetail, right: _MakeDetail, names: Names) -> list[Block]:
    return [side_by_side(left(), right(), names)]


def _outcome(side: Side) -> Cell:
    if not side.turns:
        return Row([muted("nothing since they diverged")]), list
    last = side.turns[-1]
    error = side.view.turn_error(last)
    row = Row([state_span(side.view.turn_state(last)), f": {error}" if error else ""])
    return row, lambda: entry_detail(side.scene, last).blocks


def _work(side: Side) -> Cell:
    def blocks() -> list[Block]:
        tools = Counter(call.name for call in side.calls).most_common()
        return [
            Facts([*((name, f"{uses:,}") for name, uses in tools), ("subagents", ", ".join(side.agents))])
        ]

    return Row(work_spans(side)), blocks


def _problems(found: list[Problem]) -> Cell:
    counts = Counter(problem.severity for problem in found)
    spans: list[Span] = [
        (f"{figures.count(counts[name], name)} ", level_style(name)) for name in sorted(counts)
    ]

    def blocks() -> list[Block]:
        shown: list[Block] = [
            Words([muted(f"{each.agent_id}:{each.line} "), (each.message, level_style(each.severity))])
            for each in found[:_PROBLEMS_SHOWN]
        ]
        return [*shown, note(f"… and {hidden:,} more")] if (hidden := len(found) - len(shown)) else shown

    return Row(spans or [muted("none")]), blocks


def _tokens(side: Side) -> Cell:
    usage = side.usage
    facts: list[Block] = [Facts(usage_facts(usage)), note("With subagents and compactions.")]
    return Row(
        [figures.spent(usage), muted(f"  {figures.split(usage)}" if usage.total else "")]
    ), lambda: facts


def _money(side: Side) -> Cell:
    assert side.money
    spans: list[Span] = [side.money.figure, "  ", (side.money.remark, WARN)]
    return Row(spans), lambda: [Words(spans), note("With subagents and compactions.")]


def _time(side: Side) -> Cell:
    took = figures.duration(side.duration)
    return Row([took]), lambda: [Words([took, muted(" within turns; the pauses between them do not count")])]


def _files(left: Side, right: Side, names: Names) -> Iterator[Aspect]:
    both = left.changes(), right.changes()
    ones, others = ({change.path: change for change in each.left_changed} for each in both)
    files = [_file(left, right, ones.get(path), others.get(path), names) for path in sorted({*ones, *others})]
    rows = [Row([f"{len(each):,} changed" if each else muted("none changed")]) for each in (ones, others)]
    notes = [side_by_side([note(coverage(both[0]))], [note(coverage(both[1]))], names)]
    verdicts = {each.differs for each in files}
    differs = True if True in verdicts else None if None in verdicts else False
    yield Aspect("files", rows[0], rows[1], differs, lambda: notes)
    yield from files


def _file(left: Side, right: Side, one: FileChange | None, other: FileChange | None, names: Names) -> Aspect:
    rows = [
        file_row(change, 2) if change else Row([muted("not touched")], indent=2) for change in (one, other)
    ]
    if one and other:
        digests = one.after.digest, other.after.digest
        differs = digests[0] != digests[1] if all(digests) else None
        return Aspect(
            one.path, rows[0], rows[1], differs, partial(_results, left, right, one, other, names), True
        )
    side, change, name = (left, one, names[0]) if one else (right, other, names[1])
    assert change
    lead = note(f"Only {name} changed it:", "")
    return Aspect(
        change.path, rows[0], rows[1], True, lambda: [lead, *change_blocks(side.scene, change)], True
    )


def _results(left: Side, right: Side, one: FileChange, other: FileChange, names: Names) -> list[Block]:
    """The diff between the two results, or else what each side did."""
    old, new = one.guess[1].data, other.guess[1].data
    if old is None or new is None or b"\0" in old + new:
        apart = side_by_side(change_blocks(left.scene, one), change_blocks(right.scene, other), names)
        return [note("The two results cannot be compared. What each side did:", WARN), apart]
    is_exact = one.after.exact and other.after.exact
    blocks: list[Block] = [side_by_side([certainty(one)], [certainty(other)], names)]
    blocks += [] if is_exact else [note("The best guess:")]
    if left.scene.session is right.scene.session:
        blocks.append(
            note("An undo restores no files, so the later branch began from what the earlier left.")
        )
    return [
        *blocks,
        *(diff_blocks(old, new, names, one.path) if old != new else [note("Both results are the same.", "")]),
    ]
