"""A whole comparison as rows, for the panel and the command."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from transcript.history.nodes import Call
from transcript.history.outline import Entry
from vis.entries.entry_details import entry_detail, where
from vis.features.compare.alignment import (
    Alignment,
    Pair,
    Part,
    TurnEnding,
    Turns,
    arguments_text,
    input_text,
    outcome_text,
)
from vis.features.compare.aspect import Aspect, diff_blocks
from vis.features.compare.inputs import ModelInput, input_aspects, model_input_at, request_steps
from vis.features.compare.outcomes import outcome_aspects
from vis.features.compare.pair_rows import DIFFERENT, difference_words, pair_cells, shared_words, side_names
from vis.features.compare.sides import Side, split_runs
from vis.features.problems.finder import problems_of
from vis.features.problems.model import Problem
from vis.render import figures
from vis.render.blocks import Block, Detail, Heading, Words, note
from vis.render.columns import RULE, beside, side_by_side
from vis.render.row import BRANCH, MUTED, NAME, WARN, Row, muted
from vis.session.scene import Scene

_NAME_WIDTH = 14
_UNKNOWN = ("?", WARN)
_SHARED_SHOWN = 200


class ComparisonSection(NamedTuple):
    text: str
    style: str = "bold"


class SharedHistory(NamedTuple):
    """The row for the history that both runs share."""


class SameInputs(NamedTuple):
    """The row for all the inputs that are the same in both runs."""

    aspects: tuple[Aspect, ...]


Line = ComparisonSection | SharedHistory | SameInputs | Aspect | Pair


class Comparison:
    def __init__(self, left: Scene, right: Scene, earlier: "Comparison | None" = None) -> None:
        """Read both runs from where they diverge. Unchanged results are reused from `earlier`."""
        alignment = Alignment(*split_runs(left, right), earlier.alignment if earlier else None)
        self.alignment: Alignment = alignment
        self.names = side_names(alignment)
        self.first = alignment.first_difference
        known = (
            {each.step: each for each in earlier.given if each.step and each.step.end_line} if earlier else {}
        )
        self.given: list[ModelInput] = [
            (step and known.get(step)) or model_input_at(side, step)
            for side, step in zip(alignment.sides, request_steps(alignment), strict=True)
        ]
        self.inputs = [*input_aspects(self.given[0], self.given[1], self.names)]
        self.outcomes = [*outcome_aspects(*alignment.sides, self.names, self._problems)]

    def lines(self, *, unfolded: bool = False) -> Iterator[Line]:
        """All lines. Unless `unfolded`, the equal inputs take one line, and so does each equal turn."""
        yield from self.summary_lines(unfolded=unfolded)
        yield from self.turn_lines(self.alignment.turns, unfolded=unfolded)

    def summary_lines(self, *, unfolded: bool = False) -> Iterator[Line]:
        places = " and ".join(each.where for each in self.given)
        yield ComparisonSection(
            f"inputs, at {places if any(each.step for each in self.given) else 'their ends'}"
        )
        yield from (each for each in self.inputs if unfolded or each.differs is not False)
        if not unfolded and (alike := tuple(each for each in self.inputs if each.differs is False)):
            yield SameInputs(alike)
        yield ComparisonSection("results")
        yield from self.outcomes
        yield ComparisonSection(
            "turn by turn" if self.first else "turn by turn: no prompt, call, result or reply differs"
        )
        yield SharedHistory()

    def turn_lines(self, some: Iterable[Turns], *, unfolded: bool = False) -> Iterator[Line]:
        for turns in some:
            pairs = self.alignment.pairs(turns)
            for pair in pairs if unfolded or any(each.difference for each in pairs) else pairs[:1]:
                if pair == self.first:
                    yield ComparisonSection(
                        f"first difference: {difference_words(pair, self.names)}", f"bold {WARN}"
                    )
                yield pair

    def heading(self, width: int) -> Row:
        left, right = (self._title(*each) for each in zip(self.alignment.sides, self.names, strict=True))
        return beside(left, RULE, right, width)

    def row(self, line: Line, width: int) -> Row:
        match line:
            case ComparisonSection(text, style):
                return Row([(f"── {text} ", style), ("─" * max(width - len(text) - 4, 0), MUTED)])
            case SharedHistory():
                return Row([muted(f"= {shared_words(self.alignment)}")])
            case SameInputs(aspects):
                return Row([muted(f"{'the same':<{_NAME_WIDTH}}"), ", ".join(each.name for each in aspects)])
            case Pair():
                return beside(*pair_cells(self.alignment, line), width)
        name = [] if line.is_file else [muted(f"{line.name:<{_NAME_WIDTH}}")]
        mark = _UNKNOWN if line.differs is None else DIFFERENT if line.differs else RULE
        return beside(line.left._replace(left=[*name, *line.left.left]), mark, line.right, width)

    def detail(self, line: Line) -> Detail:
        match line:
            case ComparisonSection(text):
                is_first = self.first and text.startswith("first")
                return self._pair_detail(self.first) if self.first and is_first else Detail(text, _LEGEND)
            case SharedHistory():
                return Detail(shared_words(self.alignment), self._shared_blocks())
            case SameInputs(aspects):
                return Detail(
                    "the same on both sides",
                    [Words([muted(f"{each.name:<{_NAME_WIDTH}}"), *each.left.left]) for each in aspects],
                )
            case Pair():
                return self._pair_detail(line)
        whole = side_by_side([Words(line.left.left)], [Words(line.right.left)], self.names)
        return Detail(line.name, line.blocks() if line.blocks else [whole])

    def _problems(self, side: Side) -> list[Problem]:
        """The errors and warnings on a side's own lines."""
        found = problems_of(side.scene.session).at(side.scene.now)
        return [each for each in found if each.severity != "info" and side.holds(each.agent_id, each.line)]

    def _title(self, side: Side, name: str) -> Row:
        scenes = [each.scene for each in self.alignment.sides]
        is_branch = scenes[0].session is scenes[1].session
        about = ("active" if side.scene.is_present else "undone") if is_branch else side.scene.session.title
        return Row([(f" {name} ", f"bold reverse {BRANCH if is_branch else NAME}"), f" {about}"])

    def _shared_blocks(self) -> list[Block]:
        side = self.alignment.left
        turns = side.view.turns[: side.shared]
        earlier = len(turns) - _SHARED_SHOWN
        blocks: list[Block] = [note(f"… {figures.count(earlier, 'earlier turn')}")] if earlier > 0 else []
        blocks += [Row([(f"{side.view.name(turn)} ", NAME), turn.label]) for turn in turns[-_SHARED_SHOWN:]]
        return blocks or [note("These runs share no turns.")]

    def _pair_detail(self, pair: Pair) -> Detail:
        left, right = (side.scene for side in self.alignment.sides)
        present = [(scene, each) for scene, each in ((left, pair.left), (right, pair.right)) if each]
        title = difference_words(pair, self.names)
        places = " │ ".join(where(scene, _entry(each)) for scene, each in present)
        if not (pair.left and pair.right and pair.difference):
            scene, each = present[0]
            return Detail(title, entry_detail(scene, _entry(each)).blocks, places)
        blocks: list[Block] = []
        for (name, one), other in zip(
            _texts(left, pair.left).items(), _texts(right, pair.right).values(), strict=True
        ):
            blocks += [Heading(name), *diff_blocks(one, other, self.names)] if one != other else []
        return Detail(title, blocks, places)


_LEGEND = [
    Words(
        [
            DIFFERENT,
            " differs   ",
            ("<", WARN),
            " only left   ",
            (">", WARN),
            " only right   ",
            _UNKNOWN,
            " not known",
        ]
    ),
    note("Prompts, calls, results and last replies are compared; thinking and other words are not."),
]


def _entry(each: Part) -> Entry:
    return (each.reply or each.turn) if isinstance(each, TurnEnding) else each


def _texts(scene: Scene, each: Part) -> dict[str, str]:
    if isinstance(each, Call):
        state = scene.view.call_state(each)
        return {"arguments": arguments_text(scene, each), "state": state, "result": outcome_text(scene, each)}
    if isinstance(each, TurnEnding):
        return {"outcome": scene.view.turn_state(each.turn), "reply": outcome_text(scene, each)}
    return {"prompt": input_text(scene, each)}


def differs(line: Line) -> bool:
    return bool(
        line.difference if isinstance(line, Pair) else isinstance(line, Aspect) and line.differs is not False
    )
