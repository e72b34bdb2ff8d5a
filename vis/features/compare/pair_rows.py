"""The texts of a side-by-side comparison: names, totals, and the rows of each pair."""

from transcript.history.nodes import Turn
from vis.disk.home import short_id
from vis.entries.entry_rows import ending_span, entry_row, turn_cells
from vis.features.compare.alignment import Alignment, Pair, Part, TurnEnding
from vis.features.compare.sides import Side
from vis.render import figures
from vis.render.columns import RULE, Mark
from vis.render.row import BAD, NAME, WARN, Row, Span, muted

DIFFERENT = ("≠", f"bold {WARN}")
_MARKS = {"": RULE, "left only": ("<", f"bold {WARN}"), "right only": (">", f"bold {WARN}")}
_LABELLED = ("arguments", "result")
"""Differences that the rows may not show, so a label names them."""
_INDENT = 2


def side_names(alignment: Alignment) -> tuple[str, str]:
    """The two sides' names: a branch's name, or a session's id with `fork` or `parent`."""
    left, right = (side.scene for side in alignment.sides)
    names = []
    for scene, other in ((left, right), (right, left)):
        session, branch = scene.session, scene.view.branch.name
        fork = "fork " if session.state.forked_from == other.session.id else ""
        parent = "parent " if other.session.state.forked_from == session.id else ""
        own = f"{fork}{parent}{short_id(session.id)}" + ("" if scene.is_present else f" {branch}")
        names.append(branch if session is other.session else own)
    return names[0], names[1]


def shared_words(alignment: Alignment) -> str:
    left = alignment.left
    shared, view = left.view.turns[: left.shared], left.view
    whole = f"{figures.count(len(shared), 'turn')}, up to {view.name(shared[-1])}" if shared else ""
    cut = next((f"the start of {view.name(turn)}" for turn in left.turns[:1] if left.is_cut(turn)), "")
    return f"they share {', and '.join(filter(None, (whole, cut))) or 'no history'}"


def difference_words(pair: Pair, names: tuple[str, str]) -> str:
    part = pair.left or pair.right
    if pair.difference in ("left only", "right only"):
        what = "ending" if isinstance(part, TurnEnding) else getattr(part, "name", "steer")
        return f"only {names[pair.left is None]} has this {'turn' if pair.is_turns else what}"
    if tool := getattr(part, "name", ""):
        return {"": f"the same {tool} and result", "arguments": f"{tool} with other arguments"}.get(
            pair.difference, f"the same {tool}, with another result"
        )
    return f"another {pair.difference}" if pair.difference else "the same on both sides"


def work_spans(side: Side) -> list[Span]:
    failed = sum(side.view.call_state(call) == "error" for call in side.calls)
    done = f"{figures.count(len(side.turns), 'turn')}, {figures.count(len(side.calls), 'call')}"
    return [done, (f" ({failed:,} failed)" if failed else "", BAD)]


def pair_cells(alignment: Alignment, pair: Pair) -> tuple[Row, Mark, Row]:
    """The left row, the mark between the two, and the right row."""
    left, right = _part_row(alignment.left, pair.left), _part_row(alignment.right, pair.right)
    if pair.difference in _LABELLED and left.left[1:] == right.left[1:]:
        right = right._replace(right=[(f"≠ {pair.difference}", WARN), *right.right])
    return left, _MARKS.get(pair.difference, DIFFERENT), right


def _part_row(side: Side, part: Part | None) -> Row:
    if part is None:
        return Row([])
    if isinstance(part, Turn):
        cells = turn_cells(side.scene, part)
        if side.is_cut(part):
            return Row(
                [(f"… {side.view.name(part)} ", NAME), muted("goes on" if side.frames(part) else "ends here")]
            )
        return Row([cells.mark, cells.name, cells.tag, cells.label], [cells.tokens])
    if not isinstance(part, TurnEnding):
        row = entry_row(side.scene, part)
        return Row(row.left, row.right[:1], _INDENT)
    state, ending = side.view.turn_state(part.turn), ending_span(side.view, part.turn)
    if part.reply is None:
        return Row([ending], indent=_INDENT)
    return Row(entry_row(side.scene, part.reply).left, [] if state == "completed" else [ending], _INDENT)
